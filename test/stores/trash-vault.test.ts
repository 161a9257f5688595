import test from "ava";
import { newStateKey } from "../../src/secrets/state-key.js";
import { withOwnedKeys } from "../../src/stores/owned-keys/view.js";
import { connect, credential, vaultFixture } from "../support/stores.js";
import { readableValues } from "../support/trash.js";

async function open(t) {
  const backend = await vaultFixture.open(t);
  const operator = (action, ...versions) =>
    backend.vault.api("POST", `secret/${action}/${backend.folder}/a`, { versions });
  return { ...backend, name: `${backend.root}/a`, operator };
}
const discard = async (store, name) => store.trash.discard(name, (await store.read(name)).id);

test("what an operator deleted is not in the trash, and is neither revived nor purged", async (t) => {
  const { name, set, store, operator } = await open(t);
  for (const value of ["one", "leaked", "three"]) await set(name, "value", value);
  await operator("delete", 2);
  await discard(store, name);
  await t.throwsAsync(store.read(name), { message: /in the trash.*credhub-tf restore \/secret/ });
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["one", "three"]);

  await operator("delete", 3);
  t.is(await store.trash.awaitingRestore(name), null);
  await t.throwsAsync(store.trash.restore(name), { code: "not_found" });
  await store.trash.purge(name);
  await t.throwsAsync(store.read(name), { code: "deleted" });
  t.true((await set(name, "value", "four")).followsDeleted);
});

test("a version that an operator undeleted and deleted again is theirs", async (t) => {
  const { name, set, store, operator } = await open(t);
  await set(name, "value", "one");
  await discard(store, name);
  await operator("undelete", 1);
  t.is(await store.trash.inspect(name), null);
  await operator("delete", 1);
  t.is(await store.trash.inspect(name), null);
});

test("the trash is restored on top of a later version that an operator deleted", async (t) => {
  const { name, set, store, operator } = await open(t);
  await set(name, "value", "one");
  await discard(store, name);
  await set(name, "value", "two");
  await operator("delete", 2);

  t.deepEqual(await store.trash.awaitingRestore(name), {});
  await store.trash.restore(name);

  t.deepEqual(await readableValues(store, name), ["one", "one"]);
});

test("a state key is never trashed", async (t) => {
  const { name, store } = await open(t);
  await store.write(name, newStateKey(), { replaces: null, metadata: null, stateKey: true });
  await t.throwsAsync(discard(store, name), { code: "protected" });
});

test("each use of the trash works with exactly its grants, and names the one that it lacks", async (t) => {
  const { name, folder, vault, set, store, value } = await open(t);
  const path = (section) => `secret/${section}/${folder}/a`;
  const as = async (grants) => {
    const rules = Object.entries(grants).map(([section, capability]) => [path(section), [capability]]);
    return (await connect(t, await vault.as({ [path("data")]: ["read"], ...Object.fromEntries(rules) }))).trash;
  };
  async function needs(grants, use) {
    for (const [section, capability] of Object.entries(grants).slice(-1)) {
      const { [section]: _lacking, ...others } = grants;
      const message = new RegExp(`"${path(section)}".*Grant this identity "${capability}" on`);
      await t.throwsAsync(use(await as(others)), { code: "forbidden", message });
    }
    await use(await as(grants));
  }
  const { id } = await set(name, "value", "one");

  await t.throwsAsync((await as({ delete: "update" })).discard(name, id), { message: /metadata.*"update" on/ });
  await needs({ metadata: "update", delete: "update" }, (trash) => trash.discard(name, id));
  t.deepEqual(await (await as({})).awaitingRestore(name), {});
  await needs({ metadata: "update", undelete: "update" }, (trash) => trash.restore(name));
  t.is(await value(name), "one");

  await discard(store, name);
  await set(name, "value", "two");
  await needs({ metadata: "update", destroy: "update" }, (trash) => trash.purge(name));
  await discard(store, name);
  await needs({ metadata: "delete" }, (trash) => trash.purge(name));
  await t.throwsAsync(store.history(name), { code: "not_found" });
});

test("the digests of a map's keys go with the map, and not before", async (t) => {
  const { root, store, versionCount } = await vaultFixture.open(t);
  const owner = withOwnedKeys(store, { type: "password", key: "token" });
  const [deleted, trashed] = [`${root}/deleted`, `${root}/trashed`];
  const tables = () => Promise.all([deleted, trashed].map((name) => versionCount(`${name}.credhub-tf-keys`)));
  for (const name of [deleted, trashed])
    await owner.write(name, credential("password", "guessable"), { replaces: null, metadata: null });

  await store.trash.purge(deleted);
  await store.trash.discard(trashed, (await store.read(trashed)).id);
  t.deepEqual(await tables(), [1, 1]);

  await store.delete(deleted);
  await store.trash.purge(trashed);
  t.deepEqual(await tables(), [0, 0]);
});
