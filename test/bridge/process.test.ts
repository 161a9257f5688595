import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { build } from "esbuild";
import { bundleOptions } from "../../scripts/bundle-options.js";
import { platform } from "../../src/hosts/install/names.js";
import { createPluginCertificate } from "../../src/plugin/certificate.js";
import { faultProxy } from "../support/fault-proxy.js";
import { onEachHost } from "../support/matrix.js";
import { startPlugin } from "../support/plugin-host.js";
import { cli, succeeded, temporaryFolder, until } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";
import { bridgedSource, originalMirror, requiring, variables, watched } from "./real-providers.js";

const mirror = temporaryFolder();
const ownSource = bridgedSource("credhub");
let launcher;

test.before(async () => {
  const outfile = join(mirror, "example.test/demo/demo/1.0.0", platform, "terraform-provider-demo_v1.0.0.cjs");
  const banner = { js: "#!/usr/bin/env node" };
  await build({ ...bundleOptions, entryPoints: ["compiled/test/bridge/demo-main.js"], outfile, banner, write: true });
  chmodSync(outfile, 0o755);
  const requirements = requiring({ demo: "example.test/demo/demo" });
  const { folder: cwd } = await workspace("tofu", {}, "", { requirements, mirrors: [mirror] });
  const bridge = async (...args) =>
    JSON.parse((await succeeded(cli(["bridge", ...args, "--dir", mirror, "--json"], { cwd }))).stdout);
  launcher = join((await bridge("example.test/demo/demo")).folder, "bridge.cjs");
  await bridge("terraform.local/local/credhub", "--argument", "credhub_password.rotation_triggers");
});

async function startBridge(t) {
  const bridge = await startPlugin(t, {}, [launcher]);
  return { ...bridge, providerPid: Number(await bridge.call("/future.Service/ProcessId")) };
}

/** An orphan that has ended may stay a zombie, which a signal would still find. */
function hasEnded(pid) {
  try {
    return (
      process.kill(pid, 0) && process.platform === "linux" && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
    );
  } catch {
    return true;
  }
}

test("calls that the bridge does not know pass, streams too, and only for the host's certificate", async (t) => {
  const { call } = await startBridge(t);
  const request = randomBytes(5_000_000);

  const replies = await call("/future.Service/Twice", request);

  t.true(replies.subarray(0, request.length).equals(request) && replies.subarray(request.length + 5).equals(request));
  t.is((await call("/future.Service/Missing")).length, 0);
  await t.throwsAsync(call("/future.Service/ProcessId", undefined, createPluginCertificate()));
});

test("the provider ends when the bridge is killed", async (t) => {
  const { child, providerPid } = await startBridge(t);
  t.false(hasEnded(providerPid));
  child.kill("SIGKILL");
  await until(() => hasEnded(providerPid));
});

test("the bridge ends when the provider is killed or shut down, but not on an interrupt", async (t) => {
  const [killed, shutDown] = [await startBridge(t), await startBridge(t)];
  process.kill(killed.providerPid, "SIGKILL");
  shutDown.child.kill("SIGINT");
  await shutDown.call("/future.Service/ProcessId");
  await shutDown.call("/plugin.GRPCController/Shutdown").catch(() => {});

  t.deepEqual([(await killed.finished).status, (await shutDown.finished).status], [1, 0]);
});

onEachHost("nested attributes have twins, and the provider's crash is shown without the value", async (t, host) => {
  const hcl = (name) => `${variables}
resource "demo_thing" "it" {
  name               = "${name}"
  users              = [{ login = "a", password_wo = var.secret, password_wo_version = var.revision }]
  account_wo         = { key = var.secret }
  account_wo_version = var.revision
}`;
  const requirements = requiring({ credhub: null, demo: bridgedSource("demo") });
  const ws = watched(await workspace(host, {}, hcl("a"), { requirements, mirrors: [mirror], launch: true }));

  const created = await ws.change({ secret: "first-canary", revision: 1 });
  t.deepEqual(JSON.parse(ws.read("received.json")), {
    users: [{ login: "a", password: "first-canary" }],
    account: { key: "first-canary", note: null },
  });
  t.deepEqual([...created.errors, ...created.leaksOf("first-canary")], []);
  t.is((await ws.change({ secret: "second-canary", revision: 1 })).summary, "no changes");

  ws.configure(hcl("crash"));
  // OpenTofu shows a provider's stack trace only in its log.
  const env = { TF_VAR_secret: "second-canary", TF_VAR_revision: "2", TF_LOG: host === "tofu" ? "error" : undefined };
  const { text } = await ws.attempt(["apply", "-auto-approve"], env);
  t.regex(text, /Plugin did not respond/);
  t.regex(text, /terraform-provider-demo.* panic: cannot use \[redacted\] .*goroutine 1/);
});

const overOwnProvider = (host, environment, hcl) =>
  workspace(host, environment, hcl, {
    requirements: requiring({ credhub: ownSource }),
    mirrors: [mirror],
    launch: true,
  });

test("our own provider keeps its ephemerals, actions, queries and identities behind the bridge", async (t) => {
  const { environment, generate, versionCount, value } = await devServer(t);
  await generate("/found/a", "password");
  const ws = await overOwnProvider(
    "terraform",
    environment,
    `
variable "revision" { default = 1 }
data "credhub_password" "found" { name = "/found/a" }
ephemeral "credhub_password" "found" { cred_id = data.credhub_password.found.id }
resource "credhub_password" "it" {
  name                         = "/made"
  rotation_triggers_wo         = { follows = ephemeral.credhub_password.found.password }
  rotation_triggers_wo_version = var.revision
}
action "credhub_rotate" "it" {
  config { name = "/made" }
}`,
  );
  await ws.apply();
  t.false(ws.read("terraform.tfstate").includes(await value("/found/a")));
  await ws.apply("-var=revision=2");
  t.is(await versionCount("/made"), 2);

  await ws.apply("-var=revision=2", "-invoke=action.credhub_rotate.it");
  t.is(await versionCount("/made"), 3);

  ws.write("a.tfquery.hcl", 'list "credhub_password" "all" {\nprovider = credhub\nconfig { path = "/found" }\n}');
  await ws.must(["query", "-generate-config-out=found.tf"]);
  t.regex(ws.read("found.tf"), /identity = \{/);
  t.regex((await ws.apply("-var=revision=2")).text, /1 imported, 0 added/);
  t.is(await versionCount("/found/a"), 1);
});

test("a resource moves from another provider into a bridged one", async (t) => {
  const { environment, value } = await devServer(t);
  const ws = await workspace("tofu", environment, 'resource "random_password" "it" { length = 20 }', {
    requirements: requiring({ credhub: ownSource }),
    mirrors: [mirror, originalMirror("random")],
    launch: true,
  });
  await ws.apply();
  const { result } = ws.attributes("random_password.it");
  ws.configure(`moved {
  from = random_password.it
  to   = credhub_password.it
}
resource "credhub_password" "it" {
  name   = "/moved"
  length = 20
}`);

  await ws.apply();

  t.is(await value("/moved"), result);
});

onEachHost("Ctrl-C reaches the provider through the bridge", async (t, host) => {
  const proxy = await faultProxy(t, (await devServer(t)).environment);
  proxy.fault = ({ url }) => (url.includes("/data") ? "hang" : undefined);
  // With a deadline of an hour, only cancellation can end this plan.
  const environment = { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h" };
  const ws = await overOwnProvider(host, environment, 'data "credhub_value" "a" { name = "/a" }');
  const { child, finished, reached } = ws.start(["plan"], { detached: true });
  await reached(() => proxy.requests.some(({ url }) => url.includes("/data")));

  process.kill(-child.pid, "SIGINT");

  const { text } = await finished;
  t.regex(text, /Interrupt received/);
  t.notRegex(text, /did not respond/);
});
