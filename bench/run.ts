// Paired, alternating runs against hashicorp/vault on one real Vault. Usage: run.ts [PATTERN]
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rootCertificates } from "node:tls";
import { cliPath, toolsBin } from "../scripts/paths.js";
import { buildExecutable } from "../scripts/release/executable.js";
import { largeState } from "./large-state.js";
import { measure, median, type Place, tofu } from "./measure.js";
import { benchmarkPins } from "./pins.js";
import { benchmarkScan } from "./scan.js";
import { folders, keyName, type Scenario, type Side, scenarios } from "./scenarios.js";
import { countingProxy, delayingRelay, startVault } from "./vault.js";

const wanted = new RegExp(process.argv[2] ?? "");
const home = mkdtempSync(join(tmpdir(), "credhub-tf-bench-"));
process.on("exit", () => rmSync(home, { recursive: true, force: true }));
const vault = await startVault(home);
const env = {
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  HOME: home,
  CHECKPOINT_DISABLE: "1",
  ...vault.variables,
};
const base: Place = { cwd: home, env };
let runs = 0;

/** A filesystem mirror that holds our plugin: the scripts, or the release executable. */
async function mirror(released = false): Promise<string> {
  const folder = join(home, released ? "released" : "scripts");
  if (existsSync(folder)) return folder;
  const executable = join(home, "credhub-tf");
  if (released) writeFileSync(executable, (await buildExecutable()).executable, { mode: 0o755 });
  await measure(released ? executable : cliPath, ["install", "--dir", folder], base);
  return folder;
}

async function prepare({ hcl, needsState, exec }: Side, { creates, withExtraCaCerts, released }: Scenario) {
  const cwd = join(home, `side-${runs++}`);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "main.tf"), hcl);
  await tofu(["init", `-plugin-dir=${await mirror(released)}`, `-plugin-dir=${join(toolsBin, "vault-provider")}`], {
    cwd,
    env,
  });
  const run: typeof tofu = exec
    ? (args, place) => measure(cliPath, ["exec", ...exec, "--", join(toolsBin, "tofu"), ...args], place)
    : tofu;
  if (needsState) await run(["apply", "-auto-approve"], { cwd, env });
  const extra = withExtraCaCerts ? { NODE_EXTRA_CA_CERTS: join(home, "roots.pem") } : {};
  return (VAULT_ADDR: string, watch?: "plugins") => {
    if (creates) rmSync(join(cwd, "terraform.tfstate"), { force: true });
    const args = creates ? ["apply", "-auto-approve", `-var=run=${runs++}`] : ["plan"];
    return run(args, { cwd, env: { ...env, ...extra, VAULT_ADDR } }, watch);
  };
}

async function compare(scenario: Scenario): Promise<string[]> {
  const { pairs, delayMilliseconds } = scenario;
  const relay = delayMilliseconds ? await delayingRelay(env.VAULT_ADDR, delayMilliseconds) : undefined;
  const proxy = await countingProxy(relay?.url ?? env.VAULT_ADDR);
  const sides = [];
  for (const side of [scenario.ours, scenario.theirs]) {
    const run = await prepare(side, scenario);
    Object.assign(proxy.counts, { requests: 0, connections: 0 });
    // This run also warms the file cache.
    const { megabytes } = await run(proxy.url, "plugins");
    sides.push({ run, megabytes, ...proxy.counts, seconds: [] as number[] });
  }
  for (let pair = 0; pair < pairs; pair++) {
    for (const side of pair % 2 ? sides.toReversed() : sides)
      side.seconds.push((await side.run(relay?.url ?? env.VAULT_ADDR)).seconds);
  }
  proxy.close();
  relay?.close();
  const [ours, theirs] = sides;
  const ratio = median(ours?.seconds.map((seconds, pair) => seconds / (theirs?.seconds[pair] ?? Number.NaN)) ?? []);
  const both = (pick: (side: NonNullable<typeof ours>) => string | number) =>
    [ours, theirs].map((side) => (side && pick(side)) || "-").join(" / ");
  return [
    scenario.name,
    String(pairs),
    ratio.toFixed(2),
    both(({ seconds }) => median(seconds).toFixed(2)),
    both(({ requests }) => requests),
    both(({ connections }) => connections),
    both(({ megabytes }) => Math.round(megabytes)),
  ];
}

writeFileSync(join(home, "roots.pem"), rootCertificates.join("\n"));
await measure(process.execPath, [cliPath, "key", "init", "--name", keyName], base);
for (const [folder, count] of Object.entries(folders)) await vault.fill(folder, count);

const row = (cells: string[]) => console.log(`| ${cells.join(" | ")} |`);
console.log(
  `Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}. Each cell is ours / the other side.\n`,
);
row(["Work", "Pairs", "Ratio", "Seconds", "Requests", "Connections", "Plugin's peak MB"]);
row(new Array(7).fill("---"));
for (const scenario of scenarios(cliPath)) if (wanted.test(scenario.name)) row(await compare(scenario));
if (wanted.test("large state")) console.log("\nlarge state", await largeState(base));
if (wanted.test("scan")) console.log("\nscan", await benchmarkScan());
if (wanted.test("pins")) console.log("\npins", await benchmarkPins());
process.exit();
