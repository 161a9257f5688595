import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, toolsBin } from "../scripts/paths.js";
import { measure, type Place } from "./measure.js";
import { keyName } from "./scenarios.js";

/** The peak memory of `exec --state` while real terraform reads and rewrites a 50 MB state. */
export async function largeState({ cwd: parent, env }: Place) {
  const place = { cwd: join(parent, "large-state"), env };
  mkdirSync(place.cwd);
  writeFileSync(join(place.cwd, "filler"), "x".repeat(50_000_000));
  const hcl =
    'terraform {\n backend "http" {}\n}\nvariable "run" {}\noutput "run" { value = var.run }\noutput "filler" {\n value = file("filler")\n sensitive = true\n}';
  writeFileSync(join(place.cwd, "main.tf"), hcl);
  const terraform = (...args: string[]) =>
    measure(
      process.execPath,
      [cliPath, "exec", "--name", keyName, "--state", "large.tfstate", "--", join(toolsBin, "terraform"), ...args],
      place,
      "itself",
    );

  await terraform("init");
  await terraform("apply", "-auto-approve", "-var=run=1");
  const { megabytes } = await terraform("apply", "-auto-approve", "-var=run=2");
  return {
    stateMegabytes: Math.round((statSync(join(place.cwd, "large.tfstate")).size * 0.75) / 1e6),
    peakMegabytes: Math.round(megabytes),
  };
}
