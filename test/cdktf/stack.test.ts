import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { root } from "../../scripts/paths.js";
import { onEachHost } from "../support/matrix.js";
import { otherState } from "../support/other-state.js";
import { run, succeeded } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";
import { cdkProject } from "./project.js";

const runProgram = (name, text, env = {}) => run(process.execPath, [name], { cwd: cdkProject({ [name]: text }), env });

const program = (body) => `
import { App, Fn, LocalBackend, TerraformIterator, TerraformStack, Token } from "cdktf";
import * as credhub from "terraform-provider-credhub/cdktf";
const app = new App({ outdir: "out" });
const stack = new TerraformStack(app, "main");
new LocalBackend(stack, { path: "terraform.tfstate" });
new credhub.CredhubProvider(stack, "credhub");
${body}
app.synth();`;

async function synthesise(body) {
  const cwd = cdkProject({ "main.mjs": program(body) });
  await succeeded(run(process.execPath, ["main.mjs"], { cwd }));
  return readFileSync(join(cwd, "out/stacks/main/cdk.tf.json"), "utf8");
}

async function applied(host, environment, json) {
  const ws = await workspace(host, environment, "", { init: false, requirements: "" });
  ws.write("cdk.tf.json", json);
  await ws.must(["init"]);
  await ws.apply();
  return ws;
}

const copying = `
const version = new credhub.DataCredhubValue(stack, "version", { name: "/db" });
const secret = new credhub.EphemeralCredhubValue(stack, "secret", { credId: version.id });
new credhub.Generic(stack, "copy", {
  name: "/copy",
  type: "value",
  dataValueWo: secret.value,
  dataWoVersion: version.revision,
  dependsOn: [secret],
});`;

onEachHost("a stack hands a secret to a write-only argument, and to no file", async (t, host) => {
  const { set, value, environment } = await devServer(t);
  await set("/db", "value", "canary-one");
  const json = await synthesise(copying);

  const ws = await applied(host, environment, json);
  t.is(await value("/copy"), "canary-one");
  await set("/db", "value", "canary-two");
  await ws.apply();

  t.is(await value("/copy"), "canary-two");
  for (const text of [json, ws.read("terraform.tfstate"), ws.read("terraform.tfstate.backup")])
    t.notRegex(text, /canary/);
});

test("plaintextInState puts a secret in state, and a literal lands in the synthesised JSON", async (t) => {
  const { set, value, environment } = await devServer(t);
  await set("/db", "value", "canary-read");
  const json = await synthesise(`
const plain = new credhub.DataCredhubValue(stack, "plain", { name: "/db", plaintextInState: true });
new credhub.Generic(stack, "copy", { name: "/copy", type: "value", dataValueWo: Token.asString(plain.value) });
new credhub.Generic(stack, "literal", { name: "/literal", type: "value", dataValueWo: "canary-literal" });`);

  const ws = await applied("tofu", environment, json);

  t.is(await value("/copy"), "canary-read");
  t.regex(ws.read("terraform.tfstate"), /canary-read/);
  t.regex(json, /canary-literal/);
});

test("dynamic attributes pass whole or by key, and keep their keys and types", async (t) => {
  const { root: path, set, value, environment } = await devServer(t);
  const other = await otherState(
    { root: "/keys", environment },
    { token: { type: "string", value: "canary-output", sensitive: true } },
  );
  await set(`${path}/doc`, "json", { camelCase: "canary-doc", on: true });
  await set(`${path}/db`, "value", "canary-db");
  const json = await synthesise(`
const doc = new credhub.EphemeralCredhubJson(stack, "doc", { name: "${path}/doc" });
const versions = new credhub.DataCredhubSecrets(stack, "versions", { path: "${path}" });
const all = new credhub.EphemeralCredhubSecrets(stack, "all", { credIds: versions.ids });
const template = "<((${path}/db))>";
const found = new credhub.DataCredhubTemplate(stack, "found", { template });
const filled = new credhub.EphemeralCredhubTemplate(stack, "filled", { template, credIds: Token.asStringMap(found.ids) });
const choice = { address: "${other.path}", keyName: "${other.keyName}" };
const { serial } = new credhub.DataCredhubStateOutputs(stack, "seen", choice);
const state = new credhub.EphemeralCredhubStateOutputs(stack, "state", { ...choice, serial });
const names = TerraformIterator.fromList(["${path}/db"]);
const each = new credhub.EphemeralCredhubValue(stack, "each", { forEach: names, name: names.value });
const made = new credhub.Password(stack, "made", { name: "/made", staged: true });
const password = new credhub.EphemeralCredhubPassword(stack, "password", { credId: made.id });
new credhub.Promotion(stack, "published", { credId: made.id });
new credhub.User(stack, "login", { name: "/login", username: "app", keys: { username: "dbUser", password: "dbPass" } });
const vendor = new credhub.Placeholder(stack, "vendor", { name: "/vendor" });
new credhub.Generic(stack, "whole", { name: "/whole", type: "json", dataJsonWo: doc.data });
new credhub.Generic(stack, "parts", {
  name: "/parts",
  type: "json",
  dataJsonWo: {
    byKey: doc.data.lookup("camelCase"),
    output: state.outputs.lookup("token"),
    inBulk: all.values.lookup("${path}/db"),
    filled: filled.rendered,
    isSupplied: vendor.filled,
    ofEach: Fn.lookupNested(each.fqn, ["${path}/db", "value"]),
    nestedMap: { madeHere: password.password, on: doc.data.lookup("on") },
  },
});`);

  const ws = await applied("tofu", environment, json);

  const document = async (name) => JSON.parse(JSON.stringify(await value(name)));
  t.deepEqual(await document("/whole"), { camelCase: "canary-doc", on: true });
  t.deepEqual(Object.keys(await document("/login")).sort(), ["dbPass", "dbUser"]);
  t.deepEqual(await document("/parts"), {
    byKey: "canary-doc",
    output: "canary-output",
    inBulk: "canary-db",
    filled: "<canary-db>",
    isSupplied: false,
    ofEach: "canary-db",
    nestedMap: { madeHere: await value("/made"), on: true },
  });
  t.notRegex(ws.read("terraform.tfstate"), /canary/);
});

test("an action runs at an event of a resource", async (t) => {
  const { versionCount, environment } = await devServer(t);
  const json = await synthesise(`
const password = new credhub.Password(stack, "db", { name: "/db" });
new credhub.ActionCredhubRotate(stack, "first", { name: "/db" }).triggerOn(password, ["after_create"]);
new credhub.ActionCredhubRotate(stack, "second", { name: "/db" }).triggerOn(password, ["after_create"]);`);

  await applied("terraform", environment, json);

  t.is(await versionCount("/db"), 3);
});

test("HCL output is refused, since it has no ephemeral blocks", async (t) => {
  const { status, stderr } = await runProgram("main.mjs", program(copying), { SYNTH_HCL_OUTPUT: "true" });

  t.is(status, 1);
  t.regex(stderr, /main\/secret is an ephemeral resource.*Synthesise JSON/);
});

test("require finds a class for every block in the schema", async (t) => {
  const listing = `
const { TerraformDataSource, TerraformResource } = require("cdktf");
const credhub = require("terraform-provider-credhub/cdktf");
const typesOf = (base) =>
  Object.values(credhub).filter((it) => Object.getPrototypeOf(it) === base).flatMap((it) => it.tfResourceType ?? []).sort();
console.log(JSON.stringify([TerraformResource, TerraformDataSource, credhub.EphemeralResource, credhub.Action].map(typesOf)));`;
  const [schema] = Object.values(
    JSON.parse(readFileSync(join(root, "schemas/provider.json"), "utf8")).provider_schemas,
  );

  const { stdout } = await succeeded(runProgram("main.cjs", listing));

  const groups = [
    schema.resource_schemas,
    schema.data_source_schemas,
    schema.ephemeral_resource_schemas,
    schema.action_schemas,
  ];
  t.deepEqual(
    JSON.parse(stdout),
    groups.map((group) => Object.keys(group).sort()),
  );
});
