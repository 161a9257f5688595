// This compares a plan of 50 resources that use twins with the same plan in plaintext, without the bridge.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startMoto } from "../scripts/moto.js";
import { cliPath, root, toolsBin } from "../scripts/paths.js";
import { createPluginCertificate } from "../src/plugin/certificate.js";
import { measure, median, type Place, tofu } from "./measure.js";

const count = 50;

type Argument = (name: string, value: string) => string;

const plain: Argument = (name, value) => `${name} = ${value}`;
const twin: Argument = (name, value) => `${name}_wo = ${value}\n${name}_wo_version = 1`;

const providers = {
  aws: {
    pairs: 5,
    tools: ["aws-provider", "moto"],
    start: startMoto,
    hcl: (side: string, argument: Argument) => `resource "aws_iam_server_certificate" "it" {
  count            = ${count}
  name             = "${side}-\${count.index}"
  certificate_body = file("cert.pem")
  ${argument("private_key", 'file("key.pem")')}
}`,
  },
  vault: {
    pairs: 15,
    tools: ["vault-provider"],
    start: async () => ({}),
    hcl: (side: string, argument: Argument) => `provider "vault" { skip_child_token = true }
resource "vault_generic_secret" "it" {
  count = ${count}
  path  = "secret/${side}/\${count.index}"
  ${argument("data_json", 'jsonencode({ password = "benchmark-password-${count.index}" })')}
}`,
  },
};

export async function benchmarkBridge(type: keyof typeof providers, base: Place) {
  const { pairs, tools, start, hcl } = providers[type];
  await measure(process.execPath, ["--import=tsx", "scripts/tools.ts", ...tools], { cwd: root, env: process.env });
  const env = { ...base.env, ...(await start()) };
  const { cert, key } = createPluginCertificate();
  const mirror = join(base.cwd, `bridged-${type}`);

  async function prepare(side: string, source: string, argument: Argument, plugins: string): Promise<Place> {
    const place = { cwd: join(base.cwd, `${type}-${side}`), env };
    const requirement = `terraform {\nrequired_providers {\n${type} = { source = "${source}" }\n}\n}\n`;
    const files = { "main.tf": requirement + hcl(side, argument), "cert.pem": cert, "key.pem": key };
    mkdirSync(place.cwd);
    for (const [name, text] of Object.entries(files)) writeFileSync(join(place.cwd, name), text);
    await tofu(["init", `-plugin-dir=${plugins}`], place);
    await tofu(["apply", "-auto-approve"], place);
    return place;
  }
  const original = `registry.terraform.io/hashicorp/${type}`;
  const unbridged = await prepare("plain", original, plain, join(toolsBin, `${type}-provider`));
  const installing = await measure(process.execPath, [cliPath, "bridge", original, "--dir", mirror], unbridged);
  const bridged = await prepare("twins", `terraform.local/bridged/${type}`, twin, mirror);

  const plan = (place: Place, watch?: "plugins") => tofu(["plan", "-detailed-exitcode"], place, watch);
  const { megabytes } = await plan(bridged, "plugins");
  const runs: Record<"ours" | "theirs", Awaited<ReturnType<typeof plan>>>[] = [];
  for (let pair = 0; pair < pairs; pair++) {
    if (pair % 2) runs.push({ ours: await plan(bridged), theirs: await plan(unbridged) });
    else runs.push({ theirs: await plan(unbridged), ours: await plan(bridged) });
  }
  const middle = (pick: (run: (typeof runs)[number]) => number) => Number(median(runs.map(pick)).toFixed(2));
  return {
    pairs,
    ratio: middle(({ ours, theirs }) => ours.seconds / theirs.seconds),
    cpuRatio: middle(({ ours, theirs }) => ours.cpuSeconds / theirs.cpuSeconds),
    seconds: [middle(({ ours }) => ours.seconds), middle(({ theirs }) => theirs.seconds)],
    cpuSeconds: [middle(({ ours }) => ours.cpuSeconds), middle(({ theirs }) => theirs.cpuSeconds)],
    bridgePeakMegabytes: Math.round(megabytes),
    installSeconds: Number(installing.seconds.toFixed(1)),
  };
}
