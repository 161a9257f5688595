import { existsSync, mkdirSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import test from "ava";
import protobuf from "protobufjs";
import { root } from "../../scripts/paths.js";
import { createPluginCertificate } from "../../src/plugin/certificate.js";
import { listenOnLoopback } from "../../src/plugin/listen.js";
import { describeCrash } from "../../src/plugin/log.js";
import { faultProxy, listen } from "../support/fault-proxy.js";
import { onEachHost } from "../support/matrix.js";
import { cookie, pluginPath, startPlugin } from "../support/plugin-host.js";
import { run, start, temporaryFolder } from "../support/process.js";
import { devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const getMetadata = "/tfplugin6.Provider/GetMetadata";

test("only the host's certificate is served", async (t) => {
  const { call } = await startPlugin(t);

  await t.throwsAsync(call(getMetadata, undefined, createPluginCertificate()));
  await t.throwsAsync(call(getMetadata, undefined, {}));
  const response = protobuf.loadSync(`${root}/proto/tfplugin6.proto`).lookupType("GetMetadata.Response");
  t.is(response.decode(await call(getMetadata)).dataSources[0].typeName, "credhub_value");
});

test("the socket is private, and Shutdown ends the process and removes it", async (t) => {
  const { call, socket, finished } = await startPlugin(t);
  t.is(statSync(dirname(socket)).mode & 0o777, 0o700);

  await call("/plugin.GRPCController/Shutdown").catch(() => {});

  t.is((await finished).status, 0);
  t.false(existsSync(dirname(socket)));
});

test("a temporary folder too long for a socket is no obstacle", async (t) => {
  const TMPDIR = join(temporaryFolder(), "long".repeat(30));
  mkdirSync(TMPDIR);
  const { call } = await startPlugin(t, { TMPDIR });
  t.true((await call(getMetadata)).length > 0);
});

test("an interrupt is left to the host", async (t) => {
  const { call, child } = await startPlugin(t);
  child.kill("SIGINT");
  t.true((await call(getMetadata)).length > 0);
});

test("the plugin exits when its host is killed", async (t) => {
  const host = start("sh", ["-c", '"$0" "$1" & wait', process.execPath, pluginPath], { env: cookie });
  const [, socket] = await host.printed(/unix\|(.+)\|grpc/);

  host.child.kill("SIGKILL");

  // The output closes only when the plugin, which shares it, is gone too.
  await host.finished;
  t.false(existsSync(socket));
});

test("run by hand, or by a host that is too old, it explains itself", async (t) => {
  t.like(await run(process.execPath, [pluginPath]), { status: 1, stdout: "" });
  t.regex((await run(process.execPath, [pluginPath])).stderr, /credhub-tf install/);
  const old = await run(process.execPath, [pluginPath], { env: { ...cookie, PLUGIN_PROTOCOL_VERSIONS: "4,5" } });
  t.regex(old.stderr, /needs plugin protocol 6/);
});

test("the TCP listener for Windows takes a free loopback port in the host's range", async (t) => {
  const taken = await listen(t, createServer());
  const server = createServer();
  t.teardown(() => server.close());

  await t.throwsAsync(listenOnLoopback(server, { PLUGIN_MIN_PORT: `${taken}`, PLUGIN_MAX_PORT: `${taken}` }), {
    message: /No port/,
  });
  const { address } = await listenOnLoopback(server, {
    PLUGIN_MIN_PORT: `${taken}`,
    PLUGIN_MAX_PORT: `${taken + 200}`,
  });

  t.is(address, `127.0.0.1:${server.address().port}`);
  t.true(server.address().port > taken);
});

test("a crash report leaves out the error's message", (t) => {
  const report = describeCrash(new TypeError("canary\n    at canary"));
  t.regex(report, /^TypeError\n +at .*plugin\.test/);
  t.false(report.includes("canary"));
});

onEachHost("Ctrl-C cancels a read that hangs", async (t, host) => {
  const proxy = await faultProxy(t, (await devServer(t)).environment);
  proxy.fault = ({ url }) => (url.includes("/data") ? "hang" : undefined);
  // With a deadline of an hour, only cancellation can end this plan.
  const ws = await workspace(
    host,
    { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h" },
    'data "credhub_value" "a" { name = "/a" }',
  );
  const { child, finished, reached } = ws.start(["plan"], { detached: true });
  await reached(() => proxy.requests.some(({ url }) => url.includes("/data")));

  process.kill(-child.pid, "SIGINT");

  const { status, text } = await finished;
  t.is(status, 1);
  t.regex(text, /Interrupt received/);
});

onEachHost("a host reattaches to a plugin started with --debug", async (t, host) => {
  const { set, environment } = await devServer(t);
  const { id } = await set("/a", "value", "x");
  const plugin = start(process.execPath, [pluginPath, "--debug"], { env: environment });
  t.teardown(() => plugin.child.kill());
  const [, TF_REATTACH_PROVIDERS] = await plugin.printed(/TF_REATTACH_PROVIDERS='(.+)'/);
  const ws = await workspace(host, { TF_REATTACH_PROVIDERS }, 'data "credhub_value" "a" { name = "/a" }');

  await ws.apply();

  t.is(ws.attributes("data.credhub_value.a").id, id);
});
