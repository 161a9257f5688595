import test from "ava";
import { newStateKey } from "../../src/secrets/state-key.js";
import { orMissing } from "../../src/stores/errors.js";
import { faultProxy } from "../support/fault-proxy.js";
import { managing } from "../support/managed.js";
import { until } from "../support/process.js";
import { connect, credential, vaultFixture } from "../support/stores.js";
import { readableValues } from "../support/trash.js";

async function open(t) {
  const backend = await vaultFixture.open(t);
  const operator = (action, ...versions) =>
    backend.vault.api("POST", `secret/${action}/${backend.folder}/a`, { versions });
  return { ...backend, name: `${backend.root}/a`, operator };
}
const discard = async (store, name) => store.trash.discard(name, (await store.read(name)).id);

test("an earlier version that an operator deleted is not in the trash, and a deleted secret is", async (t) => {
  const { name, set, store, operator } = await open(t);
  for (const value of ["one", "leaked", "three"]) await set(name, "value", value);
  await operator("delete", 2);
  await discard(store, name);
  await t.throwsAsync(store.read(name), { message: /in the trash.*credhub-tf restore \/secret/ });
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["one", "three"]);

  await operator("delete", 3);
  await t.throwsAsync(store.read(name), { code: "deleted" });
  t.like(await store.trash.inspect(name), { state: "trashed", versions: 1, mayBeForeign: true });
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["one", "three"]);
});

test("the trash is the same after its secret's custom metadata has been replaced", async (t) => {
  const { name, folder, vault, set, store, operator, environment } = await open(t);
  for (const value of ["one", "leaked", "three"]) await set(name, "value", value);
  await operator("delete", 2);
  await discard(store, name);
  await vault.api("POST", `secret/metadata/${folder}/a`, { custom_metadata: { owner: "x" } });

  const { trash } = await connect(t, environment);
  t.like(await trash.inspect(name), { state: "trashed", versions: 2 });
  t.deepEqual((await trash.restore(name)).metadata, { owner: "x" });
  t.deepEqual(await readableValues(await connect(t, environment), name), ["one", "three"]);
});

test("a version that has expired is not in the trash", async (t) => {
  const { name, folder, vault, set, environment } = await open(t);
  await vault.api("POST", `secret/metadata/${folder}/a`, { delete_version_after: "1s" });
  await set(name, "value", "one");
  const store = await connect(t, environment);
  await until(async () => (await orMissing(store.read(name))) === null);

  t.is(await store.trash.inspect(name), null);
});

test("a version that an operator undeleted has left the trash", async (t) => {
  const { name, set, store, operator } = await open(t);
  await set(name, "value", "one");
  await discard(store, name);
  await operator("undelete", 1);
  t.is(await store.trash.inspect(name), null);
});

test("the trash is restored on top of a later version that an operator deleted", async (t) => {
  const { name, set, store, operator } = await open(t);
  await set(name, "value", "one");
  await discard(store, name);
  await set(name, "value", "two");
  await operator("delete", 2);

  t.like(await store.trash.inspect(name), { state: "trashed", mayBeForeign: false, includesForeign: true });
  await store.trash.restore(name);

  t.deepEqual(await readableValues(store, name), ["one", "one"]);
});

test("a state key that an operator deleted is never purged or copied, and can be restored", async (t) => {
  const { name, store, operator, environment } = await open(t);
  const { id } = await store.write(name, newStateKey(), { replaces: null, metadata: null, stateKey: true });
  await operator("delete", 1);
  const { trash } = await connect(t, environment);

  await t.throwsAsync(trash.purge(name), { code: "protected" });
  await t.throwsAsync(trash.restoreAs(name, `${name}-copy`), { code: "protected" });

  t.is((await trash.restore(name)).id, id);
});

test("what an operator deleted stays theirs, and apart from ours, after its values have been read", async (t) => {
  const { name, set, operator, environment } = await open(t);
  const store = await connect(t, environment);
  await set(name, "value", "theirs");
  await operator("delete", 1);
  await store.trash.restoreAs(name, `${name}-copy`);
  t.like(await store.trash.inspect(name), { state: "trashed", mayBeForeign: true });

  const { id } = await store.write(name, credential("value", "ours"), { replaces: null, metadata: null });
  const kept = await store.keptVersions(name, { opensTrash: true });
  t.deepEqual(
    kept.map(({ version }) => version.value.reveal()),
    ["ours", "theirs"],
  );
  t.like(await store.trash.inspect(name), { state: "superseded", mayBeForeign: true });

  await store.trash.discard(name, id);
  t.like(await store.trash.inspect(name), { versions: 2, mayBeForeign: false, includesForeign: true });
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["ours"]);
  t.like(await store.trash.inspect(name), { state: "superseded", versions: 1, mayBeForeign: true });
});

test("an identity that may not delete a trashed secret again does not undelete it to copy it", async (t) => {
  const { name, folder, vault, set, store } = await open(t);
  await store.trash.discard(name, (await set(name, "value", "one")).id);
  const all = ["create", "read", "update"];
  const rules = Object.fromEntries(["data", "metadata", "undelete"].map((part) => [`secret/${part}/${folder}/*`, all]));
  const { trash } = await connect(t, await vault.as(rules));

  await t.throwsAsync(trash.restoreAs(name, `${name}-copy`), { code: "forbidden", message: /secret\/delete\// });

  t.like(await trash.inspect(name), { state: "trashed" });
});

test("versions that were undeleted to be read, and could not be deleted again, are named", async (t) => {
  const { name, set, operator, environment } = await open(t);
  for (const value of ["leaked", "two"]) await set(name, "value", value);
  await operator("delete", 1);
  const proxy = await faultProxy(t, environment);
  let deletes = 0;
  proxy.fault = ({ url }) => url.includes("/delete/") && ++deletes > 1 && { status: 400 };
  const store = await connect(t, proxy.environment);

  await t.throwsAsync(store.keptVersions(name, { opensTrash: true }), {
    message: new RegExp(`may still be readable.*vault kv delete -versions=1 ${name.slice(1)}$`),
  });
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
        ? new RegExp(`(?=.*"${path(section)}").*Grant this identity "${capability}" on`)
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
      use: (trash, name) => trash.inspect(name),
      check: (_name, contents) => t.like(contents, { state: "trashed" }),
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

test("the record of a map's keys goes with the map, and not before", async (t) => {
  const { root, store, versionCount } = await vaultFixture.open(t);
  const names = [`${root}/deleted`, `${root}/trashed`];
  const [deleted, trashed] = names.map((name) => managing(store, name));
  const hasRecords = () => Promise.all(names.map(async (name) => (await versionCount(`${name}.credhub-tf-keys`)) > 0));
  for (const name of names) {
    const owner = managing(store, name, { type: "password", key: "token" });
    await owner.write(credential("password", "guessable"));
    await owner.remove("trash");
  }

  await deleted.purge();
  await trashed.remove("trash");
  t.deepEqual(await hasRecords(), [true, true]);

  await deleted.remove("delete");
  await trashed.purge();
  t.deepEqual(await hasRecords(), [false, false]);
});
