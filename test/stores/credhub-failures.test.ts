import test from "ava";
import { refusingPort, webServer } from "../http/harness.js";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { until } from "../support/process.js";
import { connect, credential, credhubFixture, devServer } from "../support/stores.js";

const first = { replaces: null, metadata: null };
const isChange = ({ method, url }) => method !== "GET" && url.startsWith("/api/");

const password = ({ generate }, name) => generate(name, "password");
const authority = ({ generate }, name) => generate(name, "certificate", { common_name: "ca", is_ca: true });
const staged = { staged: true, metadata: null };
// Each kind of write has what prepares the secret, the write itself, and the number of versions after it.
const writes = {
  set: [password, (store, name, id) => store.write(name, credential("password", "x"), { ...first, replaces: id }), 2],
  generate: [
    password,
    (store, name, id) =>
      store.generator.generate(name, { type: "password", parameters: {} }, { ...first, replaces: id }),
    2,
  ],
  regenerate: [password, (store, name) => store.generator.regenerate(name), 2],
  delete: [password, (store, name) => store.delete(name), 0],
  "staging of a CA": [authority, (store, name) => store.authorities.reissue(name, staged), 2],
  "transitional mark": [
    async (backend, name) => {
      const old = await authority(backend, name);
      await backend.store.authorities.reissue(name, staged);
      return old;
    },
    (store, name, id) => store.authorities.markTransitional(name, id),
    2,
  ],
};

for (const [kind, [prepare, write, versions]] of Object.entries(writes)) {
  test(`a ${kind} that is still queued when a gateway gives up is sent once`, async (t) => {
    const backend = await credhubFixture.open(t);
    const name = `${backend.root}/a`;
    const { id } = await prepare(backend, name);
    const proxy = await faultProxy(t, backend.environment);
    const store = await connect(t, { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h" });
    // The write reaches the server only after the client has looked for it in vain and has come back.
    const sinceWrite = () => proxy.requests.length - 1 - proxy.requests.findIndex(isChange);
    proxy.fault = onceOn(isChange, { status: 504, forwardAfter: () => until(() => sinceWrite() >= 2) });

    await write(store, name, id);

    t.is(proxy.requests.filter(isChange).length, 1);
    t.is(await backend.versionCount(name), versions);
  });
}

test("a missing CA is named, whichever write needs it", async (t) => {
  const backend = await credhubFixture.open(t);
  const { root, store, generate, set } = backend;
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  await authority(backend, ca);
  const { certificate } = (await generate(leaf, "certificate", { common_name: "leaf", ca })).value.reveal();
  await store.delete(ca);

  for (const write of [
    () => generate(leaf, "certificate", { common_name: "leaf", ca }),
    () => set(leaf, "certificate", { certificate, ca_name: ca }),
    () => store.generator.regenerate(leaf),
    () => store.authorities.reissue(leaf, { staged: false, metadata: null }),
  ]) {
    const { message } = await t.throwsAsync(write);
    t.true(message.startsWith(`The CA "${ca}", which is to sign "${leaf}", does not exist, or`), message);
  }
});

test("a CA that may not be read is named when its leaf is regenerated", async (t) => {
  const dev = await devServer(t);
  await authority(dev, "/ca");
  await dev.generate("/app/leaf", "certificate", { common_name: "leaf", ca: "/ca" });
  const store = await connect(t, dev.as("app", [{ path: "/app/*", operations: ["read", "write"] }]));

  await t.throwsAsync(store.generator.regenerate("/app/leaf"), { message: /^The CA "\/ca", .* may not read it/ });
});

test("only a first write that is too large says that MySQL blocks the name", async (t) => {
  // A CredHub on PostgreSQL has no such limit.
  const { root, set } = await devServer(t);
  const tooLarge = async (name) => (await t.throwsAsync(set(name, "value", "x".repeat(70_000)))).message;
  await set(`${root}/old`, "value", "x");

  t.regex(await tooLarge(`${root}/new`), /maximum size.*MySQL.*credhub delete --name \/\S+\/new$/);
  const long = `${root}/(${"n".repeat(400)})`;
  t.true((await tooLarge(long)).endsWith(`credhub delete --name '${long}'`));
  t.notRegex(await tooLarge(`${root}/old`), /MySQL/);
});

test("a listing of signers that failed is asked for again, and one that worked is not", async (t) => {
  const backend = await devServer(t);
  await authority(backend, "/ca");
  await backend.generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" });
  const proxy = await faultProxy(t, backend.environment);
  const { generator } = await connect(t, proxy.environment);
  const refuseListing = ({ url }) => (url.startsWith("/api/v1/certificates") ? { status: 400, body: "{}" } : undefined);
  proxy.fault = refuseListing;
  await t.throwsAsync(generator.signerOf("/leaf"), { code: "refused" });

  proxy.fault = () => undefined;
  t.is(await generator.signerOf("/leaf"), "/ca");
  proxy.fault = refuseListing;
  t.is(await generator.signerOf("/leaf"), "/ca");
});

test("a UAA that is down or untrusted is not blamed on CredHub", async (t) => {
  const proxy = await faultProxy(t, (await devServer(t)).environment);
  const loginAt = async (url) => {
    proxy.fault = () => ({ status: 200, body: JSON.stringify({ "auth-server": { url } }) });
    return (await t.throwsAsync((await connect(t, proxy.environment)).server.connect())).message;
  };
  const [down, untrusted] = [`https://127.0.0.1:${await refusingPort(t)}`, (await webServer(t)).url];

  t.regex(await loginAt(down), new RegExp(`^Cannot connect to UAA at ${down} .* CredHub's own configuration`));
  t.regex(await loginAt(untrusted), new RegExp(`^The TLS certificate of UAA at ${untrusted} .*CREDHUB_CA_CERT`));
});

test("behind the fault proxy, a UAA with its own address stays trusted", async (t) => {
  const { root, set, environment } = await credhubFixture.open(t);
  await set(`${root}/a`, "value", "x");
  const proxy = await faultProxy(t, environment);
  // The dev server builds UAA's address from the Host header, so this makes it name its own port, as a real one does.
  proxy.fault = ({ headers }) => {
    headers.host = new URL(environment.CREDHUB_SERVER).host;
  };

  t.is((await (await connect(t, proxy.environment)).read(`${root}/a`)).value.reveal(), "x");
  t.false(proxy.requests.some(({ url }) => url.includes("oauth")));
});
