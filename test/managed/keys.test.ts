import test from "ava";
import { readEarlier, readVersion } from "../../src/managed/reading.js";
import { keysMeantBy } from "../../src/managed/requests.js";
import { promoteVersion } from "../../src/rotation/promote.js";
import { documentOf } from "../../src/secrets/credential.js";
import { formatOwnedId, parseOwnedId } from "../../src/secrets/owned-keys.js";
import { newStateKey } from "../../src/secrets/state-key.js";
import { onAnyStore } from "../simulation/any-store.js";
import { createWorld, onEachFlavour } from "../simulation/world.js";
import { managing } from "../support/managed.js";
import { onEachStore } from "../support/matrix.js";
import { connect, credential, vaultFixture } from "../support/stores.js";

const token = { type: "password", key: "token" };
const login = { type: "user", fields: { username: "db.user", password: "db.pass" } };
const recipe = { type: "password", parameters: { length: 12 } };
const over = (version) => ({ replaces: version?.id ?? null, metadata: null });
const mapOf = async (store, name) => documentOf(await store.read(name));

/** A patch changes some keys and keeps the others, as a person does with `vault kv patch`. */
const patcher =
  ({ store, set }, name) =>
  async (changes) =>
    set(name, "json", { ...(await mapOf(store, name)), ...changes });

onAnyStore("an owner's writes and removal leave every other key as it was", async (t, world) => {
  const { root, store, set, reopen } = world;
  const name = `${root}/app`;
  const others = { host: "db", port: 5432, nested: { a: [1, null] }, none: null, empty: "", constructor: "c" };
  await set(name, "json", others, { team: "web" });
  const view = managing(await reopen(), name, token);

  const writeOver = (seen) => view.secret.write(seen, credential("password", "late"), { metadata: null });
  const absent = await view.look();
  const first = await view.write(recipe);
  await t.throwsAsync(writeOver(absent), { code: "conflict" });
  const stale = await view.look();
  const second = await view.rotate();
  await t.throwsAsync(writeOver(stale), { code: "conflict" });

  t.deepEqual(await mapOf(store, name), { ...others, token: second.value.reveal() });
  t.regex(second.value.reveal(), /^\w{12}$/);
  t.is((await readEarlier(await reopen(), name, 1, token)).value.reveal(), first.value.reveal());
  await view.remove("delete");
  t.deepEqual(await mapOf(store, name), others);
  t.deepEqual((await store.read(name)).metadata, { team: "web" });
  await t.throwsAsync(view.read(), { code: "not_found", message: /lacks the key "token"/ });
});

onAnyStore("an id stays, and stays readable, however often neighbours write", async (t, world) => {
  const name = `${world.root}/app`;
  const patch = patcher(world, name);
  const fresh = async (owned) => managing(await world.reopen(), name, owned);
  const own = await (await fresh(token)).write(recipe);
  const isIntact = async () => {
    t.like(await (await fresh(token)).read(), { id: own.id, createdAt: own.createdAt, records: own.records });
    t.is((await readVersion(await world.reopen(), own.id)).value.reveal(), own.value.reveal());
  };

  for (let count = 0; count < 12; count++) await patch({ count });
  await isIntact();
  const neighbour = await fresh(login);
  for (let count = 0; count < 12; count++)
    await neighbour.write(credential("user", { username: "u", password: `p${count}` }));
  await isIntact();

  await (await fresh(token)).rotate();
  t.is((await readVersion(await world.reopen(), own.id)).value.reveal(), own.value.reveal());
});

onEachFlavour("a change of the key is seen even if its version has been pruned", async (t, { flavour }) => {
  const world = createWorld(flavour, { maxVersions: 10 });
  const name = "/secret/app";
  const view = managing(world.store, name, token);
  const own = await view.write(recipe);

  await patcher(world, name)({ token: "by hand" });
  for (let count = 0; count < 12; count++) await patcher(world, name)({ count });

  t.not((await view.read()).id, own.id);
  await t.throwsAsync(view.rotate(), { message: /not known to have been generated/ });
  const old = readVersion(await world.server.open(), own.id);
  if (world.flavour === "vault") await t.throwsAsync(old, { code: "pruned" });
  else t.is((await old).value.reveal(), own.value.reveal());
});

onEachFlavour("in random histories, an id names one value and moves only with its keys", async (t, world) => {
  const name = "/secret/app";
  const views = [token, login].map((owned) => managing(world.store, name, owned));
  const values = [
    () => credential("password", pick("ab")),
    () => credential("user", { username: "u", password: pick("ab") }),
  ];
  let seed = 7;
  const pick = (choices) => {
    seed = (seed * 48271) % 2147483647;
    return choices[seed % choices.length];
  };
  const current = [];
  for (const index of [0, 1]) current[index] = await views[index].write(values[index]());
  const named = new Map();

  for (let step = 0; step < 400; step++) {
    const key = pick(["token", "db.user", "db.pass", "own 0", "own 1", ...Array(12).fill("other")]);
    const index = { "own 0": 0, "own 1": 1 }[key];
    if (index === undefined) await patcher(world, name)({ [key]: pick("abc") });
    else current[index] = await views[index].write(values[index]());

    for (const [place, view] of views.entries()) {
      const version = await view.read();
      const isUntouched = !(place === 0 ? ["token"] : ["db.user", "db.pass"]).includes(key);
      // Only what an owner wrote is on record from the start.
      if (isUntouched && current[place].isOwn !== false) t.is(version.id, current[place].id, `step ${step}`);
      current[place] = { ...version, isOwn: isUntouched && current[place].isOwn !== false };
      t.deepEqual(version.value.reveal(), named.get(version.id) ?? version.value.reveal(), `step ${step}`);
      named.set(version.id, version.value.reveal());
    }
    const id = pick([...named.keys()].slice(-6));
    const pinned = await readVersion(world.store, id).catch((error) => t.is(error.code, "pruned") && undefined);
    if (pinned) t.deepEqual(pinned.value.reveal(), named.get(id), `step ${step}`);
  }
});

test("a map that is deleted and written again does not inherit its origins", async (t) => {
  const world = createWorld("vault");
  const name = "/secret/app";
  const view = managing(world.store, name, token);
  for (let count = 0; count < 15; count++) await view.write(recipe);
  await world.store.delete(name);

  const own = await view.write(recipe);
  for (let count = 0; count < 12; count++) await patcher(world, name)({ count });

  t.like(await view.read(), { id: own.id, records: own.records });
});

onEachStore("owners in separate processes who write at once lose no key", async (t, { root, store, environment }) => {
  const name = `${root}/app`;
  const keys = ["a", "b", "c", "d"];
  const views = await Promise.all(
    keys.map(async (key) => managing(await connect(t, environment), name, { type: "password", key })),
  );
  let written = [];

  for (let round = 0; round < 12; round++) {
    written = await Promise.all(views.map((view) => view.write(recipe)));

    t.deepEqual(await mapOf(store, name), Object.fromEntries(keys.map((key, at) => [key, written[at].value.reveal()])));
    for (const [index, view] of views.entries()) t.is((await view.read()).id, written[index].id);
  }
});

onEachStore("owners in separate processes stage and publish at once", async (t, { root, store, environment }) => {
  const name = `${root}/app`;
  const keys = ["a", "b"];
  const views = await Promise.all(
    keys.map(async (key) => managing(await connect(t, environment), name, { type: "password", key })),
  );
  async function rotate(view) {
    const { id, value } = await view.stage(recipe);
    await promoteVersion(view.secret, id);
    return value.reveal();
  }

  for (let round = 0; round < (process.env.CREDHUB_TEST_SERVER ? 28 : 4); round++) {
    const [a, b] = await Promise.all(views.map(rotate));
    t.deepEqual(await mapOf(store, name), { a, b });
  }
});

test("without check-and-set, a write that undid a person's and an owner's puts both back", async (t) => {
  const world = createWorld("credhub");
  const name = "/secret/app";
  await world.set(name, "json", { host: "old", gone: "x" });
  const neighbour = managing(world.store, name, login);
  let theirs;
  const racing = {
    ...world.server.open(),
    server: {},
    async write(...[, value, options]) {
      racing.write = world.store.write;
      await world.set(name, "json", { host: "new" });
      theirs = await neighbour.write(credential("user", { username: "u", password: "p" }));
      return world.store.write(name, value, { ...options, replaces: (await world.store.read(name)).id });
    },
  };

  const own = await managing(racing, name, token).write(credential("password", "t"));

  t.deepEqual(world.values(name).at(-2), { host: "old", gone: "x", token: "t" });
  t.deepEqual(world.value(name), { host: "new", "db.user": "u", "db.pass": "p", token: "t" });
  t.is((await neighbour.read()).id, theirs.id);
  t.is((await managing(world.store, name, token).read()).id, own.id);
});

test("without check-and-set, a repair that lands on another repair is not taken for a person's write", async (t) => {
  const world = createWorld("credhub");
  const name = "/secret/app";
  const start = await world.set(name, "json", { a: "old", b: "old", c: "old" });
  const ownerOf = (key, store = world.store) => managing(store, name, { type: "password", key });
  const renew = async (key, store) => ownerOf(key, store).write(credential("password", "new"));
  const landsAfter = (others, more = {}) => ({
    ...world.server.open(),
    server: {},
    async write(to, value, options) {
      if (to !== name) return world.store.write(to, value, options);
      await others.shift()?.();
      return world.store.write(name, value, { ...options, replaces: (await world.store.read(name)).id });
    },
    ...more,
  });
  const written = {};
  let stale = 2;
  const first = async () => (written.a = await renew("a"));
  const late = async () =>
    (written.c = await renew(
      "c",
      landsAfter([], {
        readOnce: (at, how) => (at === name && stale-- > 0 ? Promise.resolve(start) : world.store.readOnce(at, how)),
      }),
    ));

  written.b = await renew("b", landsAfter([first, late]));

  t.deepEqual(world.value(name), { a: "new", b: "new", c: "new" });
  t.deepEqual(world.values(name).at(-2), { a: "new", b: "new", c: "old" });
  for (const key of ["a", "b", "c"]) t.is((await ownerOf(key).read()).id, written[key].id);
});

onEachFlavour(
  "a fault at any call of a write, a move to the trash or a restore loses nothing",
  async (t, { flavour }) => {
    const name = "/secret/app";
    const moves = [(view) => view.write(recipe), (view) => view.remove("trash").then(() => view.restore())];
    for (const move of moves) {
      for (let step = 2, hasStruck = true; hasStruck; step++) {
        const world = createWorld(flavour);
        await world.set(name, "json", { host: "db" });
        const view = managing(world.store, name, token);
        const own = await view.write(recipe);
        world.server.setFault({ at: Math.floor(step / 2), when: step % 2 ? "after" : "before", kind: "outage" });

        await move(managing(world.server.open(), name, token, { warn() {} })).catch((error) =>
          t.is(error.code, "unavailable"),
        );

        hasStruck = world.server.faultStruck;
        if ((await view.inspect())?.state === "trashed") await view.restore();
        t.like(world.value(name), move === moves[0] ? { host: "db" } : { host: "db", token: own.value.reveal() });
        t.truthy(world.value(name).token);
      }
    }
  },
);

onAnyStore("trashed keys outlast the map's versions, and come back still rotatable", async (t, world) => {
  const name = `${world.root}/app`;
  await world.set(name, "json", { host: "db" });
  const view = managing(await world.reopen(), name, login);
  const own = await view.write({ type: "user", parameters: { username: "u" } });

  await view.remove("trash");
  t.deepEqual(await mapOf(world.store, name), { host: "db" });
  for (let count = 0; count < 11; count++) await patcher(world, name)({ count });
  t.deepEqual(await keysMeantBy(world.store, name, { type: "json", key: "db.pass" }), login);
  t.like(await view.inspect(), { state: "trashed", versions: 1 });

  t.deepEqual((await view.restore()).value.reveal(), own.value.reveal());
  t.is(await view.inspect(), null);
  t.like((await view.rotate()).value.reveal(), { username: "u" });
});

onEachFlavour("a secret that is no map is refused", async (t, { flavour, set, store, versionCount }) => {
  await (flavour === "credhub" ? set("/secret/a", "password", "p") : set("/secret/a", "json", { value: "p" }));
  const writing = managing(store, "/secret/a", token).write(credential("password", "t"));

  if (flavour === "credhub") await t.throwsAsync(writing, { message: /is of type password, so it was left as it is/ });
  else t.deepEqual(await writing.then(() => mapOf(store, "/secret/a")), { value: "p", token: "t" });
  t.is(versionCount("/secret/a"), flavour === "credhub" ? 1 : 2);
});

test("the keys of a state key are not moved to the trash", async (t) => {
  const { store } = createWorld("vault");
  await store.write("/secret/key", newStateKey(), { ...over(null), stateKey: true });
  const view = managing(store, "/secret/key", { type: "value", key: "value" });

  await t.throwsAsync(view.remove("trash"), { message: /is a state encryption key/ });
  t.is(await view.inspect(), null);
});

test("on Vault, an identity that is granted only the map writes, and is told what it goes without", async (t) => {
  const { vault, folder, root } = await vaultFixture.open(t);
  const variables = await vault.as({ [`secret/data/${folder}/app`]: ["create", "read", "update"] });
  const caveats = [];
  const view = managing(await connect(t, variables), `${root}/app`, token, { warn: (caveat) => caveats.push(caveat) });

  const own = await view.write(recipe);

  t.regex(caveats.join(), /its record was not.*app\.credhub-tf-keys"/);
  t.is((await view.read()).id, own.id);
});

test("ids, notes and the record keep their stored formats", async (t) => {
  const fields = { certificate: "tls.crt", private_key: "a#b@c,d=é?", ca: "ca.crt" };
  const parsed = { origin: "/s/a#b@1@2026-01-01T00:00:00Z", owned: { type: "certificate", fields }, absent: ["ca"] };
  const id = `${parsed.origin}#certificate:ca=ca.crt?,certificate=tls.crt,private_key=a%23b%40c%2Cd%3D%C3%A9%3F`;
  t.is(formatOwnedId(parsed), id);
  t.deepEqual(parseOwnedId(id), parsed);
  t.is(parseOwnedId("/s/a#password:x@1@2026-01-01T00:00:00Z"), undefined);

  const [credhub, vault] = [createWorld("credhub"), createWorld("vault")];
  const [name, records] = ["/secret/a", { recipe: { length: 12 } }];
  await managing(credhub.store, name, token).write(credential("password", "t"), { records });
  t.like((await credhub.store.read(name)).records, { merge: { owner: "password:token", records, base: null } });

  await managing(vault.store, name, token).write(credential("password", "t"), { records });
  const { id: origin, createdAt: at } = await vault.store.read(name);
  t.deepEqual(vault.value("/secret/a.credhub-tf-keys"), {
    format: 3,
    keys: {
      through: origin,
      origins: [{ id: origin, at, keys: ["token"] }],
      owners: [{ owner: "password:token", origin, records }],
    },
  });
});
