import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { run, temporaryFolder } from "../support/process.js";

test("a run with a failure ends with both of its counts, and fails", async (t) => {
  const cwd = temporaryFolder();
  symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  writeFileSync(
    join(cwd, "test.js"),
    `import test from "ava";
test("one", (t) => t.pass());
test("two", (t) => t.pass());
test("three", (t) => t.fail());`,
  );

  const { status, stdout } = await run(process.execPath, ["--import=tsx", join(root, "scripts/test.ts")], { cwd });

  t.is(status, 1);
  t.regex(stdout, /\n2 passed, 1 failed\n$/);
});
