import test from "ava";
import { givenValue } from "../../src/secrets/canonical.js";
import { newStateKey } from "../../src/secrets/state-key.js";
import { trashByCopying } from "../../src/stores/credhub/trash/trash.js";
import { connect, credential, credhubFixture, devServer } from "../support/stores.js";
import { readableValues } from "../support/trash.js";

const { open } = credhubFixture;
const discard = async (store, name) => store.trash.discard(name, (await store.read(name)).id);
const contents = async (store, name) =>
  (await store.history(name)).map(({ status, version }) => [
    status,
    version.type,
    givenValue(version),
    version.metadata,
  ]);

test("every type is copied as it is, and comes back with its metadata", async (t) => {
  const { root, set, generate, store } = await open(t);
  for (const type of ["user", "rsa", "ssh"]) await generate(`${root}/${type}`, type);
  await generate(`${root}/certificate`, "certificate", { common_name: "a", self_sign: true });
  await set(`${root}/json`, "json", { a: [1, null] }, { "credhub-tf.trash": "the user's own", nested: { b: 1 } });
  await set(`${root}/json`, "json", { a: "" });

  for (const name of await store.list(root)) {
    const before = await contents(store, name);
    await discard(store, name);
    t.deepEqual(givenValue(await store.read(`${name}.credhub-tf-trash`)), before[0][2]);
    t.like(await store.trash.inspect(name), { state: "trashed", type: before[0][1] });
    await store.trash.restore(name);
    t.deepEqual(await contents(store, name), before);
  }
});

test("a leaf leaves its CA while it is in the trash, and is linked again after the CA is back", async (t) => {
  const { root, generate, store } = await open(t);
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  const signs = async () => (await store.authorities.linksOf(ca)).signs;
  for (const round of ["first", "second"]) {
    await generate(ca, "certificate", { common_name: round, is_ca: true });
    await generate(leaf, "certificate", { common_name: "leaf", ca }, { round });
  }
  const before = await contents(store, leaf);

  await discard(store, leaf);
  t.deepEqual(await signs(), []);
  await discard(store, ca);
  await t.throwsAsync(store.trash.restore(leaf), { message: /Restore the CA first: credhub-tf restore \/\S+\/ca$/ });
  await store.trash.restore(ca);
  await store.trash.restore(leaf);

  t.deepEqual(await contents(store, leaf), before);
  t.deepEqual(await signs(), [leaf]);
});

test("a CA in rotation comes back in rotation, and its leaf rejoins the rotation at the next step", async (t) => {
  const { root, generate, store } = await open(t);
  const [ca, leaf] = [`${root}/ca`, `${root}/leaf`];
  await generate(ca, "certificate", { common_name: "ca", is_ca: true });
  await store.authorities.reissue(ca, { staged: true, metadata: null });
  await generate(leaf, "certificate", { common_name: "leaf", ca });
  const trusted = async () => (await store.read(leaf)).value.reveal().ca;
  const [before, bothVersions] = [await contents(store, ca), await trusted()];
  t.is(bothVersions.match(/BEGIN/g).length, 2);

  for (const name of [leaf, ca]) await discard(store, name);
  for (const name of [ca, leaf]) await store.trash.restore(name);

  t.deepEqual(await contents(store, ca), before);
  const active = await store.read(ca);
  t.is(await trusted(), active.value.reveal().certificate);
  await store.authorities.markTransitional(ca, active.id);
  t.is(await trusted(), bothVersions);
});

test("what the trash cannot hold is refused with a way out, and left whole", async (t) => {
  const { root, set, store } = await open(t);
  const refused = async (name, message) => {
    const before = await contents(store, name);
    await t.throwsAsync(discard(store, name), { code: "refused", message });
    t.deepEqual(await contents(store, name), before);
  };
  const long = `${root}/`.padEnd(1020, "n");
  await set(long, "value", "x");
  await refused(long, /no room for the suffix.*on_destroy/);
  await set(`${root}/metadata`, "value", "x", { note: "n".repeat(6950) });
  await refused(`${root}/metadata`, /7000 characters.*on_destroy/);
  await store.trash.discard(`${root}/type`, (await set(`${root}/type`, "value", "x")).id);
  await set(`${root}/type`, "password", "y");
  await refused(`${root}/type`, /restore \S+ --as OTHER.*purge/);
  await t.throwsAsync(store.trash.restore(`${root}/type`, { overwrite: true }), { message: /--as OTHER/ });
  await set(`${root}/own`, "value", "x");
  await set(`${root}/own.credhub-tf-trash`, "value", "someone's secret");
  await refused(`${root}/own`, /something else wrote/);
  await t.throwsAsync(store.trash.purge(`${root}/own`), { code: "refused" });
});

test("a copy that reads back differently stops the delete", async (t) => {
  const { root, set, store, value } = await open(t);
  const { id, name } = await set(`${root}/a`, "value", "whole");
  const truncating = { ...store, write: (to, _value, options) => store.write(to, credential("value", "who"), options) };

  await t.throwsAsync(trashByCopying(truncating).discard(name, id), { message: /did not read back/ });

  t.is(await value(name), "whole");
});

test("equal values are no interrupted restore, and half a restore is not trashed as the newest", async (t) => {
  const { root, set, store } = await open(t);
  const name = `${root}/a`;
  await set(name, "value", "old");
  await store.trash.discard(name, (await set(name, "value", "new")).id);
  await set(name, "value", "old");
  t.like(await store.trash.inspect(name), { state: "superseded" });
  await store.delete(name);

  const write = (to, given, options) =>
    to === name && options.replaces ? Promise.reject(new Error("stopped")) : store.write(to, given, options);
  await t.throwsAsync(trashByCopying({ ...store, write }).restore(name), { message: "stopped" });
  await t.throwsAsync(store.trash.purge(name), { message: /was interrupted/ });
  await discard(store, name);
  await store.trash.restore(name);

  t.deepEqual(await readableValues(store, name), ["old", "new"]);
});

test("a state key is never trashed, even below a later version", async (t) => {
  const { store } = await devServer(t);
  const key = await store.write("/key", newStateKey(), { replaces: null, metadata: null, stateKey: true });
  await store.write("/key", credential("value", "x"), { replaces: key.id, metadata: null, stateKey: true });

  await t.throwsAsync(discard(store, "/key"), { code: "protected" });

  t.deepEqual(await store.list("/"), ["/key"]);
});

test("the trash needs read, write and delete on the name and on its sibling", async (t) => {
  const { set, as, value } = await devServer(t);
  const grant = (path) => ({ path, operations: ["read", "write", "delete"] });
  const narrow = await connect(t, as("narrow", [grant("/a")]));
  const store = await connect(t, as("exact", [grant("/a"), grant("/a.credhub-tf-trash")]));
  await set("/a", "value", "x");

  t.is(await narrow.trash.inspect("/a"), null);
  await t.throwsAsync(discard(narrow, "/a"), {
    message: /Grant this identity "read", "write" and "delete" on "\/a\.credhub-tf-trash"/,
  });
  await discard(store, "/a");
  await store.trash.restore("/a");
  t.is(await value("/a"), "x");
  await discard(store, "/a");
  await store.trash.purge("/a");
  t.is(await store.trash.inspect("/a"), null);
});
