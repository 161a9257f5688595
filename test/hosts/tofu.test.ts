import { chmodSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cliPath, toolsBin } from "../../scripts/paths.js";
import { refusingPort } from "../http/harness.js";
import { apply, canaryConfiguration, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { cli, start, succeeded } from "../support/process.js";
import { stateServer } from "../support/state-server.js";
import { requiredProviders } from "../support/workspace.js";

const http = 'terraform {\n backend "http" {}\n}';
const noChanges = ["plan", "-detailed-exitcode"];
const isEncrypted = (text) => String(text).includes('"encrypted_data"') && !String(text).includes("canary");

test("state and plan are encrypted, and both open after two rotations", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.transit(t));
  await ws.exec(apply);
  ws.configure(canaryConfiguration("canary-two"));
  await ws.exec(["plan", "-out=saved.plan"]);
  t.true(isEncrypted(ws.read("terraform.tfstate")));
  t.true(isEncrypted(ws.read("saved.plan")));

  await ws.ours("key rotate");
  await ws.ours("key rotate");

  t.is((await ws.exec(["output", "-raw", "secret"])).stdout, "canary-in-state");
  await ws.exec(["apply", "saved.plan"]);
  const { files } = await ws.json("key status", ["terraform.tfstate", "saved.plan"]);
  t.deepEqual(
    files.map(({ kind, status }) => `${kind} ${status}`),
    ["state current", "plan behind"],
  );
  const [ours, tofus] = [await ws.ours("state outputs", ["terraform.tfstate"]), await ws.exec(["output", "-json"])];
  t.deepEqual(JSON.parse(ours.stdout), JSON.parse(tofus.stdout));
  t.regex(ours.stdout, /9007199254740993/);
});

test("after state rekey the old version can be destroyed", async (t) => {
  const [key, server] = [await keyKinds.vault(t), await stateServer(t)];
  const ws = await encryptedWorkspace(key, canaryConfiguration() + http, server.environment);
  await ws.exec(["init"]);
  await ws.exec(apply);
  await ws.exec(["plan", "-out=old.plan"]);
  const { version } = await ws.json("key rotate");

  const result = await ws.json("state rekey");
  await key.vault.api("POST", `secret/destroy/${key.folder}/state-key`, { versions: [1] });

  t.is(result.version, version);
  t.like(
    result.leftovers.find(({ file }) => file === "old.plan"),
    { status: "behind" },
  );
  t.regex((await ws.tryOurs("key status", ["old.plan"])).stdout, /old.plan +- +unreadable/);
  await ws.exec(noChanges);
  t.regex(
    (await ws.tryExec(["show", "old.plan"])).text,
    /version "\S+@1@\S+" was destroyed, and no new version can open/,
  );
});

for (const backend of ["local", "http"]) {
  test(`${backend}: plaintext to encrypted and back changes no resource`, async (t) => {
    const [key, server] = [await keyKinds.credhub(t), await stateServer(t)];
    const ws = await encryptedWorkspace(
      key,
      canaryConfiguration() + (backend === "http" ? http : ""),
      server.environment,
    );
    const stored = () => String(backend === "http" ? server.states.get("/app") : ws.read("terraform.tfstate"));
    await ws.must(["init"]);
    await ws.apply();
    ws.write("terraform.tfstate.1.backup", stored());
    ws.write("terraform.tfstate.d/prod/terraform.tfstate", stored());
    t.is((await ws.tryExec(noChanges)).status, 1);

    const { stdout } = await ws.ours("state rekey", ["--from-plaintext"]);
    t.true(isEncrypted(stored()));
    t.true(isEncrypted(ws.read("terraform.tfstate.1.backup")));
    // Beside an http backend, the file is no workspace of this folder.
    t.is(isEncrypted(ws.read("terraform.tfstate.d/prod/terraform.tfstate")), backend === "local");
    t.is(/prod.terraform.tfstate \(plaintext\).* do not delete it/.test(stdout), backend === "http");
    await ws.exec(noChanges);

    await ws.ours("state rekey", ["--to-plaintext"]);
    t.regex(stored(), /canary-in-state/);
    await ws.must(noChanges);
  });
}

test("a rekey covers every local workspace, and key status descends into their folder", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.credhub(t));
  await ws.must(["workspace", "new", "prod"]);
  await ws.apply();
  await ws.apply("-replace=terraform_data.it");
  await ws.must(["workspace", "select", "default"]);
  const prod = "terraform.tfstate.d/prod/terraform.tfstate";
  const statuses = async () =>
    (await ws.json("key status", ["terraform.tfstate.d"])).files.map(({ file, status }) => [file, status]);
  const both = (status) => [prod, `${prod}.backup`].map((file) => [file, status]);
  t.deepEqual(await statuses(), both("plaintext"));

  t.deepEqual((await ws.json("state rekey", ["--from-plaintext"])).states, [prod]);
  t.deepEqual(await statuses(), both("current"));

  chmodSync(ws.path(prod), 0o660);
  const { version } = await ws.json("key rotate");
  await ws.ours("state rekey", ["terraform.tfstate.d"]);
  t.like(await ws.json("state inspect", [prod]), { version });
  t.is(statSync(ws.path(prod)).mode & 0o777, 0o660);
});

test("state moves from pbkdf2, and from one key to another", async (t) => {
  const key = await keyKinds.credhub(t);
  const provider = 'key_provider "pbkdf2" "old" { passphrase = "made-up passphrase for a test" }';
  const block = (more) => `terraform {\n encryption {\n${provider}\n${more}\n}\n}`;
  const ws = await encryptedWorkspace(key);
  ws.write(
    "encryption.tf",
    block('method "aes_gcm" "old" { keys = key_provider.pbkdf2.old }\nstate { method = method.aes_gcm.old }'),
  );
  await ws.apply();
  t.regex(
    (await ws.tryOurs("state decrypt", ["terraform.tfstate"])).stderr,
    /another key provider \("key_provider.pbkdf2.old"\)/,
  );

  ws.write("encryption.tf", block(""));
  await ws.exec(apply, ["--from-pbkdf2", "old"]);
  ws.write("encryption.tf", "");
  await ws.exec(noChanges);

  const other = (...args) => cli([...args, "--name", "/other"], { cwd: ws.folder, env: ws.env });
  await succeeded(other("key", "init"));
  t.regex((await other("state", "rekey")).text, /allow that key with --read-name/);
  await succeeded(other("state", "rekey", "--read-name", key.keyName));
  t.like(await ws.json("state inspect", ["terraform.tfstate"]), {
    key: "/other",
    aliases: ["credhub-tf"],
    encrypted: true,
  });
});

test("generated HCL and JSON open the same state, and remote-state sources", async (t) => {
  const key = await keyKinds.credhub(t);
  const [writer, plain] = [await encryptedWorkspace(key), await encryptedWorkspace(key, canaryConfiguration("plain"))];
  const program = writer.path("it's ${here}");
  symlinkSync(cliPath, program);
  writer.write("encryption.tf", (await writer.ours("encryption-config", ["--program", program])).stdout);
  await writer.must(["fmt", "-check", "encryption.tf"]);
  await writer.apply();
  await plain.apply();
  const source = (name, { folder }) =>
    `data "terraform_remote_state" "${name}" {\n backend = "local"\n config = { path = "${folder}/terraform.tfstate" }\n}\n`;
  const both =
    'output "both" {\n value = [data.terraform_remote_state.a.outputs.secret, data.terraform_remote_state.b.outputs.secret]\n sensitive = true\n}';
  const reader = await encryptedWorkspace(key, source("a", writer) + source("b", plain) + both);
  const options = ["--json", "--program", program, "--remote-state", "--plaintext-remote-state", "b"];

  await reader.must(apply, { TF_ENCRYPTION: (await reader.ours("encryption-config", options)).stdout });

  t.true(isEncrypted(writer.read("terraform.tfstate")));
  t.deepEqual((await reader.json("state outputs", ["terraform.tfstate"])).both.value, ["canary-in-state", "plain"]);
});

test("an encrypted errored.tfstate stops the next apply, and goes back with state push", async (t) => {
  const [key, server] = [await keyKinds.credhub(t), await stateServer(t)];
  const ws = await encryptedWorkspace(key, canaryConfiguration() + http, server.environment);
  await ws.exec(["init"]);
  server.fault = ({ method }) => method === "POST" && 403;
  t.is((await ws.tryExec(apply)).status, 1);
  t.true(isEncrypted(ws.read("errored.tfstate")));
  server.fault = () => undefined;

  const errored = ws.read("errored.tfstate");
  t.regex((await ws.tryExec(apply)).stderr, /"errored.tfstate" holds a state that a run could not save/);

  await ws.ours("exec", ["--", "sh", "-c", "tofu state push errored.tfstate"]);

  t.false(ws.has("errored.tfstate"));
  await ws.exec(noChanges);
  ws.write("errored.tfstate", errored);
  const { stdout } = await ws.ours("state decrypt", ["errored.tfstate"]);
  await ws.ours("exec", ["--", "tofu", "state", "push", "-force", "-"], { input: stdout });
  t.false(ws.has("errored.tfstate"));
});

test("state and provider use separate identities, and new credentials need no init", async (t) => {
  const [key, server] = [await keyKinds.credhub(t), await stateServer(t)];
  await key.set("/app/db", "value", "x");
  const reader = (id, path) => key.as(id, [{ path, operations: ["read"] }]);
  const forState = ({ CREDHUB_CLIENT, CREDHUB_SECRET }) => ({
    STATE_CREDHUB_CLIENT: CREDHUB_CLIENT,
    STATE_CREDHUB_SECRET: CREDHUB_SECRET,
  });
  const [app, state] = [reader("app", "/app/*"), reader("state", key.keyName)];
  const hcl = `${requiredProviders}${http}\ndata "credhub_value" "db" { name = "/app/db" }`;
  const ws = await encryptedWorkspace({ ...key, environment: app }, hcl, { ...server.environment, ...forState(state) });
  await ws.exec(["init"]);
  await ws.exec(apply);

  await ws.exec(noChanges, [], forState(reader("state-2", key.keyName)));
  t.regex((await ws.tryExec(noChanges, [], forState(app))).text, /Cannot get the current state key.* may not read it/);
  t.regex(
    (await ws.tryExec(noChanges, [], state)).text,
    /"\/app\/db" does not exist, or this identity may not read it/,
  );
  t.regex(
    (await ws.tryExec(noChanges, [], { ...key.environment, STATE_CREDHUB_SECRET: "" })).text,
    /Set STATE_CREDHUB_SECRET/,
  );
});

test("a failure names its step and cause, changes no state and makes no key", async (t) => {
  const key = await keyKinds.vault(t);
  const ws = await encryptedWorkspace(key);
  await ws.exec(apply);
  ws.configure(canaryConfiguration("changed"));
  const good = ws.read("terraform.tfstate");
  const edited = (change) => {
    const envelope = JSON.parse(good);
    const { external_data } = JSON.parse(atob(envelope.meta["credhub-tf"]));
    return JSON.stringify({
      ...envelope,
      meta: { "credhub-tf": btoa(JSON.stringify({ external_data: { ...external_data, ...change } })) },
    });
  };
  async function refused(message, { state = good, env = {} } = {}) {
    ws.write("terraform.tfstate", state);
    const { status, text } = await ws.tryExec(apply, [], env);
    t.is(status, 1);
    t.regex(text, message);
    t.is(ws.read("terraform.tfstate"), state);
  }

  await refused(/Cannot get the current state key. Cannot connect to Vault/, {
    env: { VAULT_ADDR: `http://127.0.0.1:${await refusingPort(t)}` },
  });
  await refused(/Cannot get the key that the file was encrypted with.* edited/, {
    state: edited({ salt: "A".repeat(43) }),
  });
  await refused(/invalid data format for decryption: unexpected end of JSON input/, { state: good.slice(0, -200) });
  t.regex(
    (await ws.tryOurs("state inspect", ["terraform.tfstate"])).stderr,
    /"terraform.tfstate": The encrypted file is truncated/,
  );
  await key.vault.api("DELETE", `secret/metadata/${key.folder}/state-key`);
  await refused(/Cannot get the .*key.* does not exist/);
  t.is(await key.versionCount(key.keyName), 0);
});

test("exec refuses Terraform, however it is reached", async (t) => {
  const ws = await encryptedWorkspace(await keyKinds.credhub(t));
  symlinkSync(join(toolsBin, "terraform"), ws.path("tofu"));
  const commands = [
    ["terraform", ...apply],
    ["./tofu", ...apply],
    ["sh", "-c", "terraform apply -auto-approve"],
    ["terragrunt", `--tf-path=${join(toolsBin, "terraform")}`, ...apply],
  ];

  for (const command of commands) {
    const { status, stderr } = await ws.tryOurs("exec", ["--", ...command]);
    t.is(status, 1);
    t.regex(stderr, /Terraform ignores TF_ENCRYPTION/);
  }
  const env = { TG_TF_PATH: join(toolsBin, "terraform") };
  t.regex(
    (await ws.tryOurs("exec", ["--", "sh", "-c", "terragrunt apply"], { env })).stderr,
    /Terraform ignores TF_ENCRYPTION/,
  );
  const byPath = await ws.tryOurs("exec", ["--", "sh", "-c", `${env.TG_TF_PATH} apply -auto-approve`]);
  t.regex(byPath.text, /not defined: -consolidate-warnings/);
  t.false(ws.has("terraform.tfstate"));
  t.regex((await ws.tryExec(apply, [], { TF_ENCRYPTION: "state {}" })).stderr, /TF_ENCRYPTION is set already/);
});

test("exec passes on a signal exactly once, and the exit status", async (t) => {
  const script =
    'let n = 0; for (const s of ["SIGINT", "SIGTERM"]) process.on(s, () => { n++; setTimeout(() => process.exit(40 + n), 500) }); setInterval(() => {}, 1e6); console.log("ready")';
  for (const [signal, sign] of [
    ["SIGINT", -1],
    ["SIGINT", 1],
    ["SIGTERM", 1],
  ]) {
    const { child, printed, finished } = start(
      process.execPath,
      [cliPath, "exec", "--name", "/k", "--", "node", "-e", script],
      { detached: true },
    );
    await printed(/ready/);
    process.kill(sign * child.pid, signal);
    t.is((await finished).status, 41);
  }
  t.is((await cli(["exec", "--name", "/k", "--", "sh", "-c", "kill -9 $$"])).status, 137);
});
