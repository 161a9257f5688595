import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { scan } from "../../src/scan/scan.js";
import { noProgress } from "../rotation/harness.js";
import { compatFile } from "../support/compat.js";
import { holdsSecret } from "../support/leaks.js";
import { onEachHost } from "../support/matrix.js";
import { workspaceWithPeers } from "../support/peers.js";
import { cli, temporaryFolder } from "../support/process.js";
import { devServer } from "../support/stores.js";

const key = generateKeyPairSync("ed25519").privateKey.export({ format: "pem", type: "pkcs8" });

const marked = (...paths) => ({
  sensitive_attributes: paths.map((path) => path.split(".").map((value) => ({ type: "get_attr", value }))),
});

function block(address, attributes, instance = {}, provider = "registry.terraform.io/hashicorp/aws") {
  const [name, type, data] = address.split(".").reverse();
  const instances = [{ attributes, ...instance }];
  return { mode: data ?? "managed", type, name, provider: `provider["${provider}"]`, instances };
}

const stateOf = (...resources) => JSON.stringify({ version: 4, serial: 1, lineage: "test", outputs: {}, resources });

function offline(content, options = {}) {
  const file = join(temporaryFolder(), "state");
  writeFileSync(file, content);
  return scan([file], { offline: true, ...options }, noProgress);
}

const lines = (rows, ...keys) => rows.map((row) => keys.flatMap((name) => row[name] ?? []).join(" ")).sort();

onEachHost("state, a plan and the JSON of both show what they mark, with no login and no value", async (t, host) => {
  const hcl = `
variable "token" { sensitive = true }
variable "region" { default = "europe-west" }
resource "random_password" "db" { length = 20 }
resource "terraform_data" "app" { triggers_replace = { env = ["plain", var.token] } }
output "url" {
  value     = "pg://app:\${var.token}@db"
  sensitive = true
}`;
  const ws = await workspaceWithPeers(host, {}, hcl, ["random"], { requirements: "" });
  await ws.apply("-var=token=canary-one");
  await ws.plan(["-var=token=canary-two", "-replace=random_password.db"]);
  ws.write("state.json", (await ws.must(["show", "-json"])).stdout);
  ws.write("plan.json", (await ws.must(["show", "-json", "saved.plan"])).stdout);
  const files = ["terraform.tfstate", "state.json", "saved.plan", "plan.json"];

  const [table, json] = await Promise.all(
    [[], ["--json"]].map((flags) => cli(["scan", "--offline", ...flags, ...files], { cwd: ws.folder })),
  );

  t.is(table.status, 2);
  t.regex(table.stdout, /terraform\.tfstate +random_password\.db +result +a secret +credhub-tf adopt\n/);
  for (const value of ["canary", ws.attributes("random_password.db").result])
    t.false(holdsSecret(table.output + json.output, value));
  const found = (file) => JSON.parse(json.stdout).findings.filter((finding) => finding.file === file);
  const [output, app] = ["output.url", "terraform_data.app triggers_replace.env[1]"];
  const generated = ["random_password.db bcrypt_hash", "random_password.db result"];
  const inState = [output, ...generated, app];
  const under = (section, places) => places.map((place) => `${section} ${place}`);
  const inChanges = [
    "variables var.token",
    ...under("resource_changes.before", [...generated, app]),
    ...under("resource_changes.after", [app]),
    ...["before", "after"].map((side) => `output_changes.${side} ${output}`),
  ];
  const expected = [
    inState,
    inState,
    [...inChanges, ...under("tfstate", inState), ...under("tfstate-prev", inState)],
    [...inChanges, ...under("prior_state", inState), ...under("planned_values", [output, app])],
  ];
  for (const [index, file] of files.entries())
    t.deepEqual(lines(found(file), "section", "address", "attribute"), expected[index].toSorted(), file);
});

test("each finding says the way out", async (t) => {
  const { findings } = await offline(
    stateOf(
      block("aws_db_instance.a", { password: "p", password_wo: null }, marked("password")),
      block("aws_iam_server_certificate.a", { private_key: key }, marked("private_key")),
      block("acme_thing.a", { token: 1234 }, marked("token"), "example.com/acme/acme"),
      block("data.aws_ssm_parameter.a", { value: "v" }, marked("value")),
      block("tls_private_key.a", { private_key_pem: key }),
      block("random_bytes.a", { hex: "00ff" }),
      block("vault_pki_secret_backend_cert.a", { private_key: "MC4CAQ", private_key_type: "ec" }),
      block("vault_database_secrets_mount.a", { mysql: [{ username: "u", password: "p", password_wo: null }] }),
      block("credhub_generic.a", { data_credential: { a: "b" }, data_json: "", data_value: null }),
      block("credhub_password.a", { moved_from: { attributes: { result: "r" } } }, marked("moved_from.attributes")),
    ),
  );

  t.deepEqual(lines(findings, "address", "attribute", "reason", "advice"), [
    "acme_thing.a token sensitive credhub-tf bridge example.com/acme/acme",
    "aws_db_instance.a password sensitive password_wo",
    "aws_iam_server_certificate.a private_key private_key credhub-tf bridge hashicorp/aws",
    "credhub_generic.a data_credential secret_attribute data_json_wo",
    "credhub_password.a moved_from.attributes sensitive apply",
    "data.aws_ssm_parameter.a value sensitive an ephemeral resource",
    "random_bytes.a hex secret_attribute credhub_password",
    "tls_private_key.a private_key_pem private_key credhub-tf adopt",
    "vault_database_secrets_mount.a mysql[0].password secret_attribute password_wo",
    "vault_pki_secret_backend_cert.a private_key secret_attribute encrypt the state",
  ]);
});

test("a mark on nothing, a flag or a fingerprint is no finding", async (t) => {
  const values = { a: null, b: "", c: {}, d: [], e: true, f: { value: true, type: "bool" } };
  const attributes = { ...values, g: `version-sha256:${"0".repeat(64)}` };
  const state = stateOf(
    block("aws_thing.a", attributes, marked(...Object.keys(attributes), "gone.inner")),
    block("vault_kv_secret_v2.a", { data: {}, data_json: null, custom_metadata: [{ data: { token: "label" } }] }),
  );

  t.deepEqual((await offline(state)).findings, []);
  t.deepEqual((await offline(readFileSync(join(root, "test/fixtures/format-1/resources.tfstate")))).findings, []);
});

test("every secret and hash that orange-cloudfoundry/credhub saved is found", async (t) => {
  const state = compatFile("terraform.tfstate");
  const holders = JSON.parse(state).resources.filter(({ type }) => type !== "credhub_permission");

  const { findings } = await offline(state);

  t.deepEqual(
    [...new Set(lines(findings, "address"))],
    holders.map(({ mode, type, name }) => `${mode === "data" ? "data." : ""}${type}.${name}`).sort(),
  );
});

test("a value that was found offline is redacted from keys and names", async (t) => {
  const report = await offline(
    stateOf(
      block("random_password.a", { result: "canary-password" }),
      block("aws_thing.pin-4711", { pin: "4711" }, { ...marked("pin"), index_key: "u:canary-password" }),
    ),
  );

  t.deepEqual(lines(report.findings, "address"), ['aws_thing.[redacted]["[redacted]"]', "random_password.a"]);
});

test("the formats before Terraform 0.12 are read, with their addresses", async (t) => {
  const primary = (attributes) => ({ primary: { id: "a", attributes } });
  const resources = {
    "random_password.db.1": primary({ result: "canary-password" }),
    "data.vault_generic_secret.a": primary({ "data.%": "1", "data.a.b": "canary-value" }),
    "vault_generic_secret.empty": primary({ "data.%": "0" }),
    "aws_instance.old": { deposed: [{ attributes: { "files.0.content": key } }] },
  };
  const found = [
    'module.app.aws_instance.old files["0.content"]',
    "module.app.data.vault_generic_secret.a data",
    "module.app.random_password.db[1] result",
  ];
  const placesIn = async (state) => lines((await offline(state)).findings, "address", "attribute");
  const legacy = (version, outputs, rest = {}) =>
    JSON.stringify({ version, serial: 1, ...rest, modules: [{ path: ["root", "app"], outputs, resources }] });
  const outputs = { a: { sensitive: true, type: "string", value: "x" }, b: { sensitive: false, value: "y" } };

  t.deepEqual(await placesIn(legacy(1, { a: "x" })), found);
  for (const state of [legacy(2, outputs), legacy(3, outputs, { lineage: "l", backend: { type: "s3" } })])
    t.deepEqual(await placesIn(state), [...found, "module.app.output.a"].sort());
  const flat = block("random_password.a", undefined, { attributes_flat: { result: "canary-password" } });
  t.deepEqual(await placesIn(stateOf(flat)), ["random_password.a result"]);
  t.deepEqual(await placesIn('{"version":4,"serial":1,"lineage":"l","outputs":{},"resources":null}'), []);
  t.like((await offline(Buffer.from(`tfstate\x01\xff\x81${key}`, "latin1"))).findings, [{ reason: "private_key" }]);
});

test("--allow waives a block, an instance or an attribute, and nothing beside it", async (t) => {
  const instance = (index_key) =>
    block("aws_thing.a", { tags: { "a b": "x" }, token: "y" }, { index_key, ...marked("tags.a b", "token") });
  const state = stateOf(instance(0), instance(1));
  const left = async (...allow) => (await offline(state, { allow })).findings.length;

  t.is(await left("aws_thing.a"), 0);
  for (const entry of ["aws_thing.a[1]", "aws_thing.a.token", "aws_thing.a.tags", 'aws_thing.a.tags["a b"]'])
    t.is(await left(entry), 2, entry);
  t.is(await left("aws_thing.a[0].token"), 3);
  t.is(await left("aws_thing", "aws_thing.a.tok", "aws_thing.a[2]", ""), 4);
});

test("with a store, what it lacks is found too, and --allow waives either kind", async (t) => {
  const { set, environment: env } = await devServer(t);
  await set("/test/db", "password", "canary-password");
  const input = stateOf(
    block("random_password.stored", { result: "canary-password" }, marked("result")),
    block("random_password.other", { result: "canary-of-its-own" }),
    block("vault_pki_secret_backend_cert.web", { private_key: key }),
  );
  const allow = ["random_password.stored.result", "random_password.other", "vault_pki_secret_backend_cert.web", "a.b"];

  const found = await cli(["scan", "--json", "-"], { env, input });
  const waived = await cli(["scan", ...allow.flatMap((entry) => ["--allow", entry]), "-"], { env, input });

  t.deepEqual(lines(JSON.parse(found.stdout).findings, "address", "reason", "secret"), [
    "random_password.other secret_attribute",
    "random_password.stored stored /test/db",
    "vault_pki_secret_backend_cert.web private_key",
  ]);
  t.deepEqual([found.status, waived.status], [2, 0]);
  t.regex(waived.stdout, /Waived by --allow:.*random_password\.stored +result.*--allow a\.b waives nothing/s);
});

test("a folder stands for the states below it, and --offline refuses the store's options", async (t) => {
  const cwd = temporaryFolder();
  for (const folder of ["envs/a", "envs/.terraform", "empty"]) mkdirSync(join(cwd, folder), { recursive: true });
  writeFileSync(join(cwd, "envs/terraform.tfstate"), stateOf());
  writeFileSync(join(cwd, "envs/.terraform/terraform.tfstate"), '{"version":3,"backend":{}}');
  writeFileSync(join(cwd, "envs/a/terraform.tfstate"), stateOf(block("any_thing.a", { user_data: btoa(key) })));
  const run = (...args) => cli(["scan", "--offline", ...args], { cwd });

  const [folder, empty, mixed] = await Promise.all([run("envs"), run("empty"), run("--path", "/a", "envs")]);

  t.deepEqual([folder.status, empty.status, mixed.status], [2, 1, 1]);
  t.regex(folder.stdout, /envs\/a\/terraform\.tfstate +any_thing\.a +user_data +a private key.*Searched 2 files/s);
  t.regex(empty.stderr, /holds no \.tfstate file/);
  t.regex(mixed.stderr, /'--offline' cannot be used with option '--path/);
});
