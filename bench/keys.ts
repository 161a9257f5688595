import { mkdtempSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { startDevServer } from "../src/dev-server/server.js";
import { ManagedSecret } from "../src/managed/secret.js";
import { Environment } from "../src/stores/setting-sources.js";
import { withStore } from "../src/stores/with-store.js";
import { installForm } from "./forms.js";
import { median, type Place, tofu } from "./measure.js";
import { startRelay } from "./relay.js";

type Variables = Record<string, string>;

const configuration = (name: string, keys: number) => `
terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}
resource "credhub_password" "it" {
  count = ${keys}
  name  = "${name}"
  key   = "key-\${count.index}"
}`;

function writeNeighbour(variables: Variables, name: string, times: number): Promise<void> {
  return withStore(async (store) => {
    const secret = new ManagedSecret({ store }, { name, owned: { type: "password", key: "neighbour" } });
    for (let count = 0; count < times; count++)
      await secret.write(await secret.look({ afresh: true }), { type: "password", parameters: {} }, { metadata: null });
  }, new Environment(variables));
}

/** `address` is the variable that names the server. The figures are those of the median of three unchanged plans. */
async function measurePlan(base: Place, variables: Variables, address: string, keys: number, neighboursWrites = 0) {
  const cwd = mkdtempSync(join(base.cwd, "keys-"));
  const name = `/secret/maps/${basename(cwd)}`;
  writeFileSync(join(cwd, "main.tf"), configuration(name, keys));
  const { mirror, env } = await installForm("script", base);
  const relay = await startRelay(variables[address] ?? "", 0);
  const place = { cwd, env: { PATH: env.PATH, HOME: base.cwd, ...variables, [address]: relay.url } };
  await tofu(["init", `-plugin-dir=${mirror}`], place);
  await tofu(["apply", "-auto-approve"], place);
  await writeNeighbour({ HOME: base.cwd, ...variables }, name, neighboursWrites);

  relay.counts.bytesRead = 0;
  const cpuSeconds: number[] = [];
  for (let run = 0; run < 3; run++) cpuSeconds.push((await tofu(["plan", "-detailed-exitcode"], place)).cpuSeconds);
  relay.close();
  return `${Math.round(relay.counts.bytesRead / 3000)} kB, ${median(cpuSeconds).toFixed(2)} CPU s`;
}

/** 200 keys of one map may cost 12 times as much as 20, and the neighbours' writes may cost nothing. */
export async function benchmarkKeys(base: Place, vaultVariables: Variables) {
  const measureOn = async (variables: Variables, address: string) => ({
    "20 keys": await measurePlan(base, variables, address, 20),
    "200 keys": await measurePlan(base, variables, address, 200),
    "1 key after 12 writes": await measurePlan(base, variables, address, 1, 12),
    "1 key after 1,200 writes": await measurePlan(base, variables, address, 1, 1200),
  });
  const server = await startDevServer({});
  try {
    const vault = await measureOn(vaultVariables, "VAULT_ADDR");
    return { vault, devServer: await measureOn({ ...server.environment }, "CREDHUB_SERVER") };
  } finally {
    await server.close();
  }
}
