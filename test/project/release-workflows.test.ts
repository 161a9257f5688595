import { readdirSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { run } from "../support/process.js";

test("the workflows pass actionlint", async (t) => {
  const workflows = readdirSync(join(root, ".github/workflows")).map((name) => `.github/workflows/${name}`);
  const { status, output } = await run("actionlint", workflows, { cwd: root });
  t.deepEqual({ status, output }, { status: 0, output: "" });
  t.true(workflows.includes(".github/workflows/release.yml"));
});
