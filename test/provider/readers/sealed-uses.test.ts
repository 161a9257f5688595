// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are HCL, which has templates of its own.
import "../../support/wasm.js";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { mayUseSealedPart, sealedUsesIn } from "../../../src/provider/readers/sealing.js";
import { onEachHost, onEachHostAndStore } from "../../support/matrix.js";
import { temporaryFolder } from "../../support/process.js";
import { devServer } from "../../support/stores.js";
import { consumer, requiredProviders, workspace } from "../../support/workspace.js";

/** Each folder is installed as a module, under a key that follows its path. */
function search(files, isPlaintextByDefault = false) {
  const root = temporaryFolder();
  const Modules = Object.keys(files).map((path) => ({ Key: dirname(path).replaceAll("/", "."), Dir: dirname(path) }));
  for (const [path, text] of Object.entries({
    ...files,
    ".terraform/modules/modules.json": JSON.stringify({ Modules }),
  })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return sealedUsesIn(root, isPlaintextByDefault);
}

async function usesIn(files) {
  const { uses, unreadable } = await search(files);
  if (unreadable.length > 0) throw new Error(`Unreadable: ${JSON.stringify(unreadable)}`);
  return uses.map(({ file, line, source, part }) => `${file}:${line} ${source.label}.${part ?? "*"}`).sort();
}

const sources = `
data "credhub_password" "one" { name = "/one" }
data "credhub_password" "list" { count = 2 }
data "credhub_password" "map" { for_each = var.names }
data "credhub_json" "doc" { name = "/doc" }
data "credhub_password" "plain" { plaintext_in_state = true }
data "credhub_password" "maybe" { plaintext_in_state = var.plaintext }
locals {
  whole  = data.credhub_password.one
  nested = { db = local.whole, other = { password = "x" } }
  circle = local.circle
}`;
const inArgument = (expression) =>
  usesIn({ "data.tf": sources, "main.tf": `resource "a" "b" {\n  value = ${expression}\n}` });

test("a sealed part is found however an expression reaches it", async (t) => {
  for (const [expression, use] of Object.entries({
    "jsonencode({ password = data.credhub_password.one.password })": "one.password",
    'try(data.credhub_json.doc.data.token, "changeme")': "doc.data",
    'try(data.credhub_json.doc["data"].token, "changeme")': "doc.data",
    'lookup(data.credhub_password.one, "password", "x")': "one.password",
    '"a${ try(tostring(data.credhub_password.one.password), 1e3) }b"': "one.password",
    "var.a == 1 || !data.credhub_password.one.password": "one.password",
    "(data.credhub_password.one /* remark */).password": "one.password",
    "data.credhub_password.list[0].password": "list.password",
    "data.credhub_password.list.0.password": "list.password",
    "data.credhub_password.list[*].password": "list.password",
    "data.credhub_password.list.*.password": "list.password",
    "data.credhub_password.one[*].password": "one.password",
    "one(data.credhub_password.list[*]).password": "list.password",
    "element(concat(data.credhub_password.list, []), 1).password": "list.password",
    "[{ in = data.credhub_password.list }][*].in[*].password": "list.password",
    "flatten([[data.credhub_password.list]])[0].password": "list.password",
    'data.credhub_password.map["a"].password': "map.password",
    "data.credhub_password.map[var.keys[0]].password": "map.password",
    "values(data.credhub_password.map)[*].password": "map.password",
    "{ for k, v in data.credhub_password.map : k => v.password if v.exists }": "map.password",
    "[for v in merge([data.credhub_password.map]...) : v.password]": "map.password",
    '{ for v in data.credhub_password.list : v.type => v... }["a"][0].password': "list.password",
    '"%{ for v in data.credhub_password.list }${jsonencode(v.password)}%{ endfor }"': "list.password",
    '"%{ if var.a }${jsonencode(local.whole.password)}%{ else }b%{ endif }"': "one.password",
    "(var.a ? local.nested.db : null).password": "one.password",
    "yamlencode(local.nested)": "one.*",
    "{ secret = data.credhub_password.map }": "map.*",
    "data.credhub_password.one[var.attribute]": "one.*",
    "templatefile(var.template, { db = local.whole })": "one.*",
  }))
    t.deepEqual(await inArgument(expression), [`main.tf:2 ${use}`], expression);
  t.deepEqual(await inArgument("<<-EOT\n  a\n  ${jsonencode(local.whole.password)}\n  EOT"), [
    "main.tf:4 one.password",
  ]);
});

test("whatever leaves the sealed part alone passes", async (t) => {
  for (const expression of [
    "local.whole.revision",
    "local.nested.other.password",
    "local.circle.password",
    "ephemeral.credhub_password.one.password",
    "data.credhub_password.one.password.sealed.fingerprint",
    "jsonencode([data.credhub_password.plain.password, data.credhub_password.maybe.password])",
    'data.credhub_password.map["password"].id',
    "data.credhub_password.list[*].id",
    "[length(data.credhub_password.list), keys(data.credhub_password.map)]",
    "{ for k, v in data.credhub_password.map : k => v.id }",
    "[for map in flatten([data.credhub_password.map]) : [for v in map : v.id]]",
    "[for local in var.users : local.whole.password]",
    "[data.credhub_password.one, var.user][1].password",
    '"data.credhub_password.one.password $${data.credhub_password.one.password}" # data.credhub_password.one.password',
  ])
    t.deepEqual(await inArgument(expression), [], expression);

  const harmless = `
resource "terraform_data" "a" {
  depends_on       = [data.credhub_password.one]
  triggers_replace = [data.credhub_password.one.password, data.credhub_password.map]
}
output "whole" { value = data.credhub_password.one }`;
  t.deepEqual(await usesIn({ "data.tf": sources, "main.tf": harmless }), []);
  const readBack = `${harmless}\noutput "b" { value = jsonencode(terraform_data.a.triggers_replace) }`;
  t.deepEqual(await usesIn({ "data.tf": sources, "main.tf": readBack }), ["main.tf:4 map.*", "main.tf:4 one.password"]);
});

test("for_each, dynamic blocks and template files are followed", async (t) => {
  const main = `resource "a" "b" {
  for_each = data.credhub_password.map
  id       = each.value.id
  value    = jsonencode(each.value.password)
  dynamic "user" {
    for_each = data.credhub_password.list
    iterator = found
    content { value = try(found.value.password, "") }
  }
  dynamic "login" {
    for_each = [local.whole]
    content { value = login.value.password }
  }
  text = templatefile("\${path.module}/app.tftpl", { db = local.whole, user = var.user })
}`;
  const template = "${db.id} ${user.password}\n${jsonencode(db.password)}\n";

  t.deepEqual(await usesIn({ "data.tf": sources, "main.tf": main, "app.tftpl": template }), [
    "app.tftpl:2 one.password",
    "main.tf:12 one.password",
    "main.tf:4 map.password",
    "main.tf:8 list.password",
  ]);
});

test("a data source is followed into modules and out of them", async (t) => {
  t.deepEqual(
    await usesIn({
      "data.tf": sources,
      "main.tf": `module "app" {
  secret = data.credhub_password.one
  typed  = data.credhub_password.one
}
module "db" { for_each = var.names }
output "a" { value = module.db["x"].found.password }
module "other" { id = data.credhub_password.one.id }`,
      "app/main.tf": `variable "typed" { type = object({ id = string }) }
module "inner" { secret = var.secret }
resource "a" "b" { value = jsonencode(var.typed) }`,
      "app/inner/main.tofu": 'resource "a" "b" { value = jsonencode(var.secret.password) }',
      "db/main.tf": 'data "credhub_user" "admin" {}\noutput "found" { value = data.credhub_user.admin }',
      "removed/main.tf": 'data "credhub_user" "a" {}\noutput "a" { value = data.credhub_user.a.password }',
    }),
    ["app/inner/main.tofu:1 one.password", "main.tf:6 admin.password"],
  );
});

test("each data source is judged by its own setting, or else by that of its own provider", async (t) => {
  const use = (label, settings = "") =>
    `data "credhub_value" "${label}" { ${settings} }\noutput "${label}" { value = data.credhub_value.${label}.value }\n`;
  const main = `${use("default")}${use("aliased", "provider = credhub.open")}
provider "credhub" { plaintext_in_state = false }
provider "credhub" {
  alias              = "open"
  plaintext_in_state = true
}
module "inherits" {}
module "passed" { providers = { credhub = credhub.open } }`;

  t.deepEqual(
    await usesIn({
      "main.tf": `${main}\n${use("overridden")}`,
      "override.tf": 'data "credhub_value" "overridden" { plaintext_in_state = true }',
      "inherits/main.tf": use("inherited"),
      "passed/main.tf": `${use("open")}${use("closed", "plaintext_in_state = false")}provider "credhub" {}`,
    }),
    ["inherits/main.tf:2 inherited.value", "main.tf:2 default.value", "passed/main.tf:4 closed.value"],
  );
});

test("JSON is read as the hosts read it, with its lines", async (t) => {
  const json = String.raw`{
  "//": "@{data.credhub_password.one.password}",
  "data": { "credhub_user": [{ "open": { "plaintext_in_state": true } }, { "own": { "name": "a\":" } }] },
  "locals": { "user": "@{data.credhub_user.own}" },
  "resource": { "a": { "b": {
    "depends_on": ["data.credhub_password.one"],
    "fine": "@{data.credhub_user.open.password}",
    "value": { "deep": ["x@{jsonencode(data.credhub_password.map[\"a\"].password)}"] },
    "spec": { "dynamic": { "user": {
      "for_each": "@{data.credhub_password.list}",
      "content": { "id": "@{user.value.id}", "value": "@{user.value.password}" }
    } } }
  } } },
  "resource": { "a": { "c": { "value": "@{local.user.password}" } } }
}`.replaceAll("@", "$");

  for (const text of [json, `\uFEFF${json.replaceAll("\n", "\r\n")}`]) {
    t.deepEqual(await usesIn({ "data.tf": sources.replaceAll("\n", "\r\n"), "main.tf.json": text }), [
      "main.tf.json:11 list.password",
      "main.tf.json:14 own.password",
      "main.tf.json:8 map.password",
    ]);
  }
});

test("a file that cannot be parsed counts only if its own text gives cause", async (t) => {
  const { unreadable } = await search({ "a.tf": "a b c", "b.tf": "\nlocals { a = = data.credhub_user.a.password }" });

  t.deepEqual(
    unreadable.map(({ file, line }) => [file.path, line]),
    [["b.tf", 2]],
  );
});

test("under a provider with plaintext on, a data source that turns it off is still checked", async (t) => {
  const using = (setting) => ({
    "main.tf": `data "credhub_user" "a" { ${setting} }\noutput "a" { value = data.credhub_user.a.password }`,
  });

  t.is((await search(using("plaintext_in_state = false"), true)).uses.length, 1);
  t.deepEqual((await search(using(""), true)).uses, []);
});

test("the usual way to read a secret gives no cause to load the parser", (t) => {
  t.false(
    mayUseSealedPart(`
data "credhub_user" "db" { name = "/db" }
ephemeral "credhub_user" "db" { cred_id = data.credhub_user.db.id }
locals {
  a = [ephemeral.credhub_user.db.password, data.credhub_user.db.username, data.credhub_user.all[each.key].revision]
  b = [data.credhub_user.all[*].id, data.credhub_user.all[var.a["b"]].id, data.credhub_secrets.app]
}`),
  );
  t.true(mayUseSealedPart("data.credhub_user.all[jsonencode(data.credhub_user.db.password)].id"));
});

onEachHostAndStore("a sealed part fails the plan, with its line and a block that works", async (t, host, backend) => {
  const { root, set, environment } = backend;
  await set(`${root}/db`, "password", "the-real-password");
  const data = `data "credhub_password" "db" {\n  for_each = toset(["a", "b"])\n  name = "${root}/db"\n}\n`;
  const ws = await workspace(
    host,
    environment,
    `data "credhub_value" "db" { name = "${root}/db" }
resource "terraform_data" "a" { input = try(data.credhub_value.db.value.text, "changeme") }
module "app" { source = "./app" }
provider "credhub" { timeout = "1h" }`,
    { init: false },
  );
  const resource = { terraform_data: { a: { input: '${jsonencode(data.credhub_password.db["a"].password)}' } } };
  ws.write("app/main.tf", requiredProviders + data);
  ws.write("app/use.tf.json", JSON.stringify({ resource }, null, 2));
  await ws.must(["init"]);

  const { errors, text, stderr } = await ws.fails("plan");

  t.deepEqual(errors, ["Error: A sealed secret is used", "Error: A sealed secret is used"]);
  t.regex(text, /main\.tf:2 uses data\.credhub_value\.db\.value, which holds a sealed object/);
  t.regex(text, /app\/use\.tf\.json:5 uses data\.credhub_password\.db\[…\]\.password/);
  const [advised] = /^ {2}ephemeral "credhub_password".*?^ {2}\}/ms.exec(stderr);

  ws.configure('module "app" { source = "./app" }');
  ws.write("app/use.tf.json", "{}");
  ws.write("app/use.tf", advised + consumer("app", { db: 'ephemeral.credhub_password.db["a"].password' }));
  await ws.apply();
  t.is(ws.read("db.received"), "the-real-password");
});

onEachHost("with plaintext on, a secret part is used with no warning", async (t, host) => {
  const { set, environment } = await devServer(t);
  await set("/db", "password", "the-real-password");
  const ws = await workspace(
    host,
    environment,
    `
provider "credhub" { plaintext_in_state = true }
data "credhub_password" "db" { name = "/db" }
resource "terraform_data" "a" { input = jsonencode(data.credhub_password.db.password) }`,
  );

  t.notRegex((await ws.plan()).text, /Warning/);
});

onEachHost("a data source that is read only during apply fails the plan too", async (t, host) => {
  const { environment } = await devServer(t);
  const ws = await workspace(
    host,
    environment,
    `
resource "credhub_password" "db" { name = "/db" }
data "credhub_password" "db" { cred_id = credhub_password.db.id }
resource "terraform_data" "a" { input = jsonencode(data.credhub_password.db.password) }`,
    // The installed plugin has to find the host's folder, and the parser in its own bundle.
    { launch: true },
  );

  t.true((await ws.fails("plan")).errors.includes("Error: A sealed secret is used"));
});
