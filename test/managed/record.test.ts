// What the record costs, what it reveals, and what becomes of it when a write stops halfway.
import test from "ava";
import { promoteVersion } from "../../src/rotation/promote.js";
import { credhubTf, credhubTfSucceeds } from "../simulation/commands.js";
import { createWorld, onEachFlavour, ref, succeeds, summaries } from "../simulation/world.js";
import { managing } from "../support/managed.js";

const name = "/secret/db";
const [db, promotion] = ["credhub_password.db", "credhub_promotion.db"];
const rotated = (round, body) => ({ name, ...body, rotation_triggers: { round: String(round) } });
const staged = (round, body) => ({
  [db]: rotated(round, { staged: true, ...body }),
  "ephemeral.credhub_password.db": { cred_id: ref(db, "id") },
  [promotion]: { cred_id: ref(db, "id") },
});

/** Lists the requests of a run, each as its method and the end of its name. */
async function requestsOf({ server }, run) {
  server.calls.length = 0;
  await succeeds(run());
  return server.calls.map((call) => `${call.method} ${call.name?.replace(name, "") ?? ""}`.trim());
}

async function assertAtMost(t, most, requesting) {
  const requests = await requesting;
  t.true(requests.length <= most, `${requests.length} requests: ${requests.join(", ")}`);
}

test("on Vault a plain secret has no sibling, a refresh takes 1 request and a rotation 5", async (t) => {
  const world = createWorld("vault");
  const { host } = world;
  await succeeds(host.configure({ [db]: rotated(1) }).apply());

  t.deepEqual(await requestsOf(world, () => host.plan()), ["read"]);
  for (const round of [2, 3])
    await assertAtMost(
      t,
      5,
      requestsOf(world, () => host.configure({ [db]: rotated(round) }).apply()),
    );
  t.deepEqual(world.server.contents.names(), [name]);
});

test("on Vault a staged key's rotation takes at most 20 requests", async (t) => {
  const world = createWorld("vault");
  await succeeds(world.host.configure(staged(1, { key: "token" })).apply());

  for (const round of [2, 3])
    await assertAtMost(
      t,
      20,
      requestsOf(world, () => world.host.configure(staged(round, { key: "token" })).apply()),
    );
});

onEachFlavour(
  "a plan of a staged secret takes 2 requests, as it did when the staged copy was kept",
  async (t, world) => {
    await succeeds(world.host.configure(staged(1)).apply());
    t.deepEqual((await requestsOf(world, () => world.host.plan())).sort(), ["read", "read .credhub-tf-record"]);
  },
);

const trashings = {
  "a secret": (round) => ({ [db]: rotated(round) }),
  "a staged secret": staged,
  "a staged key": (round) => staged(round, { key: "token" }),
};
for (const [what, blocks] of Object.entries(trashings)) {
  test(`on Vault trashing ${what} takes at most 10 requests, however many versions it has`, async (t) => {
    const world = createWorld("vault", { maxVersions: 500 });
    for (let count = 0; count < 200; count++)
      world.server.contents.put(name, what === "a staged key" ? { count } : { password: "p" });
    const adopting = (round) => ({
      ...blocks(round),
      [db]: { ...blocks(round)[db], on_exists: "overwrite", on_destroy: "trash" },
    });
    await succeeds(world.host.configure(adopting(1)).apply());

    await assertAtMost(
      t,
      10,
      requestsOf(world, () => world.host.configure({}).apply()),
    );
    t.deepEqual(
      world.server.contents.names().filter((each) => !each.endsWith("-keys")),
      [name],
    );
  });
}

onEachFlavour("a plan reads a map once for all its owners, whatever its neighbours have written", async (t, world) => {
  const { host, set, value } = world;
  const owners = Array.from({ length: 30 }, (_, at) => [
    [`credhub_generic.k${at}`, { name, key: `k${at}`, type: "value", data_value_wo: `value ${at}` }],
    [`ephemeral.credhub_value.k${at}`, { cred_id: ref(`credhub_generic.k${at}`, "id") }],
  ]);
  await succeeds(host.configure(Object.fromEntries(owners.flat())).apply());

  t.is((await requestsOf(world, () => host.plan())).length, 2);

  for (let count = 0; count < 100; count++) await set(name, "json", { ...value(name), count });
  t.is((await requestsOf(world, () => host.plan())).length, 3);
  t.deepEqual((await host.plan()).actions, {});
});

onEachFlavour("no sibling holds a published value, or anything that depends on a value", async (t, { flavour }) => {
  const siblingsFor = async (pin) => {
    const world = createWorld(flavour);
    await world.set(name, "json", { pin });
    for (const round of [1, 2]) await succeeds(world.host.configure(staged(round, { key: "token" })).apply());
    const siblings = world.server.contents.names().filter((each) => each !== name);
    const text = JSON.stringify(siblings.map(world.values));
    for (const map of world.values(name)) t.false(map.token !== undefined && text.includes(map.token));
    return text;
  };

  const text = await siblingsFor("1234");
  t.regex(text, /password:token/);
  // Every digest in a record is that of a version's id.
  t.notRegex(text.replaceAll(/"(mark|replaces|version)":"\w+"/g, ""), /[0-9a-f]{32}/);
});

onEachFlavour("the record forgets an owner that has gone", async (t, { host, value }) => {
  for (let round = 0; round < 4; round++)
    await succeeds(
      host.configure({ [`credhub_password.k${round}`]: { name, key: `k${round}`, on_destroy: "delete" } }).apply(),
    );

  const { origins, owners } = value(`${name}.credhub-tf-keys`).keys;
  t.deepEqual([origins.flatMap(({ keys }) => keys), owners.map(({ owner }) => owner)], [["k3"], ["password:k3"]]);
});

for (const count of [63, 64]) {
  test(`a secret with ${count} keys of metadata is rotated, trashed and restored`, async (t) => {
    const world = createWorld("vault");
    const metadata = Object.fromEntries(Array.from({ length: count }, (_, at) => [`key${at}`, "x"]));
    for (const round of [1, 2]) await succeeds(world.host.configure({ [db]: rotated(round, { metadata }) }).apply());
    await succeeds(world.host.apply());
    t.deepEqual((await world.host.plan()).actions, {});
    const before = world.values(name);

    await succeeds(world.host.destroy());
    await credhubTfSucceeds(world, "restore", name);
    t.deepEqual([world.values(name), (await world.store.read(name)).metadata], [before, metadata]);
  });
}

test("a recipe that an operator has erased is recorded again by the next apply", async (t) => {
  const world = createWorld("vault");
  const { host, server } = world;
  await succeeds(host.configure({ [db]: { name, length: 41 } }).apply());
  const before = host.attributes(db);
  server.contents.putMetadata(name, {});

  t.deepEqual(summaries((await succeeds(host.apply())).warnings), [`The recipe of "${name}" will be recorded again`]);
  t.deepEqual([host.attributes(db), (await host.plan()).actions], [before, {}]);
  await credhubTfSucceeds(world, "rotate", name);
  t.is(world.value(name).length, 41);
});

for (const [what, body] of Object.entries({ "a secret": {}, "a key": { key: "token" } })) {
  onEachFlavour(
    `a rotate of ${what} that is cut off anywhere says so, and the next one works`,
    async (t, { flavour }) => {
      for (let at = 1, hasStruck = true; hasStruck; at++) {
        const world = createWorld(flavour);
        await succeeds(world.host.configure({ [db]: { name, length: 41, ...body } }).apply());
        world.server.setFault({ at, kind: "outage" });
        const { ok } = await credhubTf(world, "rotate", name, body);
        hasStruck = world.server.faultStruck;
        world.server.setFault();

        t.is(ok, !hasStruck, `at request ${at}`);
        await credhubTfSucceeds(world, "rotate", name, body);
        t.is((world.value(name).token ?? world.value(name)).length, 41);
      }
    },
  );

  test(`a creation of ${what} whose record fails is reported, and mended by the next apply`, async (t) => {
    const world = createWorld("vault");
    world.server.setFault({ on: (call) => call.changes && world.value(name) !== undefined });
    const { warnings } = await succeeds(world.host.configure({ [db]: { name, length: 41, ...body } }).apply());
    const first = world.value(name);

    t.deepEqual(summaries(warnings), ["The value is in place, but a step was left undone"]);
    await succeeds(world.host.apply());
    t.deepEqual(world.value(name), first);
    await credhubTfSucceeds(world, "rotate", name, body);
  });
}

onEachFlavour("staged keys of two states that apply at once are all published", async (t, world) => {
  // The simulated hosts share the process's clock and take turns, so the two states are driven through the handle.
  for (let round = 0; round < 8; round++) {
    const staging = ["a", "b"].map(async (key) => {
      const owner = managing(await world.server.open(), name, { type: "password", key });
      const { id, value } = await owner.stage({ type: "password", parameters: {} });
      await promoteVersion(owner.secret, id);
      return [key, value.reveal()];
    });
    t.deepEqual(Object.fromEntries(await Promise.all(staging)), world.value(name));
  }
});

// Hosts compare the private notes too, and `plan -refresh-only -detailed-exitcode` would report drift.
onEachFlavour("a refresh changes nothing that an apply has left in state", async (t, { host }) => {
  const promoted = (address, body) => ({
    [address]: body,
    [`credhub_promotion.${address.split(".")[1]}`]: { cred_id: ref(address, "id") },
  });
  const blocks = (round) => ({
    [db]: rotated(round, { rotate_interval: "30d" }),
    "credhub_password.key": rotated(round, { name: "/secret/map", key: "token" }),
    "credhub_generic.it": { name: "/secret/it", type: "value", data_value_wo: `value ${round}`, on_drift: "repair" },
    "ephemeral.credhub_password.db": { cred_id: ref(db, "id") },
    "ephemeral.credhub_password.key": { cred_id: ref("credhub_password.key", "id") },
    ...promoted("credhub_password.staged", rotated(round, { name: "/secret/staged", staged: true })),
    ...promoted("credhub_password.staged_key", rotated(round, { name: "/secret/map", key: "next", staged: true })),
    ...promoted("credhub_user.logins", rotated(round, { name: "/secret/user", usernames: ["a", "b"] })),
    ...promoted("credhub_generic.given", {
      name: "/secret/given",
      type: "value",
      data_value_wo: `value ${round}`,
      staged: true,
    }),
  });
  for (const round of [1, 2]) {
    await succeeds(host.configure(blocks(round)).apply());
    const applied = JSON.stringify(host.state, null, 1);
    await succeeds(host.apply({ refreshOnly: true }));
    t.is(JSON.stringify(host.state, null, 1), applied);
  }
});

const scheduledIn = async (world) =>
  (await credhubTfSucceeds(world, "status", "--path=/secret")).secrets.filter(({ due_at }) => due_at);

for (const body of [{}, { key: "token" }, { staged: true }]) {
  onEachFlavour(`a retained ${JSON.stringify(body)} is due only while some state manages it`, async (t, world) => {
    const blocks = {
      [db]: { name, rotate_interval: "30d", on_exists: "adopt", ...body },
      ...(body.staged && { [promotion]: { cred_id: ref(db, "id") } }),
    };
    const [first, second] = [world.host, world.newHost()];
    for (const host of [first, second]) await succeeds(host.configure(blocks).apply());
    const before = world.values(name);

    await succeeds(first.configure({}).apply());
    t.is((await scheduledIn(world)).length, 1);
    t.deepEqual((await succeeds(second.configure({}).apply())).warnings, []);
    t.deepEqual([await scheduledIn(world), world.values(name)], [[], before]);
  });
}

onEachFlavour("a restored secret is not due until a resource manages it again", async (t, world) => {
  const blocks = { [db]: { name, rotate_interval: "30d", on_exists: "adopt", on_destroy: "trash" } };
  await succeeds(world.host.configure(blocks).apply());
  await succeeds(world.host.configure({}).apply());

  await credhubTfSucceeds(world, "restore", name);
  t.deepEqual(await scheduledIn(world), []);
  await succeeds(world.host.configure(blocks).apply());
  t.is((await scheduledIn(world)).length, 1);
});

onEachFlavour("a plan reads each plain secret once, and at most searches once besides", async (t, world) => {
  const blocks = Array.from({ length: 20 }, (_, at) => [
    [`credhub_password.p${at}`, { name: `${name}${at}`, rotate_interval: "30d" }],
    [`ephemeral.credhub_password.p${at}`, { cred_id: ref(`credhub_password.p${at}`, "id") }],
  ]);
  await succeeds(world.host.configure(Object.fromEntries(blocks.flat())).apply());

  await assertAtMost(
    t,
    21,
    requestsOf(world, () => world.host.plan()),
  );
});

onEachFlavour("a staged version keeps its value when a later one is announced and never written", async (t, world) => {
  const stage = () => managing(world.store, name).stage({ type: "password", parameters: {} });
  const [first] = [await stage(), await stage()];
  const { store } = world;
  const failing = { ...store, generator: { ...store.generator, generate: () => Promise.reject(new Error("down")) } };
  await t.throwsAsync(managing(failing, name).stage({ type: "password", parameters: {} }), { message: "down" });
  await stage();

  const found = await managing(world.store, name).secret.version(first.id);
  t.is(found.value.reveal(), first.value.reveal());
});

onEachFlavour("a staged key that was overtaken stays so when a person puts the old value back", async (t, world) => {
  const { host, set, value } = world;
  await succeeds(host.configure(staged(1, { key: "token" })).apply());
  const first = value(name);
  await credhubTfSucceeds(world, "rotate", name, { key: "token" });

  for (const map of [{ token: "by hand" }, first]) {
    await set(name, "json", map);
    await succeeds(host.apply());
    t.deepEqual(value(name), map);
  }
});
