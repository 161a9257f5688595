import { renameSync, rmSync, symlinkSync } from "node:fs";
import test from "ava";
import { apply, canaryConfiguration, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { cli, succeeded, until } from "../support/process.js";
import { stateServer } from "../support/state-server.js";

const http = 'terraform {\n backend "http" {}\n}\n';
const noChanges = ["plan", "-detailed-exitcode"];
const isEncrypted = (text) => String(text).includes('"encrypted_data"') && !String(text).includes("canary");

// This resource holds up the apply, which keeps its lock, until the test creates the file "go".
const waiting = `resource "terraform_data" "slow" {
  provisioner "local-exec" { command = "touch started; while [ ! -e go ]; do sleep 0.1; done" }
}`;

/** The teardown releases the apply, because after a failed test it would otherwise wait for ever. */
function untilHeld(t, ws, { finished, reached }) {
  t.teardown(() => {
    ws.write("go", "");
    return finished;
  });
  return reached(() => ws.has("started"));
}

async function prepare(t, where, { init = true } = {}) {
  const [key, server] = [await keyKinds.credhub(t), await stateServer(t)];
  const source = where === "file" ? "prod.tfstate" : server.environment.TF_HTTP_ADDRESS;
  const env = { ...(where === "url" ? server.environment : {}), TF_HTTP_RETRY_MAX: "0" };
  const ws = await encryptedWorkspace(key, http + canaryConfiguration(), env, "terraform");
  const attempt = (args, more = []) => ws.tryExec(args, ["--state", source, ...more]);
  const terraform = (...args) => succeeded(attempt(...args));
  const stored = () => String(where === "file" ? ws.read(source) : server.states.get("/app"));
  if (init) await terraform(["init"]);
  return { key, server, source, ws, attempt, terraform, stored };
}

test("apply, output, import and destroy keep a file encrypted, and OpenTofu opens it", async (t) => {
  const { ws, source, terraform, stored } = await prepare(t, "file");
  await terraform(apply);
  t.true(isEncrypted(stored()));
  t.is((await terraform(["output", "-raw", "secret"])).stdout, "canary-in-state");
  ws.write("more.tf", 'resource "terraform_data" "imported" {}');
  await terraform(["import", "terraform_data.imported", "canary-id"]);
  t.true(isEncrypted(ws.read("prod.tfstate.backup")));

  const tofu = await encryptedWorkspace({ flags: ["--name", "/test/state-key"], environment: ws.env });
  tofu.write("terraform.tfstate", stored());
  t.is((await tofu.exec(["output", "-raw", "secret"])).stdout, "canary-in-state");

  await terraform(["destroy", "-auto-approve"]);
  t.deepEqual(JSON.parse((await ws.ours("state decrypt", [source])).stdout).resources, []);
});

test("a state on an HTTP server moves to a rotated key, and a token in its URL is never printed", async (t) => {
  const { ws, source, terraform, stored } = await prepare(t, "url");
  await terraform(apply);
  await ws.ours("key rotate");
  async function withToken(words) {
    const { output } = await ws.ours(words, [`${source}?token=hunter2`], { env: { TF_HTTP_ADDRESS: "" } });
    t.notRegex(output, /hunter2/);
    return output;
  }

  t.regex(await withToken("key status"), / behind /);
  await withToken("state rekey");
  t.regex(await withToken("key status"), / current /);

  t.true(isEncrypted(stored()));
  await terraform(noChanges);
});

for (const where of ["file", "url"]) {
  test(`${where}: a second apply is refused by name, and the first survives the store going down`, async (t) => {
    const { key, ws, attempt, terraform, stored } = await prepare(t, where);
    ws.write("slow.tf", waiting);
    // The first apply starts outside the queue of programs, because it waits for the second.
    const first = ws.startOurs("exec", [
      "--state",
      where === "file" ? "prod.tfstate" : ws.env.TF_HTTP_ADDRESS,
      "--",
      "terraform",
      ...apply,
    ]);
    await untilHeld(t, ws, first);

    const second = await attempt(apply);
    await key.server.close();
    ws.write("go", "");

    t.regex(second.text, /Error acquiring the state lock.*ID: +[0-9a-f-]{36}.*Who: +\S+@/);
    await succeeded(first.finished);
    t.true(isEncrypted(stored()));
    await t.throwsAsync(terraform(noChanges), { message: /Cannot connect to CredHub/ });
  });

  test(`${where}: plaintext is taken over only on request, keeps its lineage, and can go back`, async (t) => {
    const { ws, server, source, attempt, terraform, stored } = await prepare(t, where, { init: false });
    ws.configure(canaryConfiguration());
    await ws.apply();
    const { lineage } = ws.state();
    if (where === "url") {
      server.states.set("/app", Buffer.from(ws.read("terraform.tfstate")));
      renameSync(ws.path("terraform.tfstate"), ws.path("old.tfstate"));
    }
    t.regex((await attempt(["init"])).stderr, /has no http backend/);
    ws.configure(`${http}\nlocals {\n  sample = <<EOT\nbackend "s3" {}\nEOT\n}\n${canaryConfiguration()}`);
    t.regex((await attempt(["init"])).stderr, /Add --from-plaintext/);

    const { stderr } = await terraform(["init"], ["--from-plaintext"]);

    t.is(/"old.tfstate" holds state in plaintext/.test(stderr), where === "url");
    t.true(isEncrypted(stored()));
    await terraform(noChanges);
    await ws.ours("state rekey", ["--to-plaintext", source]);
    t.like(JSON.parse(stored()), { lineage, outputs: { secret: { value: "canary-in-state" } } });
  });
}

test("force-unlock frees a lock only by its id", async (t) => {
  const { ws, attempt, terraform } = await prepare(t, "file");
  ws.write("prod.tfstate.lock", JSON.stringify({ ID: "left-behind", Who: "ci@runner" }));

  t.regex((await attempt(["force-unlock", "-force", "wrong"])).stderr, /credhub-tf: The state is locked by ci@runner/);
  t.true(ws.has("prod.tfstate.lock"));
  await terraform(["force-unlock", "-force", "left-behind"]);
  t.false(ws.has("prod.tfstate.lock"));
});

test("another lineage or a lower serial is refused, unless forced", async (t) => {
  const { ws, attempt, terraform, stored } = await prepare(t, "file");
  await terraform(apply);
  const state = JSON.parse((await terraform(["state", "pull"])).stdout);
  const before = stored();
  const push = ["state", "push", "-force", "pushed.json"];

  ws.write("pushed.json", JSON.stringify({ ...state, serial: 0, outputs: {} }));
  t.regex((await attempt(push)).stderr, /credhub-tf: The stored state has the serial/);
  ws.write("pushed.json", JSON.stringify({ ...state, serial: 99, lineage: "other" }));
  t.regex((await attempt(push)).stderr, /credhub-tf: The stored state has the lineage/);
  t.is(stored(), before);

  await terraform(push, ["--force"]);
  t.is(JSON.parse(stored()).lineage, "other");
});

test("a wrong key, a damaged file and a missing one are never taken for no state", async (t) => {
  const { ws, attempt, terraform, stored } = await prepare(t, "file");
  await terraform(apply);
  const before = stored();
  ws.write("prod.tfstate.backup", before);
  const withOtherKey = (...args) =>
    cli([...args.slice(0, 2).filter(Boolean), "--name", "/other", ...args.slice(2)], { cwd: ws.folder, env: ws.env });
  await succeeded(withOtherKey("key", "init"));

  t.regex(
    (await withOtherKey("exec", "", "--state", "prod.tfstate", "--", "terraform", ...apply)).stderr,
    /but the configured key is "\/other"/,
  );
  t.is(stored(), before);
  for (const [text, message] of [
    ["", /is empty/],
    [before.slice(0, -50), /truncated/],
    [before.replace(/(?<=_data":".{30})..../, "AAAA"), /integrity check/],
  ]) {
    ws.write("prod.tfstate", text);
    t.regex((await attempt(apply)).stderr, message);
    t.is(stored(), text);
  }
  renameSync(ws.path("prod.tfstate"), ws.path("elsewhere"));
  t.regex((await attempt(apply)).stderr, /is missing, but its backup is there/);
  symlinkSync(ws.path("unmounted/prod.tfstate"), ws.path("prod.tfstate"));
  t.regex((await attempt(apply)).stderr, /is a link to a file that is missing/);
  ws.configure('terraform {\n backend "http" { address = "http://127.0.0.1:1/" }\n}');
  t.regex((await attempt(apply)).stderr, /has settings of its own/);
});

test("set-ups that would share a state, skip the backend or start from nothing are refused", async (t) => {
  const { ws, attempt } = await prepare(t, "file", { init: false });
  for (const command of [
    ["terragrunt", "apply"],
    ["sh", "-c", "terragrunt apply"],
  ]) {
    t.regex((await ws.tryOurs("exec", ["--state", "s", "--", ...command])).stderr, /Terragrunt units would share it/);
  }
  t.regex((await attempt(["init"], ["--from-plaintext"])).stderr, /no plaintext state to take over/);
  t.regex((await attempt(["init"])).stderr, /no state at "prod.tfstate" yet/);
  ws.write("backend_override.tf", 'terraform {\n  backend "local" {}\n}');
  t.regex((await attempt(["init", "-reconfigure"])).stderr, /or another one too/);
});

test("a full disk is reported, and leaves the stored state unchanged", async (t) => {
  const { ws, terraform, stored } = await prepare(t, "file");
  await terraform(apply);
  const before = stored();
  ws.configure(http + canaryConfiguration("x".repeat(200_000)));

  // A limit on file size, for our process alone, fails a write midway as a full disk does.
  const script =
    'ulimit -S -f 64; exec "$@" -- sh -c "ulimit -S -f unlimited; exec terraform apply -auto-approve >/dev/null"';
  const { status, stderr } = await ws.startOurs("exec", ["--state", "prod.tfstate"], ["sh", "-c", script, "sh"])
    .finished;

  t.is(status, 1);
  t.regex(stderr, /Cannot write ".*prod.tfstate" .* The disk is full/);
  t.is(stored(), before);
});

// The inner shell stays, as a user's would, so that the whole foreground group gets the hang-up.
const script = process.platform === "darwin" ? 'script -q /dev/null sh -c "$*; :"' : 'script -qc "$*; :" /dev/null';
const inTerminal = ["sh", "-c", `exec ${script}`, "sh"];

for (const terminal of [false, true]) {
  test(`a hang-up ${terminal ? "of the terminal" : "with no terminal"} saves what was done, and frees the lock`, async (t) => {
    const { ws } = await prepare(t, "file");
    ws.write("slow.tf", waiting.replace("{\n", "{\n  depends_on = [terraform_data.it]\n"));
    const wrapper = terminal ? inTerminal : [];
    const running = ws.startOurs("exec", ["--state", "prod.tfstate", "--", "terraform", ...apply], wrapper);
    await untilHeld(t, ws, running);

    // Killing script closes the terminal that it made.
    running.child.kill(terminal ? "SIGKILL" : "SIGHUP");
    await until(() => !ws.has("prod.tfstate.lock"));

    t.regex((await ws.ours("state decrypt", ["prod.tfstate"])).stdout, /canary-in-state/);
  });
}

test("a SIGTERM that ends a script stops its Terraform too, which can still save what was done", async (t) => {
  const { ws } = await prepare(t, "file");
  ws.write("slow.tf", waiting.replace("{\n", "{\n  depends_on = [terraform_data.it]\n"));
  const deploy = ["sh", "-c", "terraform apply -auto-approve; echo deployed"];
  const { child, finished } = ws.startOurs("exec", ["--state", "prod.tfstate", "--", ...deploy]);
  await until(() => ws.has("started") || child.exitCode !== null);

  // A Terraform that was left running must end too, because it holds the output open.
  child.once("exit", () => ws.write("go", "")).kill("SIGTERM");

  t.is((await finished).status, 143);
  t.deepEqual([ws.has("errored.tfstate"), ws.has("prod.tfstate.lock")], [false, false]);
  t.regex((await ws.ours("state decrypt", ["prod.tfstate"])).stdout, /canary-in-state/);
});

test("a folder with workspaces is refused, and the advice takes each over", async (t) => {
  const { ws } = await prepare(t, "file", { init: false });
  ws.configure('output "name" { value = terraform.workspace }');
  await ws.apply();
  await ws.must(["workspace", "new", "dev"]);
  await ws.apply();
  ws.write("backend.tf", http);
  const init = (name) => ws.tryExec(["init"], ["--state", `${name}.tfstate`, "--from-plaintext"]);

  t.regex((await init("dev")).stderr, /This folder uses workspaces/);
  renameSync(ws.path("terraform.tfstate.d/dev/terraform.tfstate"), ws.path("dev.tfstate"));
  renameSync(ws.path("terraform.tfstate"), ws.path("default.tfstate"));
  rmSync(ws.path(".terraform/environment"));

  for (const name of ["dev", "default"]) {
    await succeeded(init(name));
    t.true(isEncrypted(ws.read(`${name}.tfstate`)));
    t.is((await ws.json("state outputs", [`${name}.tfstate`])).name.value, name);
  }
});
