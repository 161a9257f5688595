import test from "ava";
import { namesAt } from "../../src/managed/reading.js";
import { faultProxy } from "../support/fault-proxy.js";
import { cli } from "../support/process.js";
import { connect, credential, vaultFixture } from "../support/stores.js";

const first = { replaces: null, metadata: null };
const password = { type: "password", parameters: {} };
const refusal = (status, ...errors) => ({ status, body: JSON.stringify({ errors }) });

async function behindProxy(t) {
  const opened = await vaultFixture.open(t);
  const proxy = await faultProxy(t, opened.environment);
  return { ...opened, proxy, proxied: await connect(t, proxy.environment) };
}

/** A list comes in pages, as it does from OpenBao under a policy's `pagination_limit`. */
const inPagesOf =
  (size) =>
  ({ url }) =>
    url.includes("list=true") &&
    ((reply) => {
      if (reply.status !== 200) return reply;
      const after = new URLSearchParams(url.split("?")[1]).get("after") ?? "";
      const keys = JSON.parse(reply.body).data.keys.filter((key) => key > after);
      return keys.length > 0
        ? { ...reply, body: JSON.stringify({ data: { keys: keys.slice(0, size) } }) }
        : refusal(404);
    });

test("a list that comes in pages is read to its end", async (t) => {
  const { root, set, proxy, proxied } = await behindProxy(t);
  const names = Array.from({ length: 25 }, (_, index) => [`${root}/a&${index}`, `${root}/b/${index}`]).flat();
  await Promise.all(names.map((name) => set(name, "value", "x")));
  proxy.fault = inPagesOf(10);

  t.deepEqual(await proxied.list(root), names.toSorted());
  const { stdout } = await cli(["status", "--path", root, "--json"], { env: proxy.environment });
  t.deepEqual(
    names.filter((name) => !stdout.includes(`"${name}"`)),
    [],
  );
});

test("Vault's warning that it has no pages spares the request for a second one", async (t) => {
  const { root, set, proxy, proxied } = await behindProxy(t);
  await set(`${root}/a`, "value", "x");

  t.deepEqual(await proxied.list(root), [`${root}/a`]);
  t.is(proxy.requests.filter(({ url }) => url.includes("list=true")).length, 1);
});

test("a server that has no pages and gives no warning is asked for a second one only once", async (t) => {
  const { root, set, proxy, proxied } = await behindProxy(t);
  const names = ["a/x", "b/x", "c/x"].map((name) => `${root}/${name}`);
  for (const name of names) await set(name, "value", "x");
  proxy.fault = () => (reply) => ({ ...reply, body: JSON.stringify({ ...JSON.parse(reply.body), warnings: null }) });

  t.deepEqual(await proxied.list(root), names);
  t.is(proxy.requests.filter(({ url }) => url.includes("after=")).length, 1);
});

test("a mount with two segments can be surveyed, and is no secret itself", async (t) => {
  const { vault, folder, environment, store } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/${folder}/seg`, { type: "kv", options: { version: "2" } });
  await store.write(`/${folder}/seg/db`, credential("value", "x"), first);

  t.deepEqual(await namesAt(store, `/${folder}/seg`), [`/${folder}/seg/db`]);
  const { status, stdout, stderr } = await cli(["status", "--path", `/${folder}/seg`], { env: environment });
  t.is(status, 0, stderr);
  t.regex(stdout, /seg\/db/);
  await t.throwsAsync(store.write(`/${folder}/seg`, credential("value", "x"), first), { message: /is a mount/ });
});

test("a mount that was just enabled is waited for", async (t) => {
  const { root, proxy, proxied, versionCount } = await behindProxy(t);
  const refusals = [
    "Upgrading from non-versioned to versioned data. This backend will be unavailable for a brief period.",
    "Waiting for the primary to upgrade from non-versioned to versioned data.",
  ];
  proxy.fault = ({ isWrite }) => isWrite && refusals.length > 0 && refusal(400, refusals.pop());

  await proxied.write(`${root}/a`, credential("value", "x"), first);

  t.deepEqual(refusals, []);
  t.is(await versionCount(`${root}/a`), 1);
});

test("a mount whose expiry is turned off takes a state key", async (t) => {
  const { vault, folder, store } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/${folder}`, { type: "kv", options: { version: "2" } });
  await vault.ready(folder);
  await vault.api("POST", `${folder}/config`, { delete_version_after: "-1s" });

  const { deletedAt } = await store.write(`/${folder}/key`, credential("value", "x"), { ...first, stateKey: true });

  t.is((await vault.api("GET", `${folder}/config`)).data.delete_version_after, "-1s");
  t.is(deletedAt, undefined);
});

test("every change of metadata carries its version where the server requires one", async (t) => {
  const { root, proxy, proxied, store } = await behindProxy(t);
  const versions = new Map();
  proxy.fault = (request) => {
    const { method, url, body } = request;
    if (!url.includes("/metadata/")) return undefined;
    const current = versions.get(url) ?? 0;
    if (method === "GET") {
      const field = `"current_metadata_version":${current},`;
      return (reply) => ({
        ...reply,
        body: reply.body.replace(/"current_metadata_version":\d+,/, "").replace('"current_version"', `${field}$&`),
      });
    }
    const { metadata_cas, ...others } = JSON.parse(body);
    if (metadata_cas === undefined) return refusal(400, "metadata check-and-set parameter required for this call");
    if (metadata_cas !== current)
      return refusal(400, "metadata check-and-set parameter does not match the current version");
    versions.set(url, current + 1);
    return vault.api("POST", url.slice("/v1/".length), others).then(() => ({ status: 204, body: "" }));
  };
  const { vault } = await vaultFixture.open(t);
  const name = `${root}/a`;

  await proxied.generator.generate(name, password, first);
  await proxied.setMetadata(name, { owner: "ops" });
  const { id } = await proxied.generator.regenerate(name);
  await proxied.trash.discard(name, id);
  await proxied.trash.restoreAs(name, `${root}/copy`);
  await proxied.trash.restore(name);
  await proxied.write(`${root}/key`, credential("value", "x"), { ...first, stateKey: true });

  t.like(await store.read(name), { id, metadata: { owner: "ops" } });
  t.deepEqual((await store.read(`${root}/copy`)).metadata, { owner: "ops" });
  await t.throwsAsync(store.delete(`${root}/key`), { code: "protected" });
});

/** The fault imitates a standby node: after each write, a URL is answered `lag` more times as it was before. */
function lagging(lag) {
  const seen = new Map();
  const served = { stale: 0 };
  const fault = ({ method, url }) => {
    if (method !== "GET") {
      for (const earlier of seen.values()) earlier.left = lag;
      return undefined;
    }
    const earlier = seen.get(url);
    return (reply) => {
      if (!earlier || earlier.left-- <= 0) seen.set(url, { reply, left: 0 });
      else if (earlier.reply.status !== reply.status || !earlier.reply.body.includes(reply.body.slice(60)))
        served.stale++;
      return seen.get(url).reply;
    };
  };
  return { fault, served };
}

test("a leaf is signed by the CA version that was just written, on a standby that lags", async (t) => {
  const { root, proxy, proxied } = await behindProxy(t);
  const { fault, served } = lagging(3);
  const generate = (name, parameters, replaces = null) =>
    proxied.generator.generate(`${root}/${name}`, { type: "certificate", parameters }, { ...first, replaces });
  const authority = { common_name: "ca", is_ca: true };
  const old = await generate("ca", authority);
  proxy.fault = fault;

  const current = await generate("ca", authority, old.id);
  const leaf = await generate("leaf", { common_name: "leaf", ca: `${root}/ca` });

  t.is(leaf.value.reveal().ca, current.value.reveal().certificate);
  t.is(served.stale, 3);
});

test("each kind of change shows in the next read, on a standby that lags", async (t) => {
  const { root, proxy, proxied } = await behindProxy(t);
  proxy.fault = lagging(2).fault;
  const name = `${root}/a`;
  await t.throwsAsync(proxied.read(name), { code: "not_found" });
  await t.throwsAsync(proxied.history(name), { code: "not_found" });
  t.deepEqual(await proxied.list(root), []);

  const { id } = await proxied.write(name, credential("value", "x"), first);
  t.is((await proxied.read(name)).id, id);
  t.is((await proxied.history(name)).length, 1);
  t.deepEqual(await proxied.list(root), [name]);
  await proxied.setMetadata(name, { owner: "ops" });
  t.deepEqual((await proxied.read(name)).metadata, { owner: "ops" });
  await proxied.trash.discard(name, id);
  t.like(await proxied.trash.inspect(name), { state: "trashed", versions: 1 });
  t.is((await proxied.trash.restore(name)).id, id);
  await proxied.delete(name);
  await t.throwsAsync(proxied.read(name), { code: "not_found" });
  t.deepEqual(await proxied.list(root), []);
});

test("a write whose reply was lost is found on a standby that lags", async (t) => {
  const { root, proxy, proxied, versionCount } = await behindProxy(t);
  let [writes, reads] = [0, 0];
  proxy.fault = ({ isWrite, url }) =>
    isWrite ? writes++ === 0 && "lose-reply" : url.includes("version=1") && reads++ < 3 && refusal(404);

  t.regex((await proxied.write(`${root}/a`, credential("value", "x"), first)).id, /@1@/);
  t.is(await versionCount(`${root}/a`), 1);
});

test("a secret that someone else deleted after our write reads as missing", async (t) => {
  const { vault, folder, root, set, store } = await vaultFixture.open(t);
  await set(`${root}/a`, "value", "x");
  await vault.api("DELETE", `secret/metadata/${folder}/a`);

  await t.throwsAsync(store.read(`${root}/a`), { code: "not_found" });
});
