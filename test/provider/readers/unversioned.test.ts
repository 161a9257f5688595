import test from "ava";
import { holdsSecret } from "../../support/leaks.js";
import { onEachHost } from "../../support/matrix.js";
import { cli } from "../../support/process.js";
import { credential, vaultFixture } from "../../support/stores.js";
import { consumer, workspace } from "../../support/workspace.js";

async function version1Mount(t) {
  const backend = await vaultFixture.open(t);
  const mount = `v1-${backend.folder}`;
  await backend.vault.api("POST", `sys/mounts/${mount}`, { type: "kv" });
  t.teardown(() => backend.vault.api("DELETE", `sys/mounts/${mount}`));
  const put = (path, data) => backend.vault.api("POST", `${mount}/${path}`, data);
  await put("app/db", { password: "first-password" });
  await put("app/deep/token", { value: "the-api-token" });
  return { ...backend, root: `/${mount}`, put };
}

onEachHost("a KV version 1 secret is delivered by name, and pinned by a keyed fingerprint", async (t, host) => {
  const { root, put, environment } = await version1Mount(t);
  const byName = `
ephemeral "credhub_password" "db" { name = "${root}/app/db" }
ephemeral "credhub_secrets" "all" { path = "${root}/app" }
${consumer("named", { db: "ephemeral.credhub_password.db.password", token: `ephemeral.credhub_secrets.all.values["${root}/app/deep/token"]` })}`;
  const pinned = `
data "credhub_password" "db" { name = "${root}/app/db" }
data "credhub_secrets" "all" { path = "${root}/app" }
ephemeral "credhub_password" "db" { cred_id = data.credhub_password.db.id }
ephemeral "credhub_secrets" "all" { cred_ids = data.credhub_secrets.all.ids }
${consumer("pinned", { db: "ephemeral.credhub_password.db.password", bulk: `ephemeral.credhub_secrets.all.values["${root}/app/db"]` }, "data.credhub_password.db.revision")}`;
  const ws = await workspace(host, { ...environment, CREDHUB_FINGERPRINT_KEY: "k".repeat(32) }, byName);
  await ws.apply();
  t.deepEqual([ws.read("db.received"), ws.read("token.received")], ["first-password", "the-api-token"]);

  ws.configure(pinned);
  t.deepEqual((await ws.fails("plan")).errors, Array(2).fill("Error: This secret has no versions"));

  ws.configure(`provider "credhub" { fingerprint_mode = "hmac" }${pinned}`);
  await ws.plan();
  await put("app/db", { password: "second-password" });
  t.true((await ws.fails("apply", "saved.plan")).errors.includes("Error: The secret has changed since the plan"));
  t.is(ws.read("db.received"), "first-password");

  await ws.apply();
  t.deepEqual([ws.read("db.received"), ws.read("bulk.received")], ["second-password", "second-password"]);
  t.false((await ws.plan()).hasChanges);
  t.false(holdsSecret(ws.read("terraform.tfstate"), "second-password"));
  t.true(holdsSecret(ws.read("db.received"), "second-password"));
});

test("scan searches a KV version 1 mount, with only read and list on it", async (t) => {
  const { root, vault } = await version1Mount(t);
  const env = await vault.as({ [`${root.slice(1)}/*`]: ["read", "list"] });
  const input = JSON.stringify({ version: 4, serial: 1, resources: [], outputs: { a: { value: "the-api-token" } } });

  const { status, stdout } = await cli(["scan", "--json", "--strict", "--path", root, "-"], { env, input });

  t.is(status, 2);
  t.like(JSON.parse(stdout), { checked: { secrets: 2 }, findings: [{ secret: `${root}/app/deep/token` }] });
  t.deepEqual(JSON.parse(stdout).not_checked, []);
});

test("whatever needs versions says so on a KV version 1 mount", async (t) => {
  const { root, store } = await version1Mount(t);
  const name = `${root}/app/db`;
  const attempts = [
    () => store.read(name),
    () => store.readVersion("1", name),
    () => store.readBack(name, 1),
    () => store.history(name),
    () => store.write(name, credential("value", "x"), { replaces: null, metadata: null }),
    () => store.generator.regenerate(name),
    () => store.delete(name),
    () => store.trash.discard(name, ""),
  ];
  for (const attempt of attempts) await t.throwsAsync(attempt, { code: "unsupported", message: /keeps no versions/ });
  t.is((await store.readUnversioned(name)).value.reveal(), "first-password");
});
