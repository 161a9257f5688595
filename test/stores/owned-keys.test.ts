import test from "ava";
import { keysMeantBy } from "../../src/managed/requests.js";
import { documentOf } from "../../src/secrets/credential.js";
import { formatOwnedId, parseOwnedId } from "../../src/secrets/owned-keys.js";
import { newStateKey } from "../../src/secrets/state-key.js";
import { originEntry } from "../../src/stores/owned-keys/origin-table.js";
import { readAnyVersion } from "../../src/stores/owned-keys/reads.js";
import { withOwnedKeys } from "../../src/stores/owned-keys/view.js";
import { onAnyStore } from "../simulation/any-store.js";
import { createWorld, onEachFlavour } from "../simulation/world.js";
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
  const view = withOwnedKeys(await reopen(), token);

  const first = await view.generator.generate(name, recipe, over(null));
  await t.throwsAsync(view.generator.generate(name, recipe, over(null)), { code: "conflict" });
  const second = await view.generator.regenerate(name);
  await t.throwsAsync(view.write(name, credential("password", "late"), over(first)), { code: "conflict" });

  t.deepEqual(await mapOf(store, name), { ...others, token: second.value.reveal() });
  t.regex(second.value.reveal(), /^\w{12}$/);
  t.is((await view.readBack(name, 1)).value.reveal(), first.value.reveal());
  await view.delete(name);
  t.deepEqual(await mapOf(store, name), others);
  t.deepEqual((await store.read(name)).metadata, { team: "web" });
  await t.throwsAsync(view.read(name), { code: "not_found", message: /lacks the key "token"/ });
});

onAnyStore("an id stays, and stays readable, however often neighbours write", async (t, world) => {
  const name = `${world.root}/app`;
  const patch = patcher(world, name);
  const fresh = async (owned) => withOwnedKeys(await world.reopen(), owned);
  const own = await (await fresh(token)).generator.generate(name, recipe, over(null));
  const isIntact = async () => {
    t.like(await (await fresh(token)).read(name), { id: own.id, createdAt: own.createdAt, records: own.records });
    t.is((await readAnyVersion(await world.reopen(), own.id)).value.reveal(), own.value.reveal());
  };

  for (let count = 0; count < 12; count++) await patch({ count });
  await isIntact();
  const neighbour = await fresh(login);
  let last = null;
  for (let count = 0; count < 12; count++)
    last = await neighbour.write(name, credential("user", { username: "u", password: `p${count}` }), over(last));
  await isIntact();

  await (await fresh(token)).generator.regenerate(name);
  t.is((await readAnyVersion(await world.reopen(), own.id)).value.reveal(), own.value.reveal());
});

onEachFlavour("a change of the key is seen even if its version has been pruned", async (t, world) => {
  const [name, view] = ["/secret/app", withOwnedKeys(world.store, token)];
  const own = await view.generator.generate(name, recipe, over(null));

  await patcher(world, name)({ token: "by hand" });
  for (let count = 0; count < 12; count++) await patcher(world, name)({ count });

  t.not((await view.read(name)).id, own.id);
  await t.throwsAsync(view.generator.regenerate(name), { message: /not known to have been generated/ });
  const old = readAnyVersion(world.store, own.id);
  if (world.flavour === "vault") await t.throwsAsync(old, { code: "pruned" });
  else t.is((await old).value.reveal(), own.value.reveal());
});

onEachFlavour("in random histories, an id names one value and moves only with its keys", async (t, world) => {
  const name = "/secret/app";
  const views = [token, login].map((owned) => withOwnedKeys(world.store, owned));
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
  for (const index of [0, 1]) current[index] = await views[index].write(name, values[index](), over(null));
  const named = new Map();

  for (let step = 0; step < 400; step++) {
    const key = pick(["token", "db.user", "db.pass", "own 0", "own 1", ...Array(12).fill("other")]);
    const index = { "own 0": 0, "own 1": 1 }[key];
    if (index === undefined) await patcher(world, name)({ [key]: pick("abc") });
    else current[index] = await views[index].write(name, values[index](), over(current[index]));

    for (const [place, view] of views.entries()) {
      const version = await view.read(name);
      const isUntouched = !(place === 0 ? ["token"] : ["db.user", "db.pass"]).includes(key);
      // Only what an owner wrote is on record from the start.
      if (isUntouched && current[place].isOwn !== false) t.is(version.id, current[place].id, `step ${step}`);
      current[place] = { ...version, isOwn: isUntouched && current[place].isOwn !== false };
      t.deepEqual(version.value.reveal(), named.get(version.id) ?? version.value.reveal(), `step ${step}`);
      named.set(version.id, version.value.reveal());
    }
    const id = pick([...named.keys()].slice(-6));
    const pinned = await readAnyVersion(world.store, id).catch((error) => t.is(error.code, "pruned") && undefined);
    if (pinned) t.deepEqual(pinned.value.reveal(), named.get(id), `step ${step}`);
  }
});

test("a map that is deleted and written again does not inherit its origins", async (t) => {
  const world = createWorld("vault");
  const [name, view] = ["/secret/app", withOwnedKeys(world.store, token)];
  let last = null;
  for (let count = 0; count < 15; count++) last = await view.generator.generate(name, recipe, over(last));
  await world.store.delete(name);

  const own = await view.generator.generate(name, recipe, over(null));
  for (let count = 0; count < 12; count++) await patcher(world, name)({ count });

  t.like(await view.read(name), { id: own.id, records: own.records });
});

onEachStore("owners in separate processes who write at once lose no key", async (t, { root, store, environment }) => {
  const name = `${root}/app`;
  const keys = ["a", "b", "c", "d"];
  const views = await Promise.all(
    keys.map(async (key) => withOwnedKeys(await connect(t, environment), { type: "password", key })),
  );
  let written = [];

  for (let round = 0; round < 12; round++) {
    written = await Promise.all(
      views.map((view, index) => view.generator.generate(name, recipe, over(written[index]))),
    );

    t.deepEqual(await mapOf(store, name), Object.fromEntries(keys.map((key, at) => [key, written[at].value.reveal()])));
    for (const [index, view] of views.entries()) t.is((await view.read(name)).id, written[index].id);
  }
});

test("without check-and-set, a write that undid a person's and an owner's puts both back", async (t) => {
  const world = createWorld("credhub");
  const name = "/secret/app";
  await world.set(name, "json", { host: "old", gone: "x" });
  const neighbour = withOwnedKeys(world.store, login);
  let theirs;
  const racing = {
    ...world.server.open(),
    server: {},
    async write(...[, value, options]) {
      racing.write = world.store.write;
      await world.set(name, "json", { host: "new" });
      theirs = await neighbour.write(name, credential("user", { username: "u", password: "p" }), over(null));
      return world.store.write(name, value, { ...options, replaces: (await world.store.read(name)).id });
    },
  };

  const own = await withOwnedKeys(racing, token).write(name, credential("password", "t"), over(null));

  t.deepEqual(world.values(name).at(-2), { host: "old", gone: "x", token: "t" });
  t.deepEqual(world.value(name), { host: "new", "db.user": "u", "db.pass": "p", token: "t" });
  t.is((await neighbour.read(name)).id, theirs.id);
  t.is((await withOwnedKeys(world.store, token).read(name)).id, own.id);
});

test("without check-and-set, a repair that lands on another repair is not taken for a person's write", async (t) => {
  const world = createWorld("credhub");
  const name = "/secret/app";
  const start = await world.set(name, "json", { a: "old", b: "old", c: "old" });
  const ownerOf = (key, store = world.store) => withOwnedKeys(store, { type: "password", key });
  const renew = async (key, store) =>
    ownerOf(key, store).write(name, credential("password", "new"), over(await ownerOf(key).read(name)));
  const landsAfter = (others, more = {}) => ({
    ...world.server.open(),
    server: {},
    async write(...[, value, options]) {
      await others.shift()?.();
      return world.store.write(name, value, { ...options, replaces: (await world.store.read(name)).id });
    },
    ...more,
  });
  const written = {};
  const first = async () => (written.a = await renew("a"));
  const late = async () => (written.c = await renew("c", landsAfter([], { read: async () => start })));

  written.b = await renew("b", landsAfter([first, late]));

  t.deepEqual(world.value(name), { a: "new", b: "new", c: "new" });
  t.deepEqual(world.values(name).at(-2), { a: "new", b: "new", c: "old" });
  for (const key of ["a", "b", "c"]) t.is((await ownerOf(key).read(name)).id, written[key].id);
});

onEachFlavour(
  "a fault at any call of a write, a move to the trash or a restore loses nothing",
  async (t, { flavour }) => {
    const name = "/secret/app";
    const moves = [
      (view, own) => view.generator.generate(name, recipe, over(own)),
      (view, own) => view.trash.discard(name, own.id).then(() => view.trash.restore(name)),
    ];
    for (const move of moves) {
      for (let step = 2, hasStruck = true; hasStruck; step++) {
        const world = createWorld(flavour);
        await world.set(name, "json", { host: "db" });
        const view = withOwnedKeys(world.store, token);
        const own = await view.generator.generate(name, recipe, over(null));
        world.server.setFault({ at: Math.floor(step / 2), when: step % 2 ? "after" : "before", kind: "outage" });

        await move(
          withOwnedKeys(world.server.open(), token, () => {}),
          own,
        ).catch((error) => t.is(error.code, "unavailable"));

        hasStruck = world.server.faultStruck;
        if (await view.trash.awaitingRestore(name)) await view.trash.restore(name);
        t.like(world.value(name), move === moves[0] ? { host: "db" } : { host: "db", token: own.value.reveal() });
        t.truthy(world.value(name).token);
      }
    }
  },
);

onAnyStore("trashed keys outlast the map's versions, and come back still rotatable", async (t, world) => {
  const name = `${world.root}/app`;
  await world.set(name, "json", { host: "db" });
  const view = withOwnedKeys(await world.reopen(), login);
  const own = await view.generator.generate(name, { type: "user", parameters: { username: "u" } }, over(null));

  await view.trash.discard(name, own.id);
  t.deepEqual(await mapOf(world.store, name), { host: "db" });
  for (let count = 0; count < 11; count++) await patcher(world, name)({ count });
  t.deepEqual(await keysMeantBy(world.store, name, { type: "json", key: "db.pass" }), login);
  t.like(await view.trash.inspect(name), { state: "trashed", versions: 1 });

  t.deepEqual((await view.trash.restore(name)).value.reveal(), own.value.reveal());
  t.is(await view.trash.inspect(name), null);
  t.like((await view.generator.regenerate(name)).value.reveal(), { username: "u" });
});

onEachFlavour("a secret that is no map is refused", async (t, { flavour, set, store, versionCount }) => {
  await (flavour === "credhub" ? set("/secret/a", "password", "p") : set("/secret/a", "json", { value: "p" }));
  const writing = withOwnedKeys(store, token).write("/secret/a", credential("password", "t"), over(null));

  if (flavour === "credhub") await t.throwsAsync(writing, { message: /is of type password, so it was left as it is/ });
  else t.deepEqual(await writing.then(() => mapOf(store, "/secret/a")), { value: "p", token: "t" });
  t.is(versionCount("/secret/a"), flavour === "credhub" ? 1 : 2);
});

test("a state key is refused before any copy of it is put in the trash", async (t) => {
  const { store } = createWorld("vault");
  await store.write("/secret/key", newStateKey(), { ...over(null), stateKey: true });
  const view = withOwnedKeys(store, { type: "value", key: "value" });

  const { id } = await view.read("/secret/key");
  await t.throwsAsync(view.trash.discard("/secret/key", id), { message: /is a state encryption key/ });

  t.is(await view.trash.inspect("/secret/key"), null);
});

test("on Vault, an identity that is granted only the map writes, and is told what it goes without", async (t) => {
  const { vault, folder, root } = await vaultFixture.open(t);
  const variables = await vault.as({ [`secret/data/${folder}/app`]: ["create", "read", "update"] });
  const caveats = [];
  const view = withOwnedKeys(await connect(t, variables), token, (caveat) => caveats.push(caveat));

  const own = await view.generator.generate(`${root}/app`, recipe, over(null));

  t.regex(caveats.join(), /could not be recorded in ".*app\.credhub-tf-keys"/);
  t.is((await view.read(`${root}/app`)).id, own.id);
});

test("ids, notes, the table of origins and the trash keep their stored formats", async (t) => {
  const fields = { certificate: "tls.crt", private_key: "a#b@c,d=é?", ca: "ca.crt" };
  const parsed = { origin: "/s/a#b@1@2026-01-01T00:00:00Z", owned: { type: "certificate", fields }, absent: ["ca"] };
  const id = `${parsed.origin}#certificate:ca=ca.crt?,certificate=tls.crt,private_key=a%23b%40c%2Cd%3D%C3%A9%3F`;
  t.is(formatOwnedId(parsed), id);
  t.deepEqual(parseOwnedId(id), parsed);
  t.is(parseOwnedId("/s/a#password:x@1@2026-01-01T00:00:00Z"), undefined);
  t.is(
    originEntry("token", "t", { id: "/s/a@1@T" }).digest,
    "54bd982f6f3d6c74acd507e57e3c8e199a531cba3805c76ba9022c1ec5ac4b99",
  );

  const [credhub, vault] = [createWorld("credhub"), createWorld("vault")];
  const options = { ...over(null), records: { recipe: { length: 12 } } };
  const note = { owner: "password:token", records: options.records };
  await withOwnedKeys(credhub.store, token).write("/s/a", credential("password", "t"), options);
  t.like((await credhub.store.read("/s/a")).records, { merge: { ...note, base: null } });
  const own = await withOwnedKeys(vault.store, token).write("/s/a", credential("password", "t"), options);
  const whole = await vault.store.read("/s/a");
  t.deepEqual(vault.value("/s/a.credhub-tf-keys"), {
    through: whole.id,
    origins: [
      { key: "token", id: whole.id, createdAt: whole.createdAt, digest: originEntry("token", "t", whole).digest },
    ],
    writes: [{ id: whole.id, note }],
  });
  await withOwnedKeys(vault.store, token).trash.discard("/s/a", own.id);
  t.deepEqual(vault.value("/s/a.keys-52352fb238654bff.credhub-tf-trash"), { trashed: [{ token: "t" }], id: own.id });
});
