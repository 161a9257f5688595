import test from "ava";
import { createWorld, onEachFlavour, succeeds, unknownUntilApply } from "../../simulation/world.js";

const name = "/secret/app";
const generic = (data_json_wo, others = {}) => ({
  "credhub_generic.a": { name, type: "json", data_json_wo, ...others },
});
const warningsOf = async (host) =>
  (await succeeds(host.plan())).warnings.map(({ summary, detail }) => `${summary}: ${detail}`);
const advice = "To leave other keys alone, give the resource key or keys.";

onEachFlavour("a plan that rewrites a map names the keys, and no value", async (t, { host, set }) => {
  t.deepEqual(await warningsOf(host.configure(generic({ same: "s", edited: "canary-1" }))), []);
  await succeeds(host.apply());
  t.deepEqual(await warningsOf(host), []);
  await set(name, "json", { same: "s", edited: "canary-1", theirs: "canary-2" });

  const plan = await host.configure(generic({ same: "s", edited: "canary-3", added: "canary-4" })).plan();

  t.deepEqual(await warningsOf(host), [
    `"/secret/app" will be rewritten: It adds "added". It changes "edited". It removes "theirs". ${advice}`,
  ]);
  t.notRegex(JSON.stringify(plan.changes), /canary|theirs/);
});

onEachFlavour("an unknown value is warned of only if someone else has written", async (t, { host, set }) => {
  await succeeds(host.configure(generic({ own: "1" })).apply());
  t.deepEqual(await warningsOf(host.configure(generic({ own: unknownUntilApply("2") }))), []);

  await set(name, "json", { own: "1", theirs: "x" });

  t.regex((await warningsOf(host)).join(), /not known until apply. It removes whichever of "own", "theirs" it lacks/);
});

onEachFlavour("that holds for a write that is certain too, and for a replacement", async (t, { flavour }) => {
  for (const isTainted of [false, true]) {
    const { host, set } = createWorld(flavour);
    await succeeds(host.configure(generic({ own: "1" }, { data_wo_version: 1 })).apply());
    if (isTainted) host.taint("credhub_generic.a");
    host.configure(generic({ own: unknownUntilApply("2") }, { data_wo_version: 2 }));
    t.deepEqual(await warningsOf(host), []);

    await set(name, "json", { own: "1", theirs: "x" });

    t.regex((await warningsOf(host)).join(), /whichever of "own", "theirs"/);
  }
});

onEachFlavour("a map that only its resource wrote is warned of when its set of keys changes", async (t, { host }) => {
  await succeeds(host.configure(generic({ a: "1", b: "1" })).apply());

  t.deepEqual(await warningsOf(host.configure(generic({ a: "2", b: "1" }))), []);
  t.regex((await warningsOf(host.configure(generic({ a: "2" })))).join(), /It changes "a". It removes "b"./);
});

onEachFlavour("an imported map is warned of until the resource has written it", async (t, { host, set }) => {
  await set(name, "json", { own: "1", theirs: "x" });
  await succeeds(host.configure(generic({ own: "1" }, { data_wo_version: 1 })).import("credhub_generic.a", name));
  await succeeds(host.apply());
  host.configure(generic({ own: unknownUntilApply("2") }, { data_wo_version: 2 }));

  t.regex((await warningsOf(host)).join(), /whichever of "own", "theirs"/);
  await succeeds(host.apply());
  t.deepEqual(await warningsOf(host.configure(generic({ own: unknownUntilApply("3") }, { data_wo_version: 3 }))), []);
});

test("overwriting a map says what it loses, whatever the new type", async (t) => {
  const { host, set } = createWorld("vault");
  await set(name, "json", { username: "u", password: "p", host: "h" });

  for (const [blocks, changes] of [
    [generic({ host: "h" }, { on_exists: "overwrite" }), 'It removes "password", "username".'],
    [
      { "credhub_password.a": { name, on_exists: "overwrite" } },
      'It changes "password". It removes "host", "username".',
    ],
  ])
    t.deepEqual(await warningsOf(host.configure(blocks)), [`"/secret/app" will be rewritten: ${changes} ${advice}`]);
});

test("the replacement of a tainted resource says which keys it drops, unless it adopts the map", async (t) => {
  for (const [blocks, isDropped] of [
    [generic({ own: "1" }, { data_wo_version: 1 }), true],
    [generic({ own: "1" }, { data_wo_version: 1, on_exists: "adopt" }), false],
    [generic({ own: "1" }, { data_wo_version: 1, on_exists: "adopt", on_destroy: "delete" }), true],
    [{ "credhub_password.a": { name } }, true],
  ]) {
    const { host, set, value } = createWorld("vault");
    await succeeds(host.configure(blocks).apply());
    await set(name, "json", { own: "1", password: "p", theirs: "x" });
    host.taint(Object.keys(blocks)[0]);

    const isAnnounced = /It removes .*"theirs"/.test((await warningsOf(host)).join());
    await succeeds(host.apply());

    t.deepEqual([isAnnounced, value(name).theirs === undefined], [isDropped, isDropped], JSON.stringify(blocks));
  }
});
