import { readdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import test from "ava";
import { toolsBin } from "../../scripts/paths.js";
import { loopbackPgBlock } from "../../src/state/backend/loopback.js";
import { apply, encryptedWorkspace, keyKinds } from "../support/encryption.js";
import { holdsSecret, unzipped } from "../support/leaks.js";
import { preloading, run, succeeded, temporaryFolder, until } from "../support/process.js";
import { stateServer } from "../support/state-server.js";
import { stopServers, teamBackends } from "../support/team-backends.js";

test.after.always(stopServers);

const canary = "canary-that-only-the-state-holds";
const http = 'terraform {\n backend "http" {}\n}\n';

// With hold=true, an apply waits from the moment "started" appears until "go" does. Each creation adds to "created".
const configuration = `
variable "secret" { sensitive = true }
variable "hold" { default = false }
resource "terraform_data" "it" { input = var.secret }
resource "terraform_data" "held" {
  count      = var.hold ? 1 : 0
  depends_on = [terraform_data.it]
  provisioner "local-exec" { command = "echo >> created; touch started; until [ -e go ]; do sleep 0.1; done" }
}`;
const hold = [...apply, "-var=hold=true"];

async function project(t, { source = "app.tfstate", block = http, env = {} } = {}) {
  const TMPDIR = temporaryFolder();
  const key = await keyKinds.credhub(t);
  const variables = { ...env, TMPDIR, TF_VAR_secret: canary, TF_HTTP_RETRY_MAX: "0" };
  const ws = await encryptedWorkspace(key, configuration, variables, "terraform");
  ws.write("backend.tf", block);
  const attempt = (args, more = [], extra = {}) => ws.tryExec(args, ["--state", source, ...more], extra);
  return {
    ...ws,
    key,
    attempt,
    terraform: (...args) => succeeded(attempt(...args)),
    script: (text, extra = {}) => ws.tryOurs("exec", ["--state", source, "--", "sh", "-c", text], { env: extra }),
    async holding(command = ["terraform", ...hold], wrapper = []) {
      const running = ws.startOurs("exec", ["--state", source, "--", ...command], wrapper);
      t.teardown(() => {
        ws.write("go", "");
        return running.finished;
      });
      await running.reached(() => ws.has("started"));
      return running;
    },
    /** Lists the files in the working and the temporary folder that hold the canary, also inside a plan's archive. */
    leaks() {
      const entries = [ws.folder, TMPDIR].flatMap((folder) =>
        readdirSync(folder, { recursive: true, withFileTypes: true }),
      );
      const paths = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
      const opened = (bytes) => (bytes.toString("latin1", 0, 2) === "PK" ? unzipped(bytes) : bytes);
      return paths
        .filter((path) => holdsSecret(opened(readFileSync(path)), canary))
        .map((path) => relative(ws.folder, path));
    },
    isPrivate: (path) => (statSync(dirname(ws.path(path))).mode & 0o077) === 0,
  };
}

test("a saved plan is encrypted, and apply, show and scan read it", async (t) => {
  const ws = await project(t);
  await ws.terraform(["init"]);

  t.regex((await ws.terraform(["plan", "-out", "my plan"])).stdout, /Saved the plan to: my plan/);
  t.deepEqual(ws.leaks(), []);
  const saved = ws.read("my plan");
  t.is((await ws.attempt(["plan", "-out=my plan", "-var=unknown=1"])).status, 1);
  t.is(ws.read("my plan"), saved);
  t.true(holdsSecret((await ws.terraform(["show", "-json", "my plan"])).stdout, canary));
  await ws.key.set("/app/secret", "password", canary);
  t.is((await ws.tryOurs("scan", ["--path", "/app", "my plan"])).status, 2);
  t.regex((await ws.terraform(["apply", "my plan"])).stdout, /1 added/);

  t.deepEqual(ws.leaks(), []);
  t.deepEqual(readdirSync(ws.path(".terraform")).sort(), ["credhub-tf.address", "terraform.tfstate"]);
  t.false(ws.has("errored.tfstate"));
});

test("a script's plans are encrypted before its next line, wherever it runs and however -out is given", async (t) => {
  const ws = await project(t);
  ws.write("infra/main.tf", http + configuration);

  await succeeded(
    ws.script(`set -e; terraform version; cd infra; terraform init; cd ..
      TF_CLI_ARGS_plan="$TF_CLI_ARGS_plan '-out=a b'" terraform -chdir=infra plan
      cp "infra/a b" copy; terraform -chdir=infra apply ../copy`),
  );

  t.deepEqual(ws.leaks(), []);
  t.true(holdsSecret((await ws.ours("state decrypt", ["app.tfstate"])).stdout, canary));
});

test("a takeover leaves no plaintext state or backup, where Terraform alone leaves them and a plan", async (t) => {
  const ws = await project(t, { block: "" });
  await ws.apply();
  await ws.apply("-replace=terraform_data.it");
  await ws.plan();
  t.deepEqual(ws.leaks().sort(), ["saved.plan", "terraform.tfstate", "terraform.tfstate.backup"]);
  rmSync(ws.path("saved.plan"));
  const before = ws.read("terraform.tfstate");
  ws.write("backend.tf", http);

  await ws.terraform(["init"], ["--from-plaintext"]);

  t.deepEqual(ws.leaks(), []);
  const backup = readdirSync(ws.folder).find((name) => /\d\.backup$/.test(name));
  t.is((await ws.ours("state decrypt", [backup])).stdout, before);
  await ws.terraform(["state", "push", backup]);
});

async function onServer(t) {
  const server = await stateServer(t);
  const ws = await project(t, { source: server.environment.TF_HTTP_ADDRESS, env: server.environment });
  await ws.terraform(["init"]);
  return { ...ws, server };
}

test("a failed last write leaves an encrypted errored.tfstate, which holds up applies until it is pushed", async (t) => {
  const ws = await onServer(t);
  ws.server.fault = ({ method }) => method === "POST" && 500;

  const { stderr } = await ws.attempt(apply);
  t.regex(stderr, /credhub-tf: The state server .* answered HTTP 500 to a write/);
  t.regex(stderr, /"errored.tfstate" holds a state that a run could not save/);

  t.deepEqual(ws.leaks(), []);
  ws.server.fault = () => undefined;
  t.like(await ws.attempt(apply), { status: 1, stdout: "" });
  await ws.terraform(["state", "push", "errored.tfstate"]);
  t.regex((await ws.terraform(apply)).stdout, /0 added/);
  t.deepEqual(ws.leaks(), []);

  ws.server.fault = ({ method }) => method === "POST" && 403;
  t.regex((await ws.attempt(hold)).stderr, /answered HTTP 403 to a write/);
  t.false(ws.has("started") || ws.has("errored.tfstate"));

  // Terraform by itself, on a state of its own, leaves what the search is for.
  await run("terraform", apply, { cwd: ws.folder, env: { ...ws.env, TF_HTTP_ADDRESS: `${ws.server.url}/control` } });
  t.deepEqual(ws.leaks(), ["errored.tfstate"]);
});

test("a signal during a saved plan's apply leaves no plaintext, which until then is only in a private folder", async (t) => {
  const ws = await project(t);
  await ws.terraform(["init"]);
  await ws.terraform(["plan", "-var=hold=true", "-out=saved"]);
  const { child, finished } = await ws.holding(["terraform", "apply", "saved"]);
  t.deepEqual(ws.leaks().map(ws.isPrivate), [true]);

  child.kill("SIGINT");
  await finished;

  t.deepEqual(ws.leaks(), []);
  t.true(holdsSecret((await ws.ours("state decrypt", ["app.tfstate"])).stdout, canary));
});

test("after a kill, the next apply is refused while the host works on and until its state is pushed", async (t) => {
  const { source, environment } = await teamBackends.postgres();
  const ws = await project(t, { source, block: `terraform {\n${loopbackPgBlock}\n}`, env: environment });
  await ws.terraform(["init"]);
  const { child, finished } = await ws.holding();

  child.kill("SIGKILL");
  await until(() => child.signalCode);
  t.regex((await ws.attempt(hold)).stderr, /was killed, and its host is still at work as process \d+/);
  ws.write("go", "");
  await finished;
  t.deepEqual(ws.leaks().map(ws.isPrivate), [true]);

  t.regex((await ws.attempt(hold)).stderr, /could not save.*"state push errored.tfstate"/);
  t.deepEqual(ws.leaks(), []);
  await ws.terraform(["state", "push", "errored.tfstate"]);
  await ws.terraform(hold);
  t.is(ws.read("created"), "\n");
});

test("after exec and its host are both killed, the next apply says so first, and removes the decrypted plan", async (t) => {
  const ws = await project(t);
  await ws.terraform(["init"]);
  await ws.terraform(["plan", "-var=hold=true", "-out=saved"]);
  const { child, finished } = await ws.holding(["terraform", "apply", "saved"]);
  const { hostProcess } = JSON.parse(ws.read(join(dirname(ws.leaks()[0]), "record")));

  child.kill("SIGKILL");
  process.kill(-Number.parseInt(hostProcess, 10), "SIGKILL");
  ws.write("go", "");
  await finished;

  t.regex((await ws.attempt(hold)).stderr, /was killed, so the state may lack its last changes/);
  t.deepEqual(ws.leaks(), []);
  t.deepEqual(
    readdirSync(ws.folder).filter((name) => name.startsWith("errored")),
    [],
  );
});

const terminal = process.platform === "darwin" ? 'script -q /dev/null sh -c "$*"' : 'script -qc "$*" /dev/null';

test("on a terminal, exec waits for the Terraform of a script that a signal has ended", async (t) => {
  const ws = await project(t);
  await ws.terraform(["init"]);
  // The shell ends the way a cancelled job does, and the one outside keeps the terminal open until exec has ended.
  ws.write("deploy.sh", `echo $PPID > exec.pid; terraform ${hold.join(" ")}; echo deployed`);
  const { finished } = await ws.holding(["sh", "deploy.sh"], ["sh", "-c", `exec ${terminal}`, "sh"]);

  process.kill(Number(ws.read("exec.pid")), "SIGTERM");

  t.notRegex((await finished).stdout, /deployed/);
  t.false(ws.has("errored.tfstate") || ws.has("app.tfstate.lock"));
  t.true(holdsSecret((await ws.ours("state decrypt", ["app.tfstate"])).stdout, canary));
});

test("a script's Terraform is refused with another backend, by its path, in a second folder or with a wrong lock id", async (t) => {
  const ws = await project(t);
  ws.write("local/main.tf", configuration);
  ws.write("second/main.tf", http + configuration);
  ws.write("lock", JSON.stringify({ ID: "held" }));
  const refusals = {
    "cd local; terraform apply -auto-approve": /has no http backend/,
    [`cd local; ${join(toolsBin, "terraform")} apply -auto-approve`]: /start-terraform-by-its-name-from-PATH/,
    "terraform init && terraform -chdir=second init": /a run in "second" would destroy its resources/,
    "terraform state mv -state-out=other.tfstate a.b a.b": /-state-out would write resources to a file in plaintext/,
    "cp lock app.tfstate.lock; terraform force-unlock -force wrong": /The state is locked/,
  };

  for (const [text, message] of Object.entries(refusals)) {
    const { status, text: output } = await ws.script(text);
    t.is(status, 1, text);
    t.regex(output, message);
  }

  t.deepEqual(ws.leaks(), []);
  t.true(ws.has("app.tfstate.lock"));
  await succeeded(ws.script("terraform force-unlock -force held"));
  t.false(ws.has("app.tfstate.lock"));
});

test("a run on another address than init recorded is refused, but not one by another spelling", async (t) => {
  const ws = await project(t);
  const at = (source, args) => ws.tryExec(args, ["--state", source]);
  await ws.terraform(["init"]);
  await ws.terraform(apply);
  symlinkSync(ws.folder, ws.path("here"));

  for (const args of [apply, ["init"]])
    t.regex((await at("apq.tfstate", args)).stderr, /initialised for the state at "app.tfstate".*init -reconfigure/);
  await succeeded(at(ws.path("here/app.tfstate"), ["plan", "-detailed-exitcode"]));

  await succeeded(at("dev.tfstate", ["init", "-reconfigure"]));
  t.is((await ws.attempt(["plan"])).status, 1);
  renameSync(ws.path("app.tfstate"), ws.path("moved.tfstate"));
  await succeeded(at("moved.tfstate", ["init"]));
});

const onWindows = { NODE_OPTIONS: preloading("as-windows.cjs") };

test("on Windows, where no link can be made, a script is refused by name and the files still end up encrypted", async (t) => {
  const ws = await onServer(t);

  t.regex((await ws.script("terraform plan", onWindows)).stderr, /On Windows, exec --state cannot check the hosts/);
  await ws.terraform(["plan", "-out=saved"], [], onWindows);
  t.deepEqual(ws.leaks(), []);
  ws.server.fault = ({ method }) => method === "POST" && 500;
  t.regex((await ws.attempt(["apply", "saved"], [], onWindows)).stderr, /holds a state that a run could not save/);

  t.deepEqual(ws.leaks(), []);
});

test("on Windows no signal is passed on, because it would end the host by force", async (t) => {
  const ws = await project(t, { env: onWindows });
  await ws.terraform(["init"]);
  const { child, finished } = await ws.holding();

  child.kill("SIGTERM");
  ws.write("go", "");

  t.like(await finished, { status: 0 });
});
