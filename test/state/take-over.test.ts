import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { Keyring } from "../../src/encryption/keyring.js";
import { readLocalState } from "../../src/state/files.js";
import { fileLocation } from "../../src/state/locations/file-location.js";
import { takeOverPlaintext } from "../../src/state/rewrite.js";
import { MemoryServer } from "../simulation/stores/server.js";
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

const stateOf = (lineage) => JSON.stringify({ version: 4, serial: 1, lineage, outputs: {}, resources: [] });

async function localStateToTakeOver() {
  const folder = temporaryFolder();
  const [local, target] = [join(folder, "terraform.tfstate"), join(folder, "state")];
  writeFileSync(local, stateOf("local"));
  const primary = { kind: "name", name: "/secret/key" };
  const keyring = new Keyring(new MemoryServer("vault").store, { primary, readable: [], restored: false });
  await keyring.primary.init();
  return { folder, local, target, keyring };
}

test("a local state stays where it is if another run stores a state just before the lock is taken", async (t) => {
  const { folder, local, target, keyring } = await localStateToTakeOver();
  const location = fileLocation(target);
  function lockAfterOtherRun(lock) {
    writeFileSync(target, stateOf("other"));
    return location.lock(lock);
  }

  await t.throwsAsync(takeOverPlaintext({ ...location, lock: lockAfterOtherRun }, keyring, local), {
    message: /Another run has just stored a state there/,
  });

  t.deepEqual(readdirSync(folder).sort(), ["state", "terraform.tfstate"]);
  t.deepEqual([readFileSync(local, "utf8"), readFileSync(target, "utf8")], [stateOf("local"), stateOf("other")]);
});

test("a takeover does not pass over a local state that the encrypted one lacks", async (t) => {
  const { local, target, keyring } = await localStateToTakeOver();
  const takeOver = () => takeOverPlaintext(fileLocation(target), keyring, local);
  t.true(await takeOver());
  const stored = readFileSync(target, "utf8");

  for (const state of [stateOf("other"), stateOf("local").replace('"serial":1', '"serial":2')]) {
    writeFileSync(local, state);
    await t.throwsAsync(takeOver(), { message: /terraform.tfstate" was not taken over/ });
    t.deepEqual([readFileSync(local, "utf8"), readFileSync(target, "utf8")], [state, stored]);
  }

  // A takeover that was interrupted after its write leaves this copy behind.
  writeFileSync(local, stateOf("local"));
  t.false(await takeOver());
});

test("a temporary file that cannot be removed neither stops a run nor leaves its lock behind", async (t) => {
  const { folder, local, target, keyring } = await localStateToTakeOver();
  // A folder cannot be removed as a file by any user, whereas root removes a file whatever its mode.
  mkdirSync(`${target}.${randomUUID()}.tmp`);

  t.true(await takeOverPlaintext(fileLocation(target), keyring, local));

  t.false(readdirSync(folder).includes("state.lock"));
});
