import { writeFileSync } from "node:fs";
import test from "ava";
import { inWorkspace } from "../../src/state/addresses/workspaces.js";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { lockWithId, whileLocked } from "../../src/state/locations/location.js";
import { openWorkspaceLocation } from "../../src/state/locations/open-location.js";
import { apply, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { holdsSecret } from "../support/leaks.js";
import { otherState } from "../support/other-state.js";
import { run, succeeded } from "../support/process.js";
import { s3Error, s3Proxy } from "../support/s3.js";
import { onEachTeamBackend, stopServers, teamBackends, writeCutter } from "../support/team-backends.js";
import { requiredProviders } from "../support/workspace.js";

test.after.always(stopServers);

const canary = "canary-in-the-team-state";
const httpBlock = 'backend "http" {}';

// With hold=NAME, an apply keeps its lock from the moment NAME.started appears until NAME.finish does.
const configuration = `
variable "run" { default = "1" }
variable "hold" { default = "" }
resource "terraform_data" "it" { input = "${canary} \${terraform.workspace} \${var.run}" }
resource "terraform_data" "hold" {
  for_each = toset(compact([var.hold]))
  provisioner "local-exec" { command = "touch \${each.key}.started; until [ -e \${each.key}.finish ]; do sleep 0.1; done" }
}
output "it" { value = terraform_data.it.output }
`;

async function folder(t, backend, block, key = undefined) {
  const ws = await encryptedWorkspace(
    key ?? (await keyKinds.vault(t)),
    configuration,
    backend.environment,
    "terraform",
  );
  const useBackend = (text) => ws.write("backend.tf", `terraform {\n${text}\n}\n`);
  useBackend(block);
  const state = ["--state", backend.source];
  const startWrapped = (args) => ws.startOurs("exec", [...state, "--", "terraform", ...args]);
  return {
    ...ws,
    useBackend,
    startWrapped,
    wrapped: (args, more = [], env = {}) => ws.tryExec(args, [...state, ...more], env),
    /** OpenTofu runs with our key provider, and with whichever backend the folder has. */
    tofu: (args) => ws.tryOurs("exec", ["--", "tofu", ...args]),
    async holding(name, start) {
      const running = start([...apply, `-var=hold=${name}`]);
      const finish = () => {
        ws.write(`${name}.finish`, "");
        return running.finished;
      };
      t.teardown(finish);
      await running.reached(() => ws.has(`${name}.started`));
      return () => succeeded(finish());
    },
  };
}

onEachTeamBackend("two workspaces are taken over, applied, opened by OpenTofu and given back", async (t, backend) => {
  const key = await keyKinds.vault(t);
  const ws = await folder(t, backend, backend.block, key);
  for (const args of [["init"], apply, ["workspace", "new", "prod"]]) await ws.must(args);
  const finishNative = await ws.holding("native", ws.start);
  const early = await ws.tryOurs("state rekey", ["--from-plaintext", "--workspace", "prod", backend.source]);
  t.regex(early.stderr, /The state is locked by/);
  await finishNative();
  const both = () => Promise.all(["default", "prod"].map((name) => backend.stored(name)));
  const lineages = async () => (await both()).map((text) => JSON.parse(text).lineage);
  const leaks = async () => (await both()).map((text) => holdsSecret(text, canary));
  const before = await lineages();
  t.deepEqual(await leaks(), [true, true]);

  ws.useBackend(loopbackPgBlock);
  const { stderr } = await succeeded(ws.wrapped(["init", "-reconfigure"], ["--from-plaintext"]));
  t.regex(stderr, /Other workspaces were left as they are: "default"/);
  t.deepEqual(await leaks(), [true, false]);
  await succeeded(ws.wrapped([...apply, "-var=run=2"], ["--from-plaintext", "--workspace", "default"]));
  await succeeded(ws.wrapped(["plan", "-var=run=2", "-out=saved"], [], { TF_WORKSPACE: "prod" }));
  await succeeded(ws.wrapped(["apply", "saved"]));
  t.deepEqual(await leaks(), [false, false]);
  t.deepEqual(await lineages(), before);
  t.notRegex(ws.read(".terraform/terraform.tfstate"), /postgres:/);
  t.is((await ws.json("state outputs", ["--workspace", "prod", backend.source])).it.value, `${canary} prod 2`);

  await ws.ours("key rotate");
  const statuses = async () => (await ws.json("key status", [backend.everything])).files.map(({ status }) => status);
  t.deepEqual(await statuses(), ["behind", "behind"]);
  await ws.ours("state rekey", [backend.everything]);
  t.deepEqual(await statuses(), ["current", "current"]);
  await key.set(`${key.root}/canary`, "password", canary);
  const scan = await ws.tryOurs("scan", ["--json", "--path", `${key.root}/canary`, backend.everything]);
  t.deepEqual([scan.status, new Set(JSON.parse(scan.stdout).findings.map(({ file }) => file)).size], [2, 2]);
  t.is((await ws.json("pins", [backend.everything])).states.length, 2);

  const other = await folder(t, backend, backend.block, key);
  await succeeded(other.tofu(["init"]));
  t.regex((await succeeded(other.tofu([...apply, "-var=run=3"]))).stdout, /default 2" -> .*default 3"/);
  t.deepEqual(await leaks(), [false, false]);

  await ws.ours("state rekey", ["--to-plaintext", backend.everything]);
  ws.useBackend(backend.block);
  await ws.must(["init", "-reconfigure"]);
  t.false((await ws.plan(["-var=run=2"])).hasChanges);
  t.false((await ws.plan(["-var=run=3"], { TF_WORKSPACE: "default" })).hasChanges);
  t.deepEqual(await lineages(), before);
});

onEachTeamBackend("of two applies at once one is refused, whichever tool runs each", async (t, backend) => {
  const key = await keyKinds.vault(t);
  const blocks = [httpBlock, backend.block, backend.block];
  const [ours, native, plain] = await Promise.all(blocks.map((block) => folder(t, backend, block, key)));
  await Promise.all([ours.wrapped(["init"]), native.tofu(["init"])].map(succeeded));
  // Of two hosts that create the pg backend's schema at the same moment, one fails.
  await plain.must(["init"]);
  const isRefused = async (running) => t.regex((await running).text, /Error acquiring the state lock/);

  // There is no state yet, for which PostgreSQL has other locks.
  const finishOurs = await ours.holding("a", ours.startWrapped);
  await Promise.all([ours.wrapped(apply), plain.attempt(apply), native.tofu(apply)].map(isRefused));
  await finishOurs();

  const finishTofu = await native.holding("b", (args) => native.startOurs("exec", ["--", "tofu", ...args]));
  await isRefused(ours.wrapped(apply));
  await finishTofu();

  const finishAgain = await ours.holding("c", ours.startWrapped);
  await isRefused(native.tofu(apply));
  await finishAgain();
});

onEachTeamBackend(
  "a kill during the final write leaves the old state, and the new one can be pushed",
  async (t, backend, name) => {
    const proxy = await writeCutter(t, backend);
    const ws = await folder(t, { ...backend, environment: proxy.environment }, loopbackPgBlock);
    for (const args of [["init"], apply]) await succeeded(ws.wrapped(args));
    const before = await backend.stored();

    proxy.fault = { after: 1500, act: () => running.child.kill("SIGKILL") };
    const running = ws.startWrapped([...apply, `-var=run=${"2".repeat(2000)}`]);
    await running.finished;

    t.is(proxy.strikes, 1);
    t.is(await backend.stored(), before);
    const push = ["state", "push", "-lock-timeout=1m", "errored.tfstate"];
    if (name === "s3") {
      const [, id] = /locked by .* \(apply, .*"terraform force-unlock (\S+)"/.exec((await ws.wrapped(["plan"])).text);
      await succeeded(ws.wrapped(["force-unlock", "-force", id]));
    }
    await succeeded(ws.wrapped(push));
    t.true(JSON.parse(await backend.stored()).serial > JSON.parse(before).serial);
  },
);

test("a takeover of a prefix goes on after a locked state, and an interrupt leaves no lock", async (t) => {
  const backend = await teamBackends.s3();
  const { server, key, everything } = backend;
  const proxy = await writeCutter(t, backend);
  const ws = await folder(t, { ...backend, environment: proxy.environment }, loopbackPgBlock);
  const [locked, last] = ["a", "z"].map((name) => key.replace("app", name));
  const outputs = { it: { type: "string", value: canary } };
  const plaintext = JSON.stringify({ version: 4, serial: 1, lineage: "one", outputs });
  for (const name of [locked, key, last]) await server.put(name, plaintext);
  await server.put(`${locked}.tflock`, JSON.stringify(lockWithId("left")));
  const leaks = () => Promise.all([locked, key, last].map(async (name) => holdsSecret(await server.get(name), canary)));

  proxy.fault = { after: 0, act: (client) => running.child.kill("SIGINT") && client.destroy() };
  const running = ws.startOurs("state rekey", ["--from-plaintext", everything]);
  await running.finished;
  t.is(running.child.signalCode, "SIGINT");
  t.deepEqual(await leaks(), [true, false, true]);
  t.is(await server.get(`${key}.tflock`), undefined);

  const { status, stderr } = await ws.tryOurs("state rekey", ["--from-plaintext", everything]);
  t.is(status, 1);
  t.regex(stderr, /\/a\.tfstate": The state is locked/);
  t.deepEqual(await leaks(), [true, false, false]);

  await succeeded(ws.wrapped(["init"]));
  await ws.ours("exec", ["--state", `s3://state/${locked}`, "--", "terraform", "force-unlock", "-force", "left"]);
  t.is(await server.get(`${locked}.tflock`), undefined);
});

test("key status and a rekey of one S3 key name the workspaces that they leave out", async (t) => {
  const { server, key, source, environment } = await teamBackends.s3();
  const ws = await folder(t, { source, environment }, loopbackPgBlock);
  const plaintext = JSON.stringify({ version: 4, serial: 1, lineage: "one" });
  for (const name of [key, `env:/prod/${key}`]) await server.put(name, plaintext);
  const leftOut = /not covered: "prod"/;

  t.regex((await ws.ours("state rekey", ["--from-plaintext", source])).stderr, leftOut);
  t.regex((await ws.ours("key status", [source])).stderr, leftOut);
  t.notRegex((await ws.ours("key status", [source, inWorkspace(source, "prod")])).stderr, leftOut);

  const AWS_ENDPOINT_URL = await s3Proxy(t, server, ({ query }) => query.has("prefix") && s3Error(400, "Unheard"));
  t.regex((await ws.ours("key status", [source], { env: { AWS_ENDPOINT_URL } })).stderr, /could not be listed/);
});

test("OpenTofu starts, lists and deletes workspaces through the loopback pg backend", async (t) => {
  const backend = await teamBackends.s3();
  // These are meant for a real database. A driver that reads them gets other values from the loopback URL.
  const environment = { ...backend.environment, PGTARGETSESSIONATTRS: "read-write", PGSSLMODE: "verify-full" };
  const ws = await folder(t, { ...backend, environment }, loopbackPgBlock);
  const tofu = (args, more = []) => ws.ours("exec", ["--state", backend.source, ...more, "--", "tofu", ...args]);

  await tofu(["init"], ["--workspace", "new"]);
  t.regex((await tofu(apply, ["--workspace", "new"])).stdout, new RegExp(`it = "${canary} new 1"`));
  t.regex((await tofu(["workspace", "list"])).stdout, /^\* default\n {2}new\n/);
  await tofu(["workspace", "delete", "-force", "new"]);

  t.deepEqual([await backend.stored(), await backend.stored("new")], [undefined, undefined]);
});

test("the loopback pg backend takes no other schema or password, and a real database refuses its block", async (t) => {
  const backend = await teamBackends.postgres();
  const ws = await folder(t, backend, 'backend "pg" { schema_name = "app" }');
  t.regex((await ws.wrapped(["init"])).text, /another schema_name has reached credhub-tf/);

  ws.useBackend(loopbackPgBlock);
  const guess = 'PG_CONN_STR=$(echo "$PG_CONN_STR" | sed "s/:[^:]*@/:guess@/") exec terraform "$@"';
  writeFileSync(ws.path("tf"), `#!/bin/sh\n${guess}`, { mode: 0o755 });
  t.regex((await ws.tryOurs("exec", ["--state", backend.source, "--", "./tf", "init"])).text, /refused the password/);
  // Without credhub-tf, the PG variables lead this block to a real database, which must not take the state.
  const unwrapped = await run("terraform", ["init"], {
    cwd: ws.folder,
    env: { ...ws.env, PGDATABASE: backend.database },
  });
  t.regex(unwrapped.text, /unacceptable schema name "pg_credhub_tf"/);
});

onEachTeamBackend(
  "under exec, Terraform reads the outputs of another workspace's encrypted state",
  async (t, backend, name) => {
    const key = await keyKinds.vault(t);
    const other = await otherState(key, { host: { type: ["list", "string"], value: ["db"] } });
    const location = await openWorkspaceLocation(inWorkspace(backend.source, "other"), backend.environment);
    await whileLocked(location, "test", (id) => location.write(other.bytes, id)).finally(location.close);
    const ws = await folder(t, backend, loopbackPgBlock, key);
    ws.configure(`${requiredProviders}
data "credhub_state_outputs" "it" {
  address   = "${name === "s3" ? backend.source : "postgres://"}"
  workspace = "other"
  key_name  = "${other.keyName}"
}
output "host" { value = one(data.credhub_state_outputs.it.outputs.host) }`);
    const wrapped = (args, env = {}) => succeeded(ws.wrapped(args, ["--workspace", "reader"], env));
    const byUrl = { PG_CONN_STR: backend.source };
    const byVariables = { PGDATABASE: backend.database, NODE_OPTIONS: "--no-deprecation" };

    await wrapped(["init"]);

    for (const env of name === "s3" ? [{}] : [byUrl, byVariables])
      t.regex((await wrapped(["plan"], env)).stdout, /host = "db"/);
  },
);
