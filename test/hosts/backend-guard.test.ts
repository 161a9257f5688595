import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { toolsBin } from "../../scripts/paths.js";
import { checkRun, requireNewStateIsMeant } from "../../src/hosts/exec/backend-guard.js";
import { readHostCommand } from "../../src/hosts/host-command.js";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { temporaryFolder } from "../support/process.js";
import "../support/wasm.js";

const http = 'terraform {\n  backend "http" {}\n}\n';
const s3 = 'terraform {\n  backend "s3" {}\n}\n';
const httpJson = '{ "terraform": { "backend": { "http": { "//": "no address here" } } } }';
const asOnWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
const lookalikes = `${http}
/* terraform { cloud {} } */ # backend "s3" {}
locals {
  size = 1e3 /*
  backend "s3" {}
  */
  line = "terraform { backend \\"s3\\" {} }"
  page = <<-EOT
    ${s3}
  EOT
}
`;

const accepted = /^accepted$/;
const noHttpBackend = /has no http backend, or another one too/;
const ownSettings = /has settings of its own/;

function commandIn(files, { host = "terraform", subcommand = "init", env = {} } = {}) {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, ".terraform"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return readHostCommand([join(toolsBin, host), subcommand], cwd, env);
}

const messageFor = (files, { source = "app.tfstate", ...options } = {}) =>
  checkRun(commandIn(files, options), source).then(
    () => "accepted",
    ({ message }) => message,
  );

const cases = {
  "a backend in a heredoc, a comment or a string is only text": [{ "a.tf": lookalikes }, accepted],
  "a byte-order mark and CRLF change nothing": [{ "a.tf": asOnWindows(lookalikes) }, accepted],
  "JSON is read, also as Windows saves it": [{ "a.tf.json": asOnWindows(httpJson) }, accepted],
  "Latin-1 in a comment changes nothing": [{ "a.tf": Buffer.from(`# é\n${http}`, "latin1") }, accepted],
  "UTF-16 is named as the cause": [{ "a.tf": Buffer.from(asOnWindows(http), "utf16le") }, /a.tf" is not UTF-8/],
  "a comment in the block is no setting": [{ "a.tf": http.replace("{}", "{\nretry_max = 1 # address\n}") }, accepted],
  "a mistake in a file without a backend is left to the host": [{ "a.tf": http, "b.tf": "locals {" }, accepted],
  "an http backend in a heredoc does not count": [{ "a.tf": `locals {\na = <<EOT\n${http}EOT\n}\n` }, noHttpBackend],
  "an http backend in a hidden file does not count": [{ ".a.tf": http }, noHttpBackend],
  "an override with another backend is refused": [{ "a.tf": http, "override.tf": asOnWindows(s3) }, noHttpBackend],
  "a cloud block is refused": [{ "a.tf": http, "override.tf": "terraform {\ncloud {}\n}" }, noHttpBackend],
  "a JSON override is refused, also under a repeated key": [
    { "a.tf": http, "override.tf.json": '{ "terraform": [{ "backend": { "s3": {} } }], "terraform": {} }' },
    noHttpBackend,
  ],
  "an address in a second http block is refused": [
    { "a.tf": http, "override.tf": http.replace("{}", '{ address = "http://127.0.0.1:1" }') },
    ownSettings,
  ],
  "an address in JSON is refused": [{ "a.tf.json": httpJson.replace("//", "address") }, ownSettings],
  "Terraform does not read a .tofu file": [{ "a.tofu": http }, noHttpBackend],
  "OpenTofu reads a .tofu file in place of its .tf file": [{ "a.tofu": http, "a.tf": s3 }, accepted, "tofu"],
};

for (const [title, [files, expected, host]] of Object.entries(cases))
  test(title, async (t) => t.regex(await messageFor(files, { host }), expected));

test("backend settings in the hosts' argument variables count too", async (t) => {
  const given = (env) => messageFor({ "a.tf": http }, { env });

  t.regex(await given({ TF_CLI_ARGS_init: '-upgrade -backend-config="address=http://127.0.0.1:1"' }), ownSettings);
  t.regex(await given({ TF_CLI_ARGS: "-backend-config prod.hcl" }), ownSettings);
  t.regex(await given({ TF_CLI_ARGS_init: "-backend-config=retry_max=1" }), accepted);
});

test("a file that does not parse is named, and none of its text is shown", async (t) => {
  const hcl = await messageFor({ "a.tf": `${http}locals {\n  canary = "canary" canary canary\n}\n` });
  const json = await messageFor({ "a.tf.json": '{ "canary": canary }' });

  t.regex(hcl, /a.tf" cannot be read as HCL at or after line 5, .* Run "validate"/);
  t.regex(json, /a.tf.json" cannot be read as JSON, .* Run "validate"/);
  t.notRegex(hcl + json, /canary/);
});

const onWorkspaces = { "a.tf": `terraform {\n${loopbackPgBlock}\n}\n` };
const ofProd = /object of the workspace "prod".*--workspace/;

test("an object under the team's own workspace prefix is never silently the default workspace", async (t) => {
  const source = "s3://b/envs/prod/app.tfstate?workspace_key_prefix=envs";
  const given = (options) => messageFor(onWorkspaces, { source, subcommand: "apply", ...options });

  t.regex(await given({}), ofProd);
  t.regex(await given({ env: { TF_WORKSPACE: "default" } }), accepted);
  t.regex(await given({ subcommand: "workspace" }), accepted);
  t.regex(await given({ source: source.replace("prod/", "") }), accepted);

  const namedTwice = commandIn(onWorkspaces, { env: { TF_WORKSPACE: "prod" } });
  const run = await checkRun(namedTwice, source);
  t.throws(() => requireNewStateIsMeant(namedTwice, source, run), { message: ofProd });
});

test("an address that would miss the workspaces of the folder's s3 backend, or is one of them, is refused", async (t) => {
  const backend = { type: "s3", config: { bucket: "b", key: "app.tfstate", workspace_key_prefix: "envs" } };
  const files = { ...onWorkspaces, ".terraform/terraform.tfstate": JSON.stringify({ backend }) };

  t.regex(await messageFor(files, { source: "s3://b/app.tfstate" }), /keeps its workspaces under "envs"/);
  t.regex(await messageFor(files, { source: "s3://b/envs/prod/app.tfstate" }), ofProd);
  t.regex(await messageFor(files, { source: "s3://b/app.tfstate?workspace_key_prefix=envs" }), accepted);
});

test("a block that would get the wrong workspace, lock or database is refused with the fix", async (t) => {
  const given = (block, env = {}) => messageFor({ "a.tf": `terraform {\n${block}\n}` }, { source: "s3://b/k", env });

  t.regex(
    await given('backend "http" {}', { TF_WORKSPACE: "prod" }),
    /would be "default", and not "prod".*pg_credhub_tf/,
  );
  t.regex(await given('backend "s3" { dynamodb_table = "locks" }'), /set use_lockfile = true, remove dynamodb_table/);
  t.regex(await given('backend "pg" { conn_str = "postgres:///db" }'), /pg backend is set up for a database/);
  t.regex(await given(loopbackPgBlock, { PGSERVICE: "x" }), /PGSERVICE is set, which crashes/);
});
