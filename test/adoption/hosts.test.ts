import { createPrivateKey, X509Certificate } from "node:crypto";
import { certificateParameters } from "../../src/secrets/x509.js";
import { holdsSecret } from "../support/leaks.js";
import { onEachHost } from "../support/matrix.js";
import { workspaceWithPeers } from "../support/peers.js";
import { cli, succeeded } from "../support/process.js";
import { vaultFixture } from "../support/stores.js";
import { consumer } from "../support/workspace.js";

/** The text is in HCL's spelling. It has quotes and both template openers, one of them after another sign. */
const oneLine = 'a \\"b\\" $${c} %%{d} \\u0024\\u0024{e} \\\\ é';
const awkward = `${oneLine}\\n\\u001b`;
const awkwardText = 'a "b" ${c} %{d} $${e} \\ é\n\x1b';

const secret = (label, name, data, more = "") => `
resource "vault_kv_secret_v2" "${label}" {
  mount     = "secret"
  name      = "\${local.folder}/${name}"
  data_json = jsonencode({ ${data} })
  ${more}
}`;

const leaves = `
locals {
  leaves = {
    web = { algorithm = "RSA", hours = 2160, names = ["web.example.com", "*.web.example.com"] }
    api = { algorithm = "ECDSA", hours = 720, names = ["api.example.com"] }
  }
}
resource "tls_private_key" "leaf" {
  for_each    = local.leaves
  algorithm   = each.value.algorithm
  ecdsa_curve = "P384"
}
resource "tls_cert_request" "leaf" {
  for_each        = local.leaves
  private_key_pem = tls_private_key.leaf[each.key].private_key_pem
  dns_names       = each.value.names
  ip_addresses    = ["10.0.0.1", "2001:db8::1"]
  subject { common_name = each.value.names[0] }
}
resource "tls_locally_signed_cert" "leaf" {
  for_each              = local.leaves
  cert_request_pem      = tls_cert_request.leaf[each.key].cert_request_pem
  ca_private_key_pem    = tls_private_key.ca.private_key_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  validity_period_hours = each.value.hours
  early_renewal_hours   = 240
  allowed_uses          = ["digital_signature", "server_auth", "client_auth"]
}
${secret(
  "leaf",
  "tls/${each.key}",
  `"tls.crt" = tls_locally_signed_cert.leaf[each.key].cert_pem, "tls.key" = tls_private_key.leaf[each.key].private_key_pem, "ca.crt" = tls_self_signed_cert.ca.cert_pem`,
  "for_each = local.leaves",
)}`;

const estate = `
resource "random_password" "db" {
  length           = 24
  min_special      = 2
  override_special = "%%{$"
}
${secret("db", "db", "password = random_password.db.result", `custom_metadata { data = { "${oneLine}" = "${oneLine}" } }`)}
resource "random_password" "token" {
  count   = 2
  length  = 40
  special = false
  upper   = false
  keepers = { on = "canary-of-a-keeper" }
}
${secret("app", "app", 'token = random_password.token[0].result, "web,hook#" = random_password.token[1].result, db = random_password.db.result, port = 5432')}
resource "random_password" "admin" { length = 20 }
resource "vault_generic_secret" "admin" {
  path      = "secret/\${local.folder}/admin"
  data_json = jsonencode({ username = "admin", password = random_password.admin.result })
}
${secret("vendor", "vendor", 'api_key = "canary-of-the-vendor"')}
resource "tls_private_key" "deploy" { algorithm = "ED25519" }
${secret("deploy", "deploy", "private_key = tls_private_key.deploy.private_key_openssh, public_key = tls_private_key.deploy.public_key_openssh")}
resource "tls_private_key" "ca" { algorithm = "RSA" }
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.ca.private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 43800
  allowed_uses          = ["cert_signing", "crl_signing"]
  subject {
    common_name  = "Example \\"CA\\" $\${x}"
    organization = "Acme, Inc."
    country      = "DE"
  }
}
${secret("ca", "ca", "certificate = tls_self_signed_cert.ca.cert_pem, private_key = tls_private_key.ca.private_key_pem")}
${leaves}
resource "random_password" "unstored" {
  for_each = toset(["${awkward}"])
  length   = 16
}
data "vault_kv_secret_v2" "outside" {
  mount = "secret"
  name  = "\${local.folder}/outside"
}
data "vault_generic_secret" "each" {
  count = 1
  path  = "secret/\${local.folder}/outside"
}
resource "terraform_data" "server" { triggers_replace = tls_private_key.deploy.public_key_openssh }
resource "terraform_data" "reader" {
  input = [data.vault_kv_secret_v2.outside.version, random_password.token[0].id, values(random_password.unstored)[0].id]
}`;

const serviceCall = `
module "service" {
  source   = "./service"
  for_each = { eu = "eu", "${awkward}" = "us" }
  folder   = "\${local.folder}/\${each.value}"
}`;
const serviceInputs = 'variable "folder" {}\nlocals { folder = var.folder }\n';
const service = `
resource "random_password" "cache" { length = 32 }
resource "vault_kv_secret_v2" "cache" {
  mount                = "secret"
  name                 = "\${local.folder}/cache"
  data_json_wo         = jsonencode({ auth = random_password.cache.result, host = "cache" })
  data_json_wo_version = 1
}`;

const rewritten = `
resource "terraform_data" "server" { triggers_replace = credhub_ssh.deploy.public_key }
resource "terraform_data" "reader" { input = 1 }
${consumer("app", {
  outside: "ephemeral.credhub_json.outside.data.token",
  each: "local.json_each_values[0].token",
  token: "local.password_token_values[0]",
  unstored: `local.password_unstored_values["${awkward}"]`,
})}`;

onEachHost("adopt and one apply take a whole estate over, and each secret then rotates in kind", async (t, host) => {
  const { root, folder, environment, vault, store, set } = await vaultFixture.open(t);
  await set(`${root}/outside`, "json", { token: "canary-from-outside" });
  const kept = `locals { folder = "${folder}" }\n${serviceCall}`;
  const ws = await workspaceWithPeers(host, environment, kept + estate, ["random", "tls", "vault"], { init: false });
  ws.write("service/main.tf", serviceInputs + service);
  await ws.must(["init"]);
  t.regex((await ws.apply()).text, /Resources: 28 added/);

  async function contents() {
    const names = (await store.list(root)).filter((name) => !name.includes(".credhub-tf-"));
    async function read(name) {
      const { data, metadata } = (await vault.api("GET", name.replace("/secret/", "secret/data/"))).data;
      const entries = Object.entries(metadata.custom_metadata ?? {});
      const labels = Object.fromEntries(entries.filter(([key]) => !key.startsWith("credhub-tf.")));
      return { data, version: metadata.version, created: metadata.created_time, labels };
    }
    return Object.fromEntries(
      await Promise.all(names.map(async (name) => [name.slice(root.length + 1), await read(name)])),
    );
  }
  const before = await contents();
  const unstored = ws.attributes("random_password.unstored").result;
  const privateLine = (pem) => pem.split("\n").at(-4);
  const secrets = [
    ...[before.db.data.password, before.app.data.token, before.admin.data.password, before["eu/cache"].data.auth],
    ...[before.ca.data.private_key, before.deploy.data.private_key, before["tls/api"].data["tls.key"]].map(privateLine),
    ...[unstored, "canary-of-the-vendor", "canary-from-outside", "canary-of-a-keeper"],
  ];
  const secretsIn = (text) => secrets.filter((each) => holdsSecret(text, each));
  const oldState = ws.read("terraform.tfstate");
  t.deepEqual(secretsIn(oldState), secrets);

  const run = (...args) => cli(args, { env: environment, cwd: ws.folder });
  const adopted = await succeeded(run("adopt", "--store-under", `${root}/new`, "terraform.tfstate"));

  t.deepEqual([secretsIn(adopted.output), await contents(), ws.read("terraform.tfstate")], [[], before, oldState]);
  t.notRegex(adopted.stderr, /Keep these blocks/);
  t.notRegex(adopted.output.replaceAll("\n", ""), /\p{Cc}/u);
  t.regex(adopted.text, /tls_private_key.deploy, used by terraform_data.server.triggers_replace/);
  t.regex(adopted.text, /data.vault_kv_secret_v2.outside, used by terraform_data.reader/);
  t.regex(adopted.text, /add one with "credhub-tf bridge".*plaintext_in_state/);

  ws.configure(kept + rewritten);
  ws.write("service/main.tf", serviceInputs);
  ws.write("adopted.tf", adopted.stdout);
  await ws.must(["fmt", "-check", "-diff", "adopted.tf"]);
  const applied = await ws.apply();

  t.regex(applied.text, /12 imported, 1 added, \d+ changed, 0 destroyed/);
  const created = `new/unstored/${awkwardText.replace(/[^\w]/g, "_")}`;
  const { [created]: moved, ...existing } = await contents();
  t.deepEqual([existing, moved.data, moved.version], [before, { password: unstored }, 1]);
  t.deepEqual(
    ["outside", "each", "token", "unstored"].map((name) => ws.read(`${name}.received`)),
    ["canary-from-outside", "canary-from-outside", before.app.data.token, unstored],
  );
  t.is(ws.state().resources.find(({ name }) => name === "unstored").instances[0].index_key, awkwardText);
  t.false((await ws.plan()).hasChanges);
  t.deepEqual(secretsIn(ws.read("terraform.tfstate")), []);
  const scan = async (file) => (await run("scan", "--path", root, file)).status;
  t.deepEqual([await scan("terraform.tfstate"), await scan("terraform.tfstate.backup")], [0, 2]);
  const offline = async (input) => JSON.parse((await cli(["scan", "--offline", "--json", "-"], { input })).stdout);
  const holders = JSON.parse(oldState).resources.flatMap(({ type, instances }) =>
    instances.filter(({ attributes }) => type !== "terraform_data" && attributes.data_json_wo_version !== 1),
  );
  t.is(new Set((await offline(oldState)).findings.map(({ address }) => address)).size, holders.length);
  t.deepEqual((await offline(ws.read("terraform.tfstate"))).findings, []);

  const generated = /^resource "credhub_(?!generic).*\{$/gm;
  ws.write("adopted.tf", adopted.stdout.replace(generated, '$&\n  rotation_triggers = { n = "1" }'));
  await ws.apply();

  const after = await contents();
  const usual = /^[\w!@#$%&*()=+[\]{}<>:?-]+$/;
  for (const [name, key, length, pattern] of [
    ["db", "password", 24, /^([A-Za-z\d]*[%{$]){2,}[A-Za-z\d]*$/],
    ["app", "token", 40, /^[a-z\d]+$/],
    ["app", "web,hook#", 40, /^[a-z\d]+$/],
    ["admin", "password", 20, usual],
    ["eu/cache", "auth", 32, usual],
    ["us/cache", "auth", 32, usual],
    [created, "password", 16, usual],
  ]) {
    const [was, is] = [(before[name] ?? moved).data[key], after[name].data[key]];
    t.deepEqual([is === was, is.length, pattern.test(is)], [false, length, true], `${name} ${key}`);
  }
  t.like(after, {
    app: { data: { db: after.db.data.password, port: 5432 } },
    admin: { data: { username: "admin" } },
    "eu/cache": { data: { host: "cache" } },
    db: { labels: before.db.labels },
    vendor: before.vendor,
  });
  t.regex(after.deploy.data.public_key, /^ssh-ed25519 /);
  t.not(after.deploy.data.private_key, before.deploy.data.private_key);
  const authority = new X509Certificate(after.ca.data.certificate);
  for (const [name, certificateKey, privateKey] of [
    ["ca", "certificate", "private_key"],
    ["tls/web", "tls.crt", "tls.key"],
    ["tls/api", "tls.crt", "tls.key"],
  ]) {
    const [was, is] = [before, after].map((all) => all[name].data[certificateKey]);
    const described = (pem) => {
      const { alternative_names = [], extended_key_usage = [], ...others } = certificateParameters(pem);
      return { ...others, names: alternative_names.toSorted(), usages: extended_key_usage.toSorted() };
    };
    const certificate = new X509Certificate(is);
    t.not(is, was);
    t.deepEqual(described(is), described(was));
    t.true(certificate.verify(authority.publicKey));
    t.true(certificate.checkPrivateKey(createPrivateKey(after[name].data[privateKey])));
  }
  t.is(after["tls/web"].data["ca.crt"], after.ca.data.certificate);
  t.is(ws.state().resources.find(({ name }) => name === "leaf").instances[0].attributes.renew_before, "10d");
});
