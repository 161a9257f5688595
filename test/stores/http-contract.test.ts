import test from "ava";
import { StoreError } from "../../src/stores/errors.js";
import { createWorld } from "../simulation/world.js";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { onEachStore } from "../support/matrix.js";
import { until } from "../support/process.js";
import { connect, credential } from "../support/stores.js";

const first = { replaces: null, metadata: null };
const isRead = ({ method, url }) => method === "GET" && /\/data[/?]/.test(url);

onEachStore("identical reads in flight share one request", async (t, { root, set, environment }) => {
  await set(`${root}/a`, "value", "x");
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, proxy.environment);

  const [{ id }] = await Promise.all(Array.from({ length: 20 }, () => store.read(`${root}/a`)));
  await store.readVersion(id);

  t.is(proxy.requests.filter(isRead).length, 1);
});

onEachStore("a read after our own write never joins an older one", async (t, { root, set, environment }) => {
  const { id } = await set(`${root}/a`, "value", "old");
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h", VAULT_CLIENT_TIMEOUT: "1h" });
  proxy.fault = onceOn(isRead, "hang");
  store.read(`${root}/a`).catch(() => {});
  await until(() => proxy.requests.some(isRead));

  await store.write(`${root}/a`, credential("value", "new"), { ...first, replaces: id });

  t.is((await store.read(`${root}/a`)).value.reveal(), "new");
});

onEachStore("a write that was lost on the way is sent again, once", async (t, { root, environment, versionCount }) => {
  const proxy = await faultProxy(t, environment);
  proxy.fault = onceOn(({ isWrite }) => isWrite, "lose-request");

  await (await connect(t, proxy.environment)).write(`${root}/a`, credential("value", "x"), first);

  t.is(await versionCount(`${root}/a`), 1);
});

onEachStore("an error that echoes the request is not passed on", async (t, { root, environment }) => {
  const proxy = await faultProxy(t, environment);
  const traced = [];
  const store = await connect(t, proxy.environment, {}, { trace: (...line) => traced.push(line) });
  for (const status of [200, 400, 403, 404, 422, 501]) {
    proxy.fault = ({ isWrite, headers, body }) => {
      const echo = JSON.stringify({ headers, body });
      return (
        isWrite &&
        body.includes("canary") && { status, body: JSON.stringify({ error: echo, errors: [echo, btoa(echo)] }) }
      );
    };
    const error = await t.throwsAsync(store.write(`${root}/a`, credential("value", "canary"), first), {
      instanceOf: StoreError,
    });
    const { headers, body } = proxy.requests.findLast(({ isWrite }) => isWrite);
    const shown = error.stack + JSON.stringify(traced);
    t.true(body.includes("canary"));
    t.notRegex(shown, /canary|eyJ/);
    t.false(shown.includes(headers["x-vault-token"] ?? headers.authorization));
  }
});

test("a read that is shared by a whole run is asked again after a failure, but not after an absence", async (t) => {
  const { server, set } = createWorld("vault");
  await set("/secret/a", "value", "x");
  const store = server.open();
  await t.throwsAsync(store.readOnce("/secret/missing"), { code: "not_found" });
  const { answer } = server.contents;
  server.contents.answer = () => ({ status: 400, text: "{}" });
  await t.throwsAsync(store.readOnce("/secret/a"), { code: "refused" });
  server.contents.answer = answer;

  t.is((await store.readOnce("/secret/a")).value.reveal(), "x");
  const asked = server.calls.length;
  await store.readOnce("/secret/a");
  await t.throwsAsync(store.readOnce("/secret/missing"), { code: "not_found" });
  t.is(server.calls.length, asked);
});

test("each step of a CA's rotation shows in the next shared read of the CA and of its leaves", async (t) => {
  const { server, generate } = createWorld("credhub", { concatenateCas: true });
  await generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/secret/leaf", "certificate", { common_name: "leaf", ca: "/secret/ca" });
  const store = server.open();
  const names = ["/secret/ca", "/secret/leaf"];
  const idsBy = async (read) =>
    (await Promise.all(names.map((name) => read(name)))).map((each) => [each.id, each.transitional?.id]);
  const before = await idsBy(store.readOnce);

  await store.authorities.reissue("/secret/ca", { staged: true, metadata: null });
  const staged = await idsBy(store.readOnce);
  t.deepEqual(staged, await idsBy(server.store.read));
  t.notDeepEqual(staged[1], before[1]);

  await store.authorities.markTransitional("/secret/ca", before[0][0]);
  t.deepEqual(await idsBy(store.readOnce), await idsBy(server.store.read));
});
