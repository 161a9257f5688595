import { createPublicKey, X509Certificate } from "node:crypto";
import { rmSync } from "node:fs";
import { keyCanary } from "../support/leaks.js";
import { onEachHost } from "../support/matrix.js";
import { startPostgres } from "../support/postgres.js";
import { vaultFixture } from "../support/stores.js";
import { bridgedWorkspace, onOneHost, originalMirror, variables } from "./real-providers.js";

onOneHost("tofu", "Vault signs tls's request for a stored key, and a new key replaces both", async (t, host) => {
  const { vault, folder, root, environment, value } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/pki-${folder}`, { type: "pki" });
  await vault.api("POST", `pki-${folder}/root/generate/internal`, { common_name: "root", key_type: "ec", ttl: "48h" });
  await vault.api("POST", `pki-${folder}/roles/web`, { allow_any_name: true, ttl: "1h" });
  const hcl = `
variable "round" {}
provider "vault" { skip_child_token = true }
resource "credhub_rsa" "web" {
  name              = "${root}/key"
  rotation_triggers = { round = var.round }
}
ephemeral "credhub_rsa" "web" { cred_id = credhub_rsa.web.id }
resource "tls_cert_request" "web" {
  private_key_pem_wo         = ephemeral.credhub_rsa.web.private_key
  private_key_pem_wo_version = credhub_rsa.web.revision
  subject { common_name = "web.example.test" }
}
resource "vault_pki_secret_backend_sign" "web" {
  backend     = "pki-${folder}"
  name        = "web"
  csr         = tls_cert_request.web.cert_request_pem
  common_name = "web.example.test"
}`;
  const others = { credhub: "terraform.local/local/credhub", vault: "hashicorp/vault" };
  const ws = await bridgedWorkspace(host, "tls", environment, hcl, { others, mirrors: [originalMirror("vault")] });

  // In both plans the key and its revision are unknown.
  for (const [round, summary] of [
    [1, "3 to add, 0 to change, 0 to destroy"],
    [2, "2 to add, 1 to change, 2 to destroy"],
    [2, "no changes"],
  ]) {
    const changed = await ws.change({ round });
    const { private_key } = await value(`${root}/key`);
    const { certificate } = ws.attributes("vault_pki_secret_backend_sign.web");
    t.like(changed, { summary, errors: [] });
    t.true(new X509Certificate(certificate).publicKey.equals(createPublicKey(private_key)));
    t.deepEqual(changed.leaksOf(keyCanary(private_key)), []);
  }
});

onOneHost("terraform", "postgresql's own twin is sent again after an update that failed", async (t, host) => {
  const postgres = await startPostgres(t);
  const hcl = `${variables}
resource "postgresql_role" "app" {
  name                = "app"
  login               = true
  password_wo         = var.secret
  password_wo_version = var.revision
}`;
  await postgres.asAdmin("create role manager login createrole password 'manager-password'");
  const environment = {
    ...postgres.environment,
    PGUSER: "manager",
    PGPASSWORD: "manager-password",
    PGSUPERUSER: "false",
  };
  const ws = await bridgedWorkspace(host, "postgresql", environment, hcl, { from: "original" });
  async function failOnce(values) {
    await postgres.asAdmin("alter role manager nocreaterole");
    t.is((await ws.change(values)).errors.length, 1);
    await postgres.asAdmin("alter role manager createrole");
    return ws.change(values);
  }
  await ws.change({ secret: "first-canary", revision: 1 });

  t.is((await failOnce({ secret: "lost-canary", revision: 2 })).summary, "no changes");
  t.false(await postgres.accepts("app", "lost-canary"));

  await ws.switchToBridge();
  const retried = await failOnce({ secret: "second-canary", revision: 3 });
  t.like(retried, { summary: "0 to add, 1 to change, 0 to destroy", errors: [] });
  t.true(await postgres.accepts("app", "second-canary"));
  t.deepEqual(retried.leaksOf("second-canary"), []);
});

const file = (content) => `resource "local_sensitive_file" "it" {\n  filename = "out.txt"\n  ${content}\n}\n`;

onEachHost("local's digests are withheld, its id is named, and the bridge can be left", async (t, host) => {
  const twin = file("content_wo = var.secret\n  content_wo_version = var.revision");
  const ws = await bridgedWorkspace(host, "local", {}, variables + twin);

  for (const [secret, revision, summary] of [
    ["first-canary", 1, "1 to add, 0 to change, 0 to destroy"],
    ["second-canary", 2, "1 to add, 0 to change, 1 to destroy"],
  ]) {
    const changed = await ws.change({ secret, revision });
    t.like(changed, { summary, errors: [] });
    t.is(ws.read("out.txt"), secret);
    t.deepEqual(changed.leaksOf(secret), []);
    t.regex(changed.text, /The id of local_sensitive_file reveals a write-only value/);
    t.like(ws.attributes("local_sensitive_file.it"), { content_md5: null, content_sha1: null, content_sha512: null });
  }

  await ws.leaveBridge();
  ws.configure(file('content = "second-canary"'));
  const left = await ws.change();
  t.deepEqual(left.errors, []);
  t.deepEqual(left.leaksOf("second-canary").slice(0, 2), ["state", "plan"]);
});

onOneHost("tofu", "a configuration without twins has the same plan and state, bridged or not", async (t, host) => {
  const hcl = `${file('content = "plain \\ufeff text"')}
data "local_file" "it" { filename = local_sensitive_file.it.filename }
output "exists" { value = provider::local::direxists(".") }`;
  const ws = await bridgedWorkspace(host, "local", {}, hcl, { from: "original" });
  // The twins themselves are new, and null.
  const withoutTwins = (json) => JSON.parse(json, (key, value) => (/_wo(_version)?$/.test(key) ? undefined : value));
  async function outcome() {
    await ws.plan();
    const { resource_changes, output_changes } = withoutTwins((await ws.must(["show", "-json", "saved.plan"])).stdout);
    await ws.must(["apply", "saved.plan"]);
    const instances = withoutTwins(ws.read("terraform.tfstate")).resources.map(({ instances: [one] }) => one);
    return {
      changes: resource_changes.map(({ address, change }) => [address, change]),
      output_changes,
      state: instances.map(({ attributes, private: bytes }) => [attributes, bytes]),
    };
  }

  const unbridged = await outcome();
  await ws.switchToBridge();
  t.false((await ws.plan()).hasChanges);
  rmSync(ws.path("terraform.tfstate"));

  t.is(unbridged.changes.length, 2);
  t.deepEqual(await outcome(), unbridged);
});
