import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { readLocalState } from "../../src/state/take-over.js";
import { temporaryFolder } from "../support/process.js";

test("a local state that cannot be read is never taken for no state", async (t) => {
  const folder = temporaryFolder();
  const path = (name) => join(folder, name);
  writeFileSync(path("empty"), "");
  writeFileSync(path("full"), "{}");
  // A link to itself fails for every user, whereas root reads a file whatever its mode.
  symlinkSync(path("unreadable"), path("unreadable"));

  t.is(await readLocalState(path("missing")), undefined);
  t.is(await readLocalState(path("empty")), undefined);
  t.is(String(await readLocalState(path("full"))), "{}");
  await t.throwsAsync(readLocalState(path("unreadable")), { message: /Cannot read ".*unreadable" \(ELOOP\)/ });
});
