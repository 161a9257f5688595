import { orMissing } from "../../src/stores/errors.js";
import { faultProxy } from "../support/fault-proxy.js";
import { onEachStore } from "../support/matrix.js";
import { connect } from "../support/stores.js";
import { readableValues } from "../support/trash.js";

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
