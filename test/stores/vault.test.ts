import test from "ava";
import { parseJson } from "../../src/secrets/json.js";
import { faultProxy } from "../support/fault-proxy.js";
import { connect, credential, vaultFixture } from "../support/stores.js";

const first = { replaces: null, metadata: null };

test("deleted, destroyed, pruned, absent and forbidden are told apart, with read on data alone", async (t) => {
  const { vault, folder, root, set } = await vaultFixture.open(t);
  const ids = [];
  for (let count = 1; count <= 12; count++) ids[count] = (await set(`${root}/a`, "value", `v${count}`)).id;
  await vault.api("POST", `secret/destroy/${folder}/a`, { versions: [5] });
  await vault.api("POST", `secret/delete/${folder}/a`, { versions: [6, 12] });
  const store = await connect(
    t,
    await vault.as({ [`secret/data/${folder}/a`]: ["read"], [`secret/data/${folder}/none`]: ["read"] }),
  );

  t.is((await store.readVersion("7", `${root}/a`)).id, ids[7]);
  await t.throwsAsync(store.readVersion(ids[1]), { code: "pruned", message: /max_versions/ });
  await t.throwsAsync(store.readVersion(ids[5]), { code: "destroyed" });
  await t.throwsAsync(store.readVersion(ids[6]), { code: "deleted", message: /undelete -versions=6/ });
  await t.throwsAsync(store.read(`${root}/a`), { code: "deleted" });
  await t.throwsAsync(store.readVersion("13", `${root}/a`), { code: "not_found" });
  await t.throwsAsync(store.read(`${root}/none`), { code: "not_found" });
  await t.throwsAsync(store.read(`${root}/other`), { code: "forbidden", message: /Grant this identity "read"/ });
  await t.throwsAsync(store.read("/no-mount/a"), { code: "forbidden", message: /No mount holds/ });
  const statuses = (await (await connect(t, vault.environment)).history(`${root}/a`)).map(({ status }) => status);
  t.deepEqual(statuses.slice(0, 2).concat(statuses.slice(6, 8)), ["deleted", "previous", "deleted", "destroyed"]);
});

test("a secret whose newest version is deleted can be created again", async (t) => {
  const { vault, folder, root, set, store } = await vaultFixture.open(t);
  await set(`${root}/a`, "value", "old");
  await vault.api("DELETE", `secret/data/${folder}/a`);

  t.regex((await store.write(`${root}/a`, credential("value", "new"), first)).id, /^\/secret\/.+\/a@2@\d{4}-.+Z$/);
});

test("a version 1 mount and a number that would be rounded are refused before any write", async (t) => {
  const { vault, folder, root, environment } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/v1-${folder}`, { type: "kv" });
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, proxy.environment);

  await t.throwsAsync(store.write(`/v1-${folder}/a`, credential("value", "x"), first), {
    code: "unsupported",
    message: /KV version 1/,
  });
  const big = credential("json", parseJson('{"a":[9007199254740993]}'));
  const { message } = await t.throwsAsync(store.write(`${root}/a`, big, first), { message: /Vault would round/ });

  t.false(message.includes("900719"));
  t.deepEqual(
    proxy.requests.filter(({ isWrite }) => isWrite),
    [],
  );
});

test("mounts with several segments are found side by side, each once", async (t) => {
  const { vault, folder, environment } = await vaultFixture.open(t);
  for (const mount of ["a", "b"]) {
    await vault.api("POST", `sys/mounts/${folder}/${mount}`, { type: "kv", options: { version: "2" } });
    await vault.ready(`${folder}/${mount}`);
    await vault.api("POST", `${folder}/${mount}/data/x`, { data: { value: mount } });
  }
  const proxy = await faultProxy(t, environment);
  // Without the list of mounts, as behind a gateway that withholds it, each is asked for.
  proxy.fault = ({ url }) => url.endsWith("/mounts") && { status: 403 };
  const store = await connect(t, proxy.environment);

  const versions = await Promise.all(["a", "b", "a"].map((mount) => store.read(`/${folder}/${mount}/x`)));

  t.deepEqual(
    versions.map(({ value }) => value.reveal()),
    ["a", "b", "a"],
  );
  t.is(proxy.requests.filter(({ url }) => url.includes("ui/mounts/")).length, 2);
});

test("a first read takes two requests, and a write still asks what its mount is now", async (t) => {
  const { vault, folder, environment } = await vaultFixture.open(t);
  const mount = `${folder}/a`;
  await vault.api("POST", `sys/mounts/${mount}`, { type: "kv", options: { version: "2" } });
  await vault.ready(mount);
  await vault.api("POST", `${mount}/data/x`, { data: { value: "it works" } });
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, proxy.environment);

  t.is((await store.read(`/${mount}/x`)).value.reveal(), "it works");
  t.deepEqual(
    proxy.requests.map(({ url }) => url),
    ["/v1/sys/internal/ui/mounts", `/v1/${mount}/data/x`],
  );

  await vault.api("DELETE", `sys/mounts/${mount}`);
  await vault.api("POST", `sys/mounts/${mount}`, { type: "kv" });
  const writing = store.write(`/${mount}/x`, credential("value", "x"), { replaces: null, metadata: null });
  await t.throwsAsync(writing, { message: /KV version 1/ });
  t.false(proxy.requests.some(({ isWrite }) => isWrite));
});

test("a name stays text in the URL", async (t) => {
  const { root, set, store } = await vaultFixture.open(t);
  const names = ["a#zz", "a?b", "a%20b", "a b", "a\\b", "é", "sys/health", "x@1@y"].map((name) => `${root}/${name}`);
  const ids = [];
  for (const name of names) ids.push((await set(name, "value", name)).id);
  const fresh = await connect(t, (await vaultFixture.open(t)).environment);

  t.deepEqual(await store.list(root), names.toSorted());
  for (const [index, id] of ids.entries()) t.is((await fresh.readVersion(id)).value.reveal(), names[index]);
  await t.throwsAsync(store.read(`${root}/../../sys/mounts`), { code: "refused" });
});

test("the type of another tool's secret follows from its keys", async (t) => {
  const { vault, folder, root, store } = await vaultFixture.open(t);
  const cases = [
    [{ password: "p" }, "password"],
    [{ username: "u", password: "p" }, "user"],
    [{ username: "u", password: "p", host: "h" }, "json"],
    [{ value: 1 }, "json"],
    [{}, "json"],
  ];
  for (const [index, [data, type]] of cases.entries()) {
    await vault.api("POST", `secret/data/${folder}/${index}`, { data });
    const version = await store.read(`${root}/${index}`);
    t.is(version.type, type);
    t.true(store.rules.hasValue(version, credential("json", data)));
  }
});

test("every write carries check-and-set, so of ten racing creations one wins", async (t) => {
  const { root, environment, versionCount } = await vaultFixture.open(t);
  const stores = await Promise.all(Array.from({ length: 10 }, () => connect(t, environment)));

  const results = await Promise.allSettled(
    stores.map((store, index) => store.write(`${root}/a`, credential("value", `v${index}`), first)),
  );

  t.is(results.filter(({ reason }) => reason?.code === "conflict").length, 9);
  t.is(await versionCount(`${root}/a`), 1);
});

test("a router's 404 is not taken for a missing secret", async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const proxy = await faultProxy(t, environment);
  proxy.fault = ({ url }) => url.includes("/data/") && { status: 404, body: "default backend - 404" };

  await t.throwsAsync((await connect(t, proxy.environment)).read(`${root}/a`), { code: "bad_reply" });
});
