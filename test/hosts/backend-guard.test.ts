import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { cli, temporaryFolder } from "../support/process.js";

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

// No key is named, so a configuration that passes the guard is stopped by the next check, before any host runs.
const accepted = /Name the state key/;
const noHttpBackend = /has no http backend, or another one too/;
const ownSettings = /has settings of its own/;

async function messageFor(files, host = "terraform", env = {}) {
  const cwd = temporaryFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return (await cli(["exec", "--state", "app.tfstate", "--", host, "init"], { cwd, env })).stderr;
}

const cases = {
  "a backend in a heredoc, a comment or a string is only text": [{ "a.tf": lookalikes }, accepted],
  "a byte-order mark and CRLF change nothing": [{ "a.tf": asOnWindows(lookalikes) }, accepted],
  "JSON is read, also as Windows saves it": [{ "a.tf.json": asOnWindows(httpJson) }, accepted],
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
  test(title, async (t) => t.regex(await messageFor(files, host), expected));

test("backend settings in the hosts' argument variables count too", async (t) => {
  const given = (env) => messageFor({ "a.tf": http }, "terraform", env);

  t.regex(await given({ TF_CLI_ARGS_init: '-upgrade -backend-config="address=http://127.0.0.1:1"' }), ownSettings);
  t.regex(await given({ TF_CLI_ARGS: "-backend-config prod.hcl" }), ownSettings);
  t.regex(await given({ TF_CLI_ARGS_init: "-backend-config=retry_max=1" }), accepted);
});

test("a file that does not parse is named, and none of its text is shown", async (t) => {
  const hcl = await messageFor({ "a.tf": `${http}locals {\n  canary = "canary" canary canary\n}\n` });
  const json = await messageFor({ "a.tf.json": '{ "canary": canary }' });

  t.regex(hcl, /"a.tf" cannot be read as HCL at or after line 5, .* Run "validate"/);
  t.regex(json, /"a.tf.json" cannot be read as JSON, .* Run "validate"/);
  t.notRegex(hcl + json, /canary/);
});

async function messageOnWorkspaces(options, subcommand, env = {}) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "a.tf"), `terraform {\n${loopbackPgBlock}\n}\n`);
  return (await cli(["exec", "--state", ...options, "--", "terraform", subcommand], { cwd, env })).stderr;
}

test("an object under the team's own workspace prefix is never silently the default workspace", async (t) => {
  const source = "s3://b/envs/prod/app.tfstate?workspace_key_prefix=envs";

  t.regex(await messageOnWorkspaces([source], "apply"), /object of the workspace "prod".*--workspace/);
  t.regex(await messageOnWorkspaces([source, "--workspace", "default"], "apply"), accepted);
  t.regex(await messageOnWorkspaces([source], "workspace"), accepted);
  t.regex(await messageOnWorkspaces([source.replace("prod/", "")], "apply"), accepted);
});

test("a PG variable that would crash the host is named, also for a state in S3", async (t) => {
  t.regex(await messageOnWorkspaces(["s3://b/k"], "init", { PGSERVICE: "x" }), /PGSERVICE is set, which crashes/);
});
