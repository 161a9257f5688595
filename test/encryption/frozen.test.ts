import { readFileSync } from "node:fs";
import test from "ava";
import { encryptedWorkspace } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { devServer, vaultFixture } from "../support/stores.js";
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
  t.false((await ws.plan()).hasChanges);
  await ws.must(["destroy", "-auto-approve"]);
  t.deepEqual(await store.list("/frozen"), []);
});
