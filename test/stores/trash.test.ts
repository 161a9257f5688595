import { orMissing } from "../../src/stores/errors.js";
import { onAnyStore } from "../simulation/any-store.js";
import { faultProxy } from "../support/fault-proxy.js";
import { onEachStore } from "../support/matrix.js";
import { connect } from "../support/stores.js";
import { readableValues } from "../support/trash.js";

onAnyStore("a trashed secret is unreadable until it is restored", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  const old = await set(name, "password", "one");
  const { id } = await set(name, "password", "two", { owner: "web" });
  await t.throwsAsync(store.trash.discard(name, old.id), { code: "conflict" });
  t.is(await store.trash.inspect(name), null);

  await store.trash.discard(name, id);
  await store.trash.discard(name, id);
  await t.throwsAsync(store.read(name), { code: "not_found" });
  await t.throwsAsync(store.readVersion(old.id), { code: "not_found" });
  t.like(await store.trash.inspect(name), { state: "trashed", versions: 2, formerId: id });

  const restored = await store.trash.restore(name);
  t.deepEqual([restored.value.reveal(), restored.metadata], ["two", { owner: "web" }]);
  t.deepEqual(await readableValues(store, name), ["one", "two"]);
  t.is(await store.trash.inspect(name), null);
  t.deepEqual(await store.list(root), [name]);
});

onAnyStore("every generation stays restorable", async (t, { root, set, generate, store }) => {
  const name = `${root}/a`;
  await store.trash.discard(name, (await set(name, "password", "first")).id);
  const second = await generate(name, "password", {}, { owner: "web" });

  t.deepEqual((await store.read(name)).metadata, { owner: "web" });
  t.like(await store.trash.inspect(name), { state: "superseded", versions: 1 });

  await store.trash.discard(name, second.id);
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["first", second.value.reveal()]);
});

onAnyStore("a live secret is restored over, or beside, only on request", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  await set(name, "value", "one");
  await store.trash.discard(name, (await set(name, "value", "two", { owner: "web" })).id);
  await set(name, "value", "live");
  await t.throwsAsync(store.trash.restore(name), { code: "conflict", message: /--overwrite.*--as OTHER/ });
  await t.throwsAsync(store.trash.restoreAs(name, name), { code: "conflict" });

  t.deepEqual((await store.trash.restoreAs(name, `${root}/b`)).metadata, { owner: "web" });
  t.deepEqual(await readableValues(store, `${root}/b`), ["one", "two"]);
  t.is(await store.trash.inspect(`${root}/b`), null);
  t.deepEqual(await readableValues(store, name), ["live"]);

  t.is((await store.trash.restore(name, { overwrite: true })).value.reveal(), "two");
  const order = !store.rules.listsRoot ? ["one", "two", "live", "two"] : ["live", "one", "two"];
  t.deepEqual(await readableValues(store, name), order);
  t.is(await store.trash.inspect(name), null);
});

onAnyStore("purge removes what is trashed, and nothing that is live", async (t, { root, set, store }) => {
  const [free, used] = [`${root}/free`, `${root}/used`];
  for (const name of [free, used]) await store.trash.discard(name, (await set(name, "value", "old")).id);
  await set(used, "value", "live");
  for (const name of [free, used, free, used]) await store.trash.purge(name);

  t.deepEqual(await store.list(root), [used]);
  t.deepEqual(await readableValues(store, used), ["live"]);
  t.is(await store.trash.inspect(used), null);
  await t.throwsAsync(store.trash.restore(free), { code: "not_found", message: /holds nothing/ });
});

onAnyStore("deleting a live secret leaves an earlier one in the trash", async (t, { root, set, store }) => {
  const name = `${root}/a`;
  await store.trash.discard(name, (await set(name, "value", "trashed")).id);
  const { id } = await set(name, "value", "deleted");

  await store.delete(name);

  await t.throwsAsync(store.readVersion(id));
  t.is((await store.trash.restore(name)).value.reveal(), "trashed");
  t.false((await readableValues(store, name)).includes("deleted"));
});

const isChange = ({ method, url }) => method !== "GET" && !url.includes("oauth");

/**
 * `act` runs with every change from the nth on refused, for n = 1, 2, … until it succeeds, each time on a new secret.
 * `check` then sees what was left.
 */
async function stoppedAtEveryChange(t, { root, environment }, { prepare, act, check }) {
  const proxy = await faultProxy(t, environment);
  const store = await connect(t, proxy.environment);
  for (let allowed = 0; ; allowed++) {
    const name = `${root}/s${allowed}`;
    const prepared = await prepare(name);
    let changes = 0;
    proxy.fault = (request) => (isChange(request) && ++changes > allowed ? { status: 400 } : undefined);
    const failure = await act(store, name, prepared).then(
      () => undefined,
      (error) => error,
    );
    if (!failure) return t.true(allowed > 1);
    t.is(failure.code, "refused");
    await check(name, prepared);
  }
}

async function twoVersions({ set }, name) {
  await set(name, "password", "old");
  return (await set(name, "password", "new")).id;
}

onEachStore("a discard that stops anywhere loses nothing, and copies nothing twice", (t, backend) => {
  const { store } = backend;
  return stoppedAtEveryChange(t, backend, {
    prepare: (name) => twoVersions(backend, name),
    act: ({ trash }, name, id) => trash.discard(name, id),
    async check(name, id) {
      const isReadable = (await orMissing(store.read(name))) !== null;
      t.is((await store.trash.inspect(name)) === null, isReadable);
      await store.trash.discard(name, id);
      await store.trash.restore(name);
      t.deepEqual(await readableValues(store, name), ["old", "new"]);
    },
  });
});

onEachStore("a restore that stops anywhere is reported, and finished by the next", (t, backend) => {
  const { store, value } = backend;
  return stoppedAtEveryChange(t, backend, {
    prepare: async (name) => store.trash.discard(name, await twoVersions(backend, name)),
    act: ({ trash }, name) => trash.restore(name),
    async check(name) {
      t.true((await store.trash.inspect(name)) !== null || (await value(name)) === "new");
      await store.trash.restore(name);
      t.deepEqual(await readableValues(store, name), ["old", "new"]);
      t.is(await store.trash.inspect(name), null);
    },
  });
});

async function trashedUnderLive(backend, name) {
  await backend.store.trash.discard(name, await twoVersions(backend, name));
  await backend.set(name, "password", "live");
}

onEachStore("a restore over a live secret that stops anywhere is finished by the next", (t, backend) => {
  const { store, value } = backend;
  return stoppedAtEveryChange(t, backend, {
    prepare: (name) => trashedUnderLive(backend, name),
    act: ({ trash }, name) => trash.restore(name, { overwrite: true }),
    async check(name) {
      await store.trash.restore(name, { overwrite: true });
      t.is(await value(name), "new");
      t.is((await readableValues(store, name)).length, !store.rules.listsRoot ? 4 : 3);
    },
  });
});

onEachStore("a restore after a later secret was deleted is finished by the same command", (t, backend) => {
  const { store, value } = backend;
  return stoppedAtEveryChange(t, backend, {
    prepare: (name) => trashedUnderLive(backend, name).then(() => store.delete(name)),
    act: ({ trash }, name) => trash.restore(name),
    async check(name) {
      await store.trash.restore(name);
      t.deepEqual([await value(name), await store.trash.inspect(name)], ["new", null]);
    },
  });
});

onEachStore("a restore under another name that stops anywhere is reported there, and finished", (t, backend) => {
  const { store, value } = backend;
  return stoppedAtEveryChange(t, backend, {
    prepare: (name) => trashedUnderLive(backend, name),
    act: ({ trash }, name) => trash.restoreAs(name, `${name}-b`),
    async check(name) {
      const other = `${name}-b`;
      if (await orMissing(store.read(other))) t.like(await store.trash.inspect(other), { state: "restoring" });
      await store.trash.restoreAs(name, other);
      t.deepEqual(await readableValues(store, other), ["old", "new"]);
      t.is(await value(name), "live");
      t.like(await store.trash.inspect(name), { state: "superseded", versions: 2 });
    },
  });
});

onEachStore("a version that is written during a discard stops it", async (t, backend) => {
  const { root, set, store, environment } = backend;
  const name = `${root}/a`;
  const id = await twoVersions(backend, name);
  const proxy = await faultProxy(t, environment);
  proxy.fault = async (request) => {
    if (!isChange(request)) return;
    proxy.fault = () => undefined;
    await set(name, "password", "theirs");
  };

  await t.throwsAsync((await connect(t, proxy.environment)).trash.discard(name, id), { code: "conflict" });

  t.deepEqual(await readableValues(store, name), ["old", "new", "theirs"]);
  t.is(await store.trash.inspect(name), null);
  await store.trash.discard(name, (await store.read(name)).id);
  await store.trash.restore(name);
  t.deepEqual(await readableValues(store, name), ["old", "new", "theirs"]);
});
