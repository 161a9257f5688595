import { readFileSync } from "node:fs";
import test from "ava";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { apply, canaryConfiguration, encryptedWorkspace } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { stopServers, teamBackends } from "../support/team-backends.js";
import { workspace } from "../support/workspace.js";

// Real tofu wrote these files, with made-up keys. Every release must open them, so they are never written again.
const frozen = (name) => readFileSync(new URL(`../fixtures/format-1/${name}`, import.meta.url), "utf8");

async function opens(t, file, flags, environment) {
  const ws = await encryptedWorkspace({ flags, environment });
  ws.write("terraform.tfstate", frozen(file));
  t.is((await ws.exec(["output", "-raw", "secret"])).stdout, "canary-in-state");
  t.is((await ws.json("state outputs", ["terraform.tfstate"])).secret.value, "canary-in-state");
  return ws;
}

test("format 1: state and plan under a CredHub key", async (t) => {
  const { environment } = await devServer(t, { load: frozen("credhub-key.json") });
  const ws = await opens(t, "credhub.tfstate", ["--name", "/test/state-key"], environment);
  ws.write("saved.plan", frozen("credhub.tfplan"));
  t.regex((await ws.ours("state decrypt", ["saved.plan"])).stdout, /^PK/);
});

test("format 1: state under a Vault KV key", async (t) => {
  const { name, reply } = JSON.parse(frozen("vault-key.json"));
  // A version's creation time cannot be set, so Vault's recorded reply stands in for it.
  const proxy = await faultProxy(t, (await vaultFixture.open(t)).environment);
  proxy.fault = ({ url }) =>
    url.startsWith(`/v1${name.replace("/secret/", "/secret/data/")}`) && { status: 200, body: JSON.stringify(reply) };
  await opens(t, "vault.tfstate", ["--name", name], proxy.environment);
});

test("format 1: state under a transit key", async (t) => {
  const { mount, backup } = JSON.parse(frozen("transit-key.json"));
  const { vault, environment } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/${mount}`, { type: "transit" });
  await vault.api("POST", `${mount}/restore`, { backup });
  await opens(t, "transit.tfstate", ["--transit", `${mount}/state`], environment);
});

test("format 1: resource state, with its private notes, plans no change and is destroyed", async (t) => {
  const { environment, store } = await devServer(t, { load: frozen("resources-credentials.json") });
  const ws = await workspace("tofu", environment, frozen("resources.tf"));
  ws.write("terraform.tfstate", frozen("resources.tfstate"));
  const names = await store.list("/frozen");
  t.false((await ws.plan()).hasChanges);
  await ws.must(["destroy", "-auto-approve"]);
  t.deepEqual(await store.list("/frozen"), names.map((name) => `${name}.credhub-tf-trash`).sort());
});

// Real terraform wrote these under "exec --state". The backup is on the key's first version.
const frozenState = (name) => readFileSync(new URL(`../fixtures/format-2/state/${name}`, import.meta.url), "utf8");

test.after.always(stopServers);

async function underFrozenKey(t, block, extra = {}) {
  const { environment } = await devServer(t, { load: frozenState("key.json") });
  const key = { flags: ["--name", "/test/state-key"], environment };
  return encryptedWorkspace(key, `terraform {\n  ${block}\n}\n${canaryConfiguration()}`, extra, "terraform");
}

test("format 2: a state in a file opens with no new init, and a mistyped address is refused from the start", async (t) => {
  const ws = await underFrozenKey(t, 'backend "http" {}');
  for (const name of ["file.tfstate", "file.tfstate.backup"]) ws.write(name, frozenState(name));
  ws.write(".terraform/terraform.tfstate", frozenState("init-http.json"));
  const mistyped = async () => (await ws.tryExec(apply, ["--state", "fiel.tfstate"])).stderr;

  t.regex(await mistyped(), /There is no state at "fiel.tfstate". Check --state/);
  t.regex((await ws.exec(apply, ["--state", "file.tfstate"])).stdout, /0 added, 0 changed, 0 destroyed/);
  t.regex(await mistyped(), /initialised for the state at "file.tfstate"/);
  t.is((await ws.json("state outputs", ["file.tfstate.backup"])).secret.value, "earlier");
});

for (const [name, open] of Object.entries(teamBackends)) {
  test(`format 2: a workspace's state in ${name} opens, and plans no change`, async (t) => {
    const backend = await open();
    await backend.seed("prod", frozenState(`${name}.tfstate`));
    const ws = await underFrozenKey(t, loopbackPgBlock, backend.environment);
    const state = ["--state", backend.source, "--workspace", "prod"];

    await ws.exec(["init"], state);

    t.regex((await ws.exec(apply, state)).stdout, /0 added, 0 changed, 0 destroyed/);
  });
}
