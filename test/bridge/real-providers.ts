import { existsSync, readFileSync, rmSync } from "node:fs";
import test from "ava";
import { holdsSecret, unzipped } from "../support/leaks.js";
import { onEachHost } from "../support/matrix.js";
import { oncePerRun } from "../support/once-per-run.js";
import { cli, succeeded } from "../support/process.js";
import { mirrorOf, workspace } from "../support/workspace.js";

/** For a test that is about a provider's ways, and not the host's. With EVERY_PAIR=1, it runs on both hosts. */
export function onOneHost(host, title, body) {
  if (process.env.EVERY_PAIR) onEachHost(title, body);
  else test(`${host}: ${title}`, (t) => body(t, host));
}

export function requiring(sources) {
  const lines = Object.entries({ credhub: "terraform.local/local/credhub", ...sources })
    .filter(([, source]) => source)
    .map(([name, source]) => `    ${name} = { source = "${source}" }\n`);
  return `terraform {\n  required_providers {\n${lines.join("")}  }\n}\n`;
}

export const bridgedSource = (type) => `terraform.local/bridged/${type}`;

/** The mirror has a provider from conda-forge as `hashicorp/TYPE`. */
export const originalMirror = (type) => mirrorOf(`hashicorp/${type}`);

/** The mirror has the provider under its bridged address. The command installs it once for all tests. */
export function bridgedMirror(type) {
  return oncePerRun(`bridged-${type}`, async (mirror) => {
    const requirements = requiring({ credhub: null, [type]: `hashicorp/${type}` });
    const { folder } = await workspace("tofu", {}, "", { requirements, mirrors: [originalMirror(type)] });
    await succeeded(cli(["bridge", `hashicorp/${type}`, "--dir", mirror], { cwd: folder }));
  });
}

/** An ephemeral variable is saved nowhere, so whatever holds its value has it from the provider. */
export const variables = `
variable "secret" { ephemeral = true }
variable "revision" {}
`;

/** The workspace can also plan and apply at the most detailed log level, and tell where that left a secret. */
export function watched(ws) {
  async function change(values = {}, ...args) {
    for (const name of ["host.log", "saved.plan"]) rmSync(ws.path(name), { force: true });
    const given = Object.entries(values).map(([name, value]) => [`TF_VAR_${name}`, String(value)]);
    const env = { TF_LOG: "trace", TF_LOG_PATH: ws.path("host.log"), ...Object.fromEntries(given) };
    const plan = await ws.plan(args, env);
    const apply = plan.hasChanges ? await ws.attempt(["apply", "saved.plan"], env) : undefined;
    const state = existsSync(ws.path("terraform.tfstate")) ? ws.read("terraform.tfstate") : "";
    const privateState = [...state.matchAll(/"private": ?"([^"]+)"/g)].map(([, text]) => atob(text));
    const places = {
      state: state + privateState.join(),
      plan: unzipped(readFileSync(ws.path("saved.plan"))),
      log: ws.read("host.log"),
      output: plan.output + (apply?.output ?? ""),
    };
    return {
      summary: /Plan: (.*)\./.exec(plan.stdout)?.[1] ?? "no changes",
      errors: apply?.stderr.match(/^Error: .*/gm) ?? [],
      text: plan.text + (apply?.text ?? ""),
      leaksOf: (secret) => Object.keys(places).filter((place) => holdsSecret(places[place], secret)),
    };
  }
  return { ...ws, change };
}

/** With `from: "original"`, the workspace starts unbridged, and `switchToBridge` takes the steps that a user would. */
export async function bridgedWorkspace(
  host,
  type,
  environment,
  hcl,
  { from = "bridged", others = {}, mirrors = [] } = {},
) {
  const requirements = (source) => requiring({ credhub: null, ...others, [type]: source });
  const ws = await workspace(host, environment, hcl, {
    requirements: requirements(from === "original" ? `hashicorp/${type}` : bridgedSource(type)),
    mirrors: [await bridgedMirror(type), originalMirror(type), ...mirrors],
    launch: true,
  });
  async function switchTo(before, after) {
    ws.write("versions.tf", requirements(after));
    await ws.must(["state", "replace-provider", "-auto-approve", before, after]);
    await ws.must(["init"]);
  }
  return {
    ...watched(ws),
    switchToBridge: () => switchTo(`hashicorp/${type}`, bridgedSource(type)),
    leaveBridge: () => switchTo(bridgedSource(type), `hashicorp/${type}`),
  };
}
