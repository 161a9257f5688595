import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, toolsBin } from "../scripts/paths.js";
import { loopbackPgBlock } from "../src/state/backend/loopback.js";
import { measure, type Place } from "./measure.js";
import { keyName } from "./scenarios.js";

const stateMegabytes = 50;
const configuration = `
variable "run" {}
output "run" { value = var.run }
output "filler" {
  value     = file("../filler")
  sensitive = true
}`;

type StartServer = (owner: { teardown(stop: () => unknown): void }) => Promise<{ environment: NodeJS.ProcessEnv }>;

/** The tests' servers have no types, so the path is kept from the compiler. */
const testServers = (name: string): Promise<Record<"startS3" | "startPostgres", StartServer>> =>
  import(`../test/support/${name}.js`);

async function peakOfRewrite(place: Place, address: string, backend: string): Promise<number> {
  mkdirSync(place.cwd);
  writeFileSync(join(place.cwd, "main.tf"), `terraform {\n ${backend}\n}\n${configuration}`);
  const exec = [cliPath, "exec", "--name", keyName, "--state", address, "--", join(toolsBin, "terraform")];
  const terraform = (...args: string[]) => measure(process.execPath, [...exec, ...args], place, "itself");

  await terraform("init");
  await terraform("apply", "-auto-approve", "-var=run=1");
  const runs = [
    await terraform("apply", "-auto-approve", "-var=run=2"),
    await terraform("plan", "-var=run=3", "-out=saved"),
    await terraform("apply", "saved"),
  ];
  return Math.round(Math.max(...runs.map(({ megabytes }) => megabytes)));
}

/**
 * The figure is the peak memory of `exec --state` while real terraform rewrites a 50 MB state, also by a saved plan.
 */
export async function largeState({ cwd, env }: Place) {
  writeFileSync(join(cwd, "filler"), "x".repeat(stateMegabytes * 1e6));
  const stops: (() => unknown)[] = [];
  const owner = { teardown: (stop: () => unknown) => stops.push(stop) };
  try {
    const s3 = await (await testServers("s3")).startS3(owner);
    const postgres = await (await testServers("postgres")).startPostgres(owner);
    const variables = { ...env, ...s3.environment, ...postgres.environment, AWS_EC2_METADATA_DISABLED: "true" };
    const peak = (name: string, address: string, backend: string) =>
      peakOfRewrite({ cwd: join(cwd, `large-${name}`), env: variables }, address, backend);
    const peakMegabytes = {
      file: await peak("file", "large.tfstate", 'backend "http" {}'),
      s3: await peak("s3", "s3://state/large.tfstate", loopbackPgBlock),
      postgres: await peak("postgres", "postgres:///postgres", loopbackPgBlock),
    };
    return { stateMegabytes, boundMegabytes: 8 * stateMegabytes, peakMegabytes };
  } finally {
    await Promise.all(stops.map((stop) => stop()));
  }
}
