import { randomUUID } from "node:crypto";
import test from "ava";
import { cliPath } from "../../scripts/paths.js";
import { Keyring } from "../../src/encryption/keyring.js";
import { cli, start, succeeded } from "./process.js";
import { devServer, vaultFixture } from "./stores.js";
import { workspace } from "./workspace.js";

export const canaryConfiguration = (text = "canary-in-state") => `
resource "terraform_data" "it" { input = "${text}" }
output "secret" {
  value     = terraform_data.it.output
  sensitive = true
}
output "shape" { value = { big = 9007199254740993, list = ["a"] } }
`;

async function withKey(backend, kind, name) {
  await new Keyring(backend.store, { primary: { kind, name }, readable: [], restored: false }).primary.init();
  return { ...backend, flags: [`--${kind}`, name], keyName: name };
}

const named = (open) => async (t) => {
  const backend = await open(t);
  return withKey(backend, "name", `${backend.root}/state-key`);
};

export const keyKinds = {
  // The key goes to the dev server even if a real CredHub is configured, because a test could not remove it again.
  credhub: named(devServer),
  vault: named(vaultFixture.open),
  async transit(t) {
    const backend = await vaultFixture.open(t);
    const mount = `transit-${randomUUID()}`;
    await backend.vault.api("POST", `sys/mounts/${mount}`, { type: "transit" });
    return { mount, ...(await withKey(backend, "transit", `${mount}/state`)) };
  },
};

export function onEachKey(title, body) {
  for (const [name, open] of Object.entries(keyKinds)) test(`${name}: ${title}`, async (t) => body(t, await open(t)));
}

/**
 * In this workspace, `ours` runs a `credhub-tf` command with the key's flags, and `exec` runs the host under
 * `credhub-tf exec`. Both reject if the command fails, whereas `tryOurs` and `tryExec` resolve with any result.
 */
export async function encryptedWorkspace(
  { flags, environment },
  hcl = canaryConfiguration(),
  extra = {},
  host = "tofu",
) {
  const ws = await workspace(host, { ...environment, ...extra }, hcl, { init: false, requirements: "", launch: true });
  const tryOurs = (words, args = [], { env = {}, input = "" } = {}) =>
    cli([...words.split(" "), ...flags, ...args], { cwd: ws.folder, env: { ...ws.env, ...env }, input });
  const tryExec = (args, more = [], env = {}) => tryOurs("exec", [...more, "--", host, ...args], { env });
  return {
    ...ws,
    tryOurs,
    tryExec,
    /** `wrapper` is put in front of the command line, so that a program such as a shell can start `credhub-tf`. */
    startOurs(words, args, wrapper = []) {
      const [program, ...rest] = [...wrapper, process.execPath, cliPath, ...words.split(" "), ...flags, ...args];
      return start(program, rest, { cwd: ws.folder, env: ws.env });
    },
    ours: (...args) => succeeded(tryOurs(...args)),
    exec: (...args) => succeeded(tryExec(...args)),
    json: async (words, args = []) => JSON.parse((await succeeded(tryOurs(words, ["--json", ...args]))).stdout),
  };
}

export const apply = ["apply", "-auto-approve"];
