import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, toolsBin } from "../scripts/paths.js";
import { installForm } from "./forms.js";
import { measure, median, type Place, tofu } from "./measure.js";
import { startRelay } from "./relay.js";
import { emptyState, type Scenario, type Side } from "./scenarios.js";
import type { startVault } from "./vault.js";

type Vault = Awaited<ReturnType<typeof startVault>>;
type Timing = Awaited<ReturnType<typeof measure>>;

export const headings = [
  "Work",
  "Pairs",
  "Ratio",
  "Target",
  "Floor",
  "Seconds",
  "CPU seconds",
  "Requests",
  "Connections",
  "Plugin's peak MB",
];

let runs = 0;

/** The side is set up once. Each call of the result then runs it against the given Vault address. */
async function prepare({ hcl, needsState, exec, form = "script" }: Side, { creates }: Scenario, base: Place) {
  const cwd = join(base.cwd, `side-${runs++}`);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "main.tf"), hcl);
  writeFileSync(join(cwd, emptyState.file), emptyState.text);
  const { mirror, env } = await installForm(form, base);
  await tofu(["init", `-plugin-dir=${mirror}`, `-plugin-dir=${join(toolsBin, "vault-provider")}`], { cwd, env });
  const run: typeof tofu = exec
    ? (args, place) => measure(cliPath, ["exec", ...exec, "--", join(toolsBin, "tofu"), ...args], place)
    : tofu;
  if (needsState) await run(["apply", "-auto-approve"], { cwd, env });
  return (VAULT_ADDR: string, watch?: "plugins") => {
    if (creates) rmSync(join(cwd, "terraform.tfstate"), { force: true });
    const args = creates ? ["apply", "-auto-approve", `-var=run=${runs++}`] : ["plan"];
    return run(args, { cwd, env: { ...env, VAULT_ADDR } }, watch);
  };
}

/** The sides run in turn, in an order that alternates. The result has one cell for each of `headings`. */
export async function compare(scenario: Scenario, vault: Vault, base: Place): Promise<string[]> {
  const { name, pairs, target, roundTripMilliseconds = 30 } = scenario;
  const relay = await startRelay(vault.variables.VAULT_ADDR, roundTripMilliseconds);

  async function warmUp(side: Side) {
    const run = await prepare(side, scenario, base);
    relay.counts.connections = 0;
    const { result, requests } = await vault.countRequests(() => run(relay.url, "plugins"));
    const timings: Timing[] = [];
    return { run, megabytes: result.megabytes, requests, ...relay.counts, timings };
  }
  const [ours, theirs] = [await warmUp(scenario.ours), await warmUp(scenario.theirs)];
  const floor = scenario.floor && (await warmUp(scenario.floor));
  const sides = floor ? [ours, theirs, floor] : [ours, theirs];
  for (let pair = 0; pair < pairs; pair++) {
    for (const { run, timings } of pair % 2 ? sides.toReversed() : sides) timings.push(await run(relay.url));
  }
  relay.close();

  const overTheirs = ({ timings }: typeof ours) =>
    median(timings.map(({ seconds }, pair) => seconds / (theirs.timings[pair]?.seconds ?? Number.NaN))).toFixed(2);
  const both = (pick: (side: typeof ours) => string | number) =>
    [ours, theirs].map((side) => pick(side) || "-").join(" / ");
  return [
    name,
    String(pairs),
    overTheirs(ours),
    target ? `${target.toFixed(2)}, ${Number(overTheirs(ours)) <= target ? "met" : "missed"}` : "",
    floor ? overTheirs(floor) : "",
    both(({ timings }) => median(timings.map(({ seconds }) => seconds)).toFixed(2)),
    both(({ timings }) => median(timings.map(({ cpuSeconds }) => cpuSeconds)).toFixed(2)),
    both(({ requests }) => requests),
    both(({ connections }) => connections),
    both(({ megabytes }) => Math.round(megabytes)),
  ];
}
