// The benchmark compares this provider with hashicorp/vault on one real Vault, and then measures the commands that do
// the most work.
// Usage: run.ts [PATTERN]
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { cliPath } from "../scripts/paths.js";
import { benchmarkAdopt } from "./adopt.js";
import { benchmarkBridge } from "./bridge.js";
import { compare, headings } from "./compare.js";
import { pathWith } from "./forms.js";
import { benchmarkGates } from "./gates.js";
import { benchmarkKeys } from "./keys.js";
import { largeState } from "./large-state.js";
import { measure, type Place } from "./measure.js";
import { benchmarkPins } from "./pins.js";
import { benchmarkScan } from "./scan.js";
import { folders, keyName, scenarios } from "./scenarios.js";
import { startVault } from "./vault.js";

const wanted = new RegExp(process.argv[2] ?? "");
const home = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
const vault = await startVault(home);
const env = {
  PATH: pathWith(),
  HOME: home,
  CHECKPOINT_DISABLE: "1",
  ...vault.variables,
};
const base: Place = { cwd: home, env };

await measure(process.execPath, [cliPath, "key", "init", "--name", keyName], base);
for (const [folder, count] of Object.entries(folders)) await vault.fill(folder, count);

const row = (cells: string[]) => console.log(`| ${cells.join(" | ")} |`);
console.log(
  `Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}. Each cell is ours / the other side.\n`,
);
row(headings);
row(headings.map(() => "---"));
for (const scenario of scenarios(cliPath)) if (wanted.test(scenario.name)) row(await compare(scenario, vault, base));
if (wanted.test("large state")) console.log("\nlarge state", await largeState(base));
if (wanted.test("keys")) console.log("\nkeys", await benchmarkKeys(base, vault.variables));
if (wanted.test("scan")) console.log("\nscan", await benchmarkScan());
if (wanted.test("pins")) console.log("\npins", await benchmarkPins());
if (wanted.test("gates")) console.log("\ngates", await benchmarkGates(vault.variables));
if (wanted.test("adopt")) console.log("\nadopt", await benchmarkAdopt(home, vault.variables));
for (const type of ["aws", "vault"] as const)
  if (wanted.test(`bridge ${type}`)) console.log(`\nbridge ${type}`, await benchmarkBridge(type, base));
process.exit();
