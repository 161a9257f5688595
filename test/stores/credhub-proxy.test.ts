import test from "ava";
import { StoreError } from "../../src/stores/errors.js";
import { fileWith, hiddenHost } from "../http/harness.js";
import { connectProxy, jumpbox, socksProxy } from "../http/proxies.js";
import { connect, devServer } from "../support/stores.js";
import { consumer, workspace } from "../support/workspace.js";

async function serverWithSecret(t) {
  const dev = await devServer(t);
  await dev.set("/db", "value", "canary");
  dev.requests.length = 0;
  return dev;
}

const read = async (t, variables, args = {}) => (await (await connect(t, variables, args)).read("/db")).value.reveal();

test("the proxy argument wins over CREDHUB_PROXY", async (t) => {
  const [dev, argument, variable] = [await serverWithSecret(t), await socksProxy(t), await socksProxy(t)];
  t.is(await read(t, { ...dev.environment, CREDHUB_PROXY: variable.url }, { proxy: argument.url }), "canary");
  t.deepEqual([argument.connections, variable.connections], [1, 0]);
});

test("no_proxy exempts the server from CREDHUB_PROXY", async (t) => {
  const [dev, proxy] = [await serverWithSecret(t), await socksProxy(t)];
  t.is(await read(t, { ...dev.environment, CREDHUB_PROXY: proxy.url, no_proxy: "127.0.0.1" }), "canary");
  t.is(proxy.connections, 0);
});

test("HTTPS_PROXY is used when CREDHUB_PROXY is empty", async (t) => {
  const [dev, proxy] = [await serverWithSecret(t), await connectProxy(t)];
  const address = `${hiddenHost}:${new URL(dev.server.url).port}`;
  const variables = { ...dev.environment, CREDHUB_SERVER: address, CREDHUB_PROXY: "", HTTPS_PROXY: proxy.url };
  // The dev server's certificate is for loopback only.
  t.is(await read(t, variables, { skip_ssl_validation: true }), "canary");
  t.deepEqual(proxy.targets, [address]);
});

test("a bad CREDHUB_PROXY is an error that names it, and CredHub is not contacted", async (t) => {
  const dev = await serverWithSecret(t);
  await t.throwsAsync(read(t, { ...dev.environment, CREDHUB_PROXY: "socks4://me:password@127.0.0.1" }), {
    instanceOf: StoreError,
    message: /^Cannot reach CredHub at \S+ through the proxy: CREDHUB_PROXY has no supported scheme\. Start it with/,
  });
  t.deepEqual(dev.requests, []);
});

async function verifiedJumpbox(t) {
  const box = await jumpbox(t);
  return { ...box, url: `${box.url}&known-hosts=${fileWith(`${box.knownAs} ${box.hostKeys[0].line}`)}` };
}

for (const [name, start] of [
  ["a SOCKS proxy", socksProxy],
  ["a jumpbox", verifiedJumpbox],
]) {
  test(`the built plugin delivers a secret through ${name}`, async (t) => {
    const [dev, proxy] = [await serverWithSecret(t), await start(t)];
    const hcl = `ephemeral "credhub_value" "db" { name = "/db" }
${consumer("app", { db: "ephemeral.credhub_value.db.value" })}`;
    const folder = await workspace("tofu", { ...dev.environment, CREDHUB_PROXY: proxy.url }, hcl, { launch: true });

    await folder.apply();

    t.is(folder.read("db.received"), "canary");
    t.deepEqual(new Set(proxy.targets), new Set([new URL(dev.server.url).host]));
  });
}
