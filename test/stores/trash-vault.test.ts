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
  const { root, folder, vault, set, store, environment } = await open(t);
  // A store that has changed a secret takes someone else's change for a lagging server, and waits. This one only reads.
  const reader = await connect(t, environment);
  const value = async (name) => (await reader.read(name)).value.reveal();
  let count = 0;

  /** Each grant is withheld on a secret of its own, because a use that is refused may already have done a part. */
  async function needs(more, { arrange, use, check }) {
    const grants = Object.entries({ data: "read", ...more });
    for (const lacking of grants) {
      const leaf = `secret-${++count}`;
      const [name, path] = [`${root}/${leaf}`, (section) => `secret/${section}/${folder}/${leaf}`];
      const as = async (held) => {
        const rules = Object.fromEntries(held.map(([section, capability]) => [path(section), [capability]]));
        return (await connect(t, await vault.as(rules))).trash;
      };
      const { id } = await set(name, "value", "one");
      await arrange?.(name);

      const [section, capability] = lacking;
      const others = grants.filter((grant) => grant !== lacking);
      // Vault hides a mount from an identity that has no grant in it, so then no grant can be named.
      const message = others.length
        ? new RegExp(`"${path(section)}".*Grant this identity "${capability}" on`)
        : /No mount holds .* or this identity has no access to it/;
      await t.throwsAsync(use(await as(others), name, id), { code: "forbidden", message });
      await check(name, await use(await as(grants), name, id));
    }
  }
  const trashed = (name) => discard(store, name);
  const superseded = (name) => trashed(name).then(() => set(name, "value", "two"));
  const purge = (trash, name) => trash.purge(name);

  await needs(
    { metadata: "update", delete: "update" },
    {
      use: (trash, name, id) => trash.discard(name, id),
      check: async (name) => t.like(await reader.trash.inspect(name), { state: "trashed" }),
    },
  );
  await needs(
    {},
    {
      arrange: trashed,
      use: (trash, name) => trash.awaitingRestore(name),
      check: (_name, awaiting) => t.deepEqual(awaiting, {}),
    },
  );
  await needs(
    { metadata: "update", undelete: "update" },
    {
      arrange: trashed,
      use: (trash, name) => trash.restore(name),
      check: async (name) => t.is(await value(name), "one"),
    },
  );
  await needs(
    { metadata: "update", destroy: "update" },
    {
      arrange: superseded,
      use: purge,
      check: async (name) => t.deepEqual([await reader.trash.inspect(name), await value(name)], [null, "two"]),
    },
  );
  await needs(
    { metadata: "delete" },
    {
      arrange: trashed,
      use: purge,
      check: (name) => t.throwsAsync(reader.history(name), { code: "not_found" }),
    },
  );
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
