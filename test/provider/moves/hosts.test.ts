import { readFileSync } from "node:fs";
import { faultProxy } from "../../support/fault-proxy.js";
import { holdsSecret, keyCanary, unzipped } from "../../support/leaks.js";
import { onEachHost, onEachHostAndStore } from "../../support/matrix.js";
import { workspaceWithPeers } from "../../support/peers.js";
import { cli, succeeded, temporaryFolder } from "../../support/process.js";
import { devServer, vaultFixture } from "../../support/stores.js";
import { consumer, requiredProviders, workspace } from "../../support/workspace.js";

const moved = (from, to, body) => {
  const [type, label] = to.split(".");
  return `moved {\n from = ${from}\n to = ${to}\n}\nresource "${type}" "${label}" {\n ${body.join("\n ")}\n}\n`;
};

onEachHost("an estate moves from the real providers, unchanged, and leaves state", async (t, host) => {
  const { root, folder, environment, value, versionCount, store } = await vaultFixture.open(t);
  const before = `
resource "random_password" "db" {
  for_each         = toset(["a", "b"])
  length           = 24
  min_special      = 2
  override_special = "<&"
}
resource "tls_private_key" "jwt" { algorithm = "RSA" }
resource "tls_private_key" "deploy" { algorithm = "ED25519" }
resource "vault_kv_secret_v2" "api" {
  mount     = "secret"
  name      = "${folder}/api"
  data_json = jsonencode({ token = "canary-of-the-api", port = 5432 })
  custom_metadata { data = { owner = "web" } }
}
resource "vault_kv_secret_v2" "hidden" {
  mount                = "secret"
  name                 = "${folder}/hidden"
  data_json_wo         = jsonencode({ password = "canary-write-only" })
  data_json_wo_version = 1
}
resource "vault_generic_secret" "app" {
  path      = "secret/${folder}/app"
  data_json = jsonencode({ username = "app", password = "canary-of-the-app" })
}
resource "random_password" "fed" { length = 24 }
resource "vault_kv_secret_v2" "fed" {
  mount     = "secret"
  name      = "${folder}/fed"
  data_json = jsonencode({ password = random_password.fed.result })
}
resource "terraform_data" "server" { triggers_replace = tls_private_key.deploy.public_key_openssh }`;
  const ws = await workspaceWithPeers(host, environment, before, ["random", "tls", "vault"]);
  await ws.apply();
  const passwords = ws
    .state()
    .resources.find(({ name }) => name === "db")
    .instances.map((it) => it.attributes.result);
  const [jwt, deploy] = ["jwt", "deploy"].map((label) => ws.attributes(`tls_private_key.${label}`));
  const secrets = [...passwords, keyCanary(jwt.private_key_pem), deploy.private_key_openssh.split("\n")[4]];
  const fed = ws.attributes("random_password.fed").result;
  secrets.push(fed, "canary-of-the-api", "canary-of-the-app");
  const secretsIn = (text) => secrets.filter((secret) => holdsSecret(text, secret));
  t.deepEqual(secretsIn(ws.read("terraform.tfstate")), secrets);

  const named = (name) => `name = "${root}/${name}"`;
  const noInput = 'rotation_triggers = { imported = "true" }';
  const moves = (triggers) =>
    moved("random_password.db", "credhub_password.db", ['for_each = toset(["a", "b"])', named("db/${each.key}")]) +
    moved("tls_private_key.jwt", "credhub_rsa.jwt", [named("jwt")]) +
    moved("tls_private_key.deploy", "credhub_ssh.deploy", [named("deploy"), triggers]) +
    moved("vault_kv_secret_v2.api", "credhub_generic.api", [named("api"), 'type = "json"', noInput]) +
    moved("vault_kv_secret_v2.hidden", "credhub_password.hidden", [named("hidden")]) +
    moved("vault_generic_secret.app", "credhub_user.app", [named("app"), 'username = "app"']) +
    moved("random_password.fed", "credhub_password.fed", [named("fed"), triggers]) +
    `
removed {
  from = vault_kv_secret_v2.fed
  lifecycle { destroy = false }
}`;
  const after = (triggers) => `${moves(triggers)}
resource "terraform_data" "server" { triggers_replace = credhub_ssh.deploy.public_key }
output "whole" { value = credhub_rsa.jwt }
ephemeral "credhub_password" "fed" { cred_id = credhub_password.fed.id }
${consumer("app", { fed: "ephemeral.credhub_password.fed.password" })}`;
  ws.configure(moves(""));
  await ws.apply("-refresh-only", "-state-out=refreshed.json");
  t.notRegex(ws.read("refreshed.json"), /^ {6}"type": "(random_password|tls_private_key|vault_generic_secret)"/m);
  t.deepEqual(secretsIn(ws.read("refreshed.json")), secrets);

  ws.configure(after(""));
  const logging = { TF_LOG: "trace", TF_LOG_PATH: "trace.log" };
  const planned = await ws.plan([], logging);
  t.is(await versionCount(`${root}/jwt`), 0);
  const applied = await ws.must(["apply", "saved.plan"], logging);

  t.regex(planned.text, /Plan: 1 to add, 8 to change, 0 to destroy/);
  const expected = {
    "db/a": passwords[0],
    "db/b": passwords[1],
    jwt: { private_key: jwt.private_key_pem, public_key: jwt.public_key_pem },
    deploy: { private_key: deploy.private_key_openssh, public_key: deploy.public_key_openssh },
    api: { token: "canary-of-the-api", port: 5432 },
    fed,
    hidden: "canary-write-only",
    app: { username: "app", password: "canary-of-the-app" },
  };
  for (const [name, content] of Object.entries(expected))
    t.deepEqual([await value(`${root}/${name}`), await versionCount(`${root}/${name}`)], [content, 1], name);
  t.deepEqual((await store.read(`${root}/api`)).metadata, { owner: "web" });
  t.is(ws.read("fed.received"), fed);
  t.deepEqual(secretsIn(ws.read("terraform.tfstate") + ws.read("trace.log") + planned.output + applied.output), []);
  const next = await ws.plan();
  t.deepEqual([next.hasChanges, secretsIn(unzipped(readFileSync(ws.path("saved.plan"))))], [false, []]);
  const scan = async (file) => (await cli(["scan", "--path", root, ws.path(file)], { env: environment })).status;
  t.deepEqual([await scan("terraform.tfstate"), await scan("terraform.tfstate.backup")], [0, 2]);

  ws.configure(after('rotation_triggers = { n = "1" }'));
  await ws.apply();
  const { public_key } = await value(`${root}/deploy`);
  t.true(public_key.startsWith("ssh-ed25519 ") && public_key !== deploy.public_key_openssh);
  t.not(await value(`${root}/fed`), fed);
});

onEachHost("a resource moves from this provider under another source address", async (t, host) => {
  const { environment, versionCount } = await devServer(t);
  const mirror = temporaryFolder();
  await succeeded(cli(["install", "--dir", mirror, "--source", "example.com/other/credhub"]));
  const ws = await workspace(host, environment, 'resource "credhub_password" "old" { name = "/db" }', {
    requirements: requiredProviders.replace("terraform.local/local", "example.com/other"),
    mirrors: [mirror],
  });
  await ws.apply();
  const { id } = ws.attributes("credhub_password.old");

  ws.write("versions.tf", requiredProviders);
  ws.configure(moved("credhub_password.old", "credhub_password.new", ['name = "/db"']));
  await ws.must(["init"]);
  const { text } = await ws.apply();

  t.regex(text, /0 added, 0 changed, 0 destroyed/);
  t.deepEqual([ws.attributes("credhub_password.new").id, await versionCount("/db")], [id, 1]);
});

onEachHostAndStore("a moved value survives a refresh, a failed write and an interrupt", async (t, host, backend) => {
  const { root, set, value, versionCount } = backend;
  const proxy = await faultProxy(t, backend.environment);
  const before = 'resource "random_password" "db" { length = 30 }';
  const ws = await workspaceWithPeers(host, proxy.environment, before, ["random"]);
  await ws.apply();
  const { result } = ws.attributes("random_password.db");
  const moveTo = (name) => ws.configure(moved("random_password.db", "credhub_password.db", [`name = "${name}"`]));
  const waiting = { type: "random_password", name: null, attributes: { result } };
  const carried = () => ws.attributes("credhub_password.db").moved_from;
  const shown = [];

  await set(`${root}/taken`, "password", "another");
  moveTo(`${root}/taken`);
  shown.push(await ws.apply("-refresh-only"));
  t.deepEqual(carried(), waiting);
  shown.push(await ws.fails("apply", "-auto-approve"));
  t.deepEqual(shown.at(-1).errors, ["Error: The name holds a different value"]);

  moveTo(`${root}/db`);
  proxy.fault = ({ isWrite }) => isWrite && { status: 400, body: "{}" };
  shown.push(await ws.fails("apply", "-auto-approve"));
  t.deepEqual([carried(), await versionCount(`${root}/db`)], [waiting, 0]);

  const running = ws.start(["apply", "-auto-approve"]);
  proxy.fault = ({ isWrite }) => isWrite && running.child.kill("SIGINT") && "hang";
  shown.push(await running.finished);
  t.deepEqual([shown.at(-1).status, carried()], [1, waiting]);

  proxy.fault = () => undefined;
  shown.push(await ws.apply());
  t.deepEqual([await value(`${root}/db`), await versionCount(`${root}/db`), carried()], [result, 1, null]);
  t.false(holdsSecret(ws.read("terraform.tfstate") + shown.map(({ output }) => output).join(""), result));
});
