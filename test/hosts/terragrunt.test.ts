import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cliPath, toolsBin } from "../../scripts/paths.js";
import { encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { cli, run, succeeded, temporaryFolder } from "../support/process.js";
import { stateServer } from "../support/state-server.js";

/** Unit a depends on unit b. Both keep their state on an HTTP backend. */
async function units(t, key, encryptionOf = async (_unit) => "") {
  const server = await stateServer(t);
  const ws = await encryptedWorkspace(key, "", {
    ...server.credentials,
    TF_CLI_ARGS: "",
    TG_NON_INTERACTIVE: "true",
    TG_NO_COLOR: "true",
  });
  const remoteState = async (unit) => `remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "${server.url}/${unit}" }
${await encryptionOf(unit)}
}\n`;
  ws.write("b/terragrunt.hcl", await remoteState("b"));
  ws.write("b/main.tf", 'variable "leak" { default = "" }\noutput "word" { value = "from-b${var.leak}" }');
  ws.write(
    "a/terragrunt.hcl",
    `${await remoteState("a")}dependency "b" { config_path = "../b" }\ninputs = { word = dependency.b.outputs.word }`,
  );
  ws.write("a/main.tf", 'variable "word" {}\noutput "heard" { value = var.word }');

  async function coldPlan(terragrunt) {
    await succeeded(terragrunt("b", ["apply", "-auto-approve"]));
    rmSync(ws.path("b/.terragrunt-cache"), { recursive: true });
    t.regex((await succeeded(terragrunt("a", ["plan", "-no-color"]))).text, /heard = "from-b"/);
    t.regex(String(server.states.get("/b")), /"encrypted_data"/);
    t.notRegex(String(server.states.get("/b")), /from-b/);
  }
  const inUnit = (unit, env = {}) => ({ cwd: ws.path(unit), env: { ...ws.env, ...env } });
  const keyOf = async (unit) =>
    JSON.parse(
      (await succeeded(cli(["state", "inspect", "--json", "-"], { input: server.states.get(`/${unit}`) }))).stdout,
    ).key;
  return { ws, server, coldPlan, inUnit, keyOf };
}

async function keyPerUnit(key) {
  for (const unit of ["a", "b"])
    await succeeded(cli(["key", "init", "--name", `${key.root}/${unit}`], { env: key.environment }));
}

test("exec gives a cold dependency's real outputs, even where terraform_binary names Terraform", async (t) => {
  const key = await keyKinds.transit(t);
  const { ws, coldPlan, inUnit } = await units(t, key);
  ws.write("b/terragrunt.hcl", `${ws.read("b/terragrunt.hcl")}terraform_binary = "${join(toolsBin, "terraform")}"\n`);
  await coldPlan((unit, args) => cli(["exec", ...key.flags, "--", "terragrunt", ...args], inUnit(unit)));
});

test("remote_state.encryption gives a cold dependency's real outputs, with a key per unit", async (t) => {
  const key = await keyKinds.vault(t);
  await keyPerUnit(key);
  const snippet = async (unit) =>
    (
      await succeeded(
        cli(["encryption-config", "--format", "terragrunt", "--program", cliPath, "--name", `${key.root}/${unit}`]),
      )
    ).stdout;
  const { coldPlan, inUnit, keyOf } = await units(t, key, snippet);

  await coldPlan((unit, args) => run("terragrunt", args, inUnit(unit)));

  t.is(await keyOf("b"), `${key.root}/b`);
});

test("terragrunt-auth gives a cold dependency's real outputs, with a key and variables per unit", async (t) => {
  const key = await keyKinds.vault(t);
  await keyPerUnit(key);
  const document = { hosts: ["a", "${b}", "%{c}\b\\b"], port: 5432 };
  await key.set(`${key.root}/doc`, "json", document);
  const { ws, server, coldPlan, inUnit, keyOf } = await units(t, key);
  const variables = { typed: `${key.root}/doc`, untyped: `${key.root}/doc`, leak: `${key.root}/doc#port` };
  ws.write("units.json", JSON.stringify({ "./a/": { variables } }));
  ws.write(
    "a/more.tf",
    'variable "typed" { type = any }\nvariable "untyped" {}\noutput "both" { value = [var.typed, jsondecode(var.untyped)] }',
  );
  const TG_AUTH_PROVIDER_CMD = `${cliPath} terragrunt-auth --units ${ws.path("units.json")} --name ${key.root}/{unit}`;
  const terragrunt = (unit, args) => run("terragrunt", args, inUnit(unit, { TG_AUTH_PROVIDER_CMD }));

  await coldPlan(terragrunt);
  await succeeded(terragrunt("a", ["apply", "-auto-approve"]));

  t.deepEqual([await keyOf("a"), await keyOf("b")], [`${key.root}/a`, `${key.root}/b`]);
  const outputs = await succeeded(
    cli(["state", "outputs", "--name", `${key.root}/a`, "-"], { env: key.environment, input: server.states.get("/a") }),
  );
  t.deepEqual(JSON.parse(outputs.stdout).both.value, [document, document]);
});

test("terragrunt-auth stops a Terraform that terraform_binary names, unless the unit is in plaintext", async (t) => {
  const key = await keyKinds.credhub(t);
  const { ws, server, inUnit } = await units(t, key);
  ws.write("b/terragrunt.hcl", `${ws.read("b/terragrunt.hcl")}terraform_binary = "terraform"\n`);
  const TG_AUTH_PROVIDER_CMD = `${cliPath} terragrunt-auth ${key.flags.join(" ")} --units ${ws.path("units.json")}`;
  const applyWith = (settings) => {
    ws.write("units.json", JSON.stringify({ b: settings }));
    return run("terragrunt", ["apply", "-auto-approve"], inUnit("b", { TG_AUTH_PROVIDER_CMD }));
  };

  t.regex((await applyWith({})).text, /not defined: -consolidate-warnings/);
  t.false(server.states.has("/b"));
  await succeeded(applyWith({ plaintext: true }));
  t.regex(String(server.states.get("/b")), /from-b/);
});

test("terragrunt-auth returns every variable that it manages, cleared where unused", async (t) => {
  const key = await keyKinds.credhub(t);
  await key.set("/aws", "json", { AWS_ACCESS_KEY_ID: "made-up-id", secret_access_key: "made-up-secret" });
  await key.set("/role", "value", "arn:aws:iam::123456789012:role/deploy\n");
  await key.set("/token", "value", "made-up-token");
  const ws = await encryptedWorkspace(key);
  const settings = {
    a: { env: { API_TOKEN: "/token" }, aws_credentials: "/aws" },
    b: { plaintext: true },
    c: { aws_role: "/role" },
    d: { aws_credentials: "/token" },
  };
  ws.write("units.json", `\uFEFF${JSON.stringify(settings)}\r\n`);
  const ask = (unit) => {
    ws.write(`${unit}/terragrunt.hcl`, "");
    return cli(["terragrunt-auth", ...key.flags, "--units", ws.path("units.json")], {
      cwd: ws.path(unit),
      env: ws.env,
    });
  };
  const [a, b, c] = await Promise.all(
    ["a", "b", "c"].map(async (unit) => JSON.parse((await succeeded(ask(unit))).stdout)),
  );

  t.like(a, {
    envs: { API_TOKEN: "made-up-token" },
    awsCredentials: { ACCESS_KEY_ID: "made-up-id", SECRET_ACCESS_KEY: "made-up-secret" },
  });
  t.deepEqual(b, { envs: Object.fromEntries(Object.keys(a.envs).map((name) => [name, ""])) });
  t.true("AWS_ACCESS_KEY_ID" in b.envs);
  t.is(c.awsRole.roleARN, "arn:aws:iam::123456789012:role/deploy");
  t.like(await ask("d"), { status: 1, stdout: "" });
  t.false(a.envs.TF_ENCRYPTION.includes(key.environment.CREDHUB_SECRET));
});

test("{unit} stands for the unit in the keys that only decrypt too", async (t) => {
  const keys = ["--name", "/new/{unit}", "--read-name", "/old/{unit}", "--read-transit", "transit/{unit}"];
  const { stdout } = await succeeded(cli(["terragrunt-auth", ...keys], { cwd: temporaryFolder() }));

  t.regex(JSON.parse(stdout).envs.TF_ENCRYPTION, /"\/new\/(t-\w+)", .*"\/old\/\1", .*"transit\/\1"/);
});

test("a unit's settings that are misspelt, or could mean two things, are refused", async (t) => {
  const cwd = temporaryFolder();
  const units = join(cwd, "units.json");
  async function refusal(settings, file = units) {
    writeFileSync(units, JSON.stringify(settings));
    return (await cli(["terragrunt-auth", "--units", file], { cwd })).stderr;
  }

  t.regex(await refusal({ a: { nmae: "/k" } }), /is wrong at "a.nmae"/);
  t.regex(await refusal({}), /either --name or --transit/);
  t.regex(await refusal({ a: { name: "/k" }, "./a/": { plaintext: true } }), /has the unit "a" twice/);
  t.regex(await refusal({ ".": { name: "/k", aws_credentials: "/c", aws_role: "/r" } }), /would not assume the role/);
  t.regex(await refusal({}, "../units.json"), /need absolute paths/);
});

test("units in plaintext are encrypted one by one, a dependency first, from a cold cache", async (t) => {
  const key = await keyKinds.vault(t);
  const { ws, inUnit, keyOf } = await units(t, key);
  for (const unit of ["b", "a"]) await succeeded(run("terragrunt", ["apply", "-auto-approve"], inUnit(unit)));
  const TG_AUTH_PROVIDER_CMD = `${cliPath} terragrunt-auth ${key.flags.join(" ")} --from-plaintext`;
  const rekey = ["exec", "--in-download-dir", "--", cliPath, "state", "rekey", ...key.flags, "--from-plaintext"];

  for (const unit of ["b", "a"]) {
    rmSync(ws.path(`${unit}/.terragrunt-cache`), { recursive: true });
    await succeeded(run("terragrunt", rekey, inUnit(unit, { TG_AUTH_PROVIDER_CMD })));
    t.is(await keyOf(unit), key.keyName);
  }
});
