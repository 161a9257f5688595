import test from "ava";
import { documentOf } from "../../../src/secrets/credential.js";
import { nextNameOf } from "../../../src/secrets/reserved-names.js";
import { createWorld, onEachFlavour, ref, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const name = "/secret/app";
const [a, b] = ["credhub_password.a", "credhub_password.b"];
const login = { name, username: "app", keys: { username: "user", password: "pass" } };

/** A person reads and edits the map by hand. `churn` writes more versions than Vault keeps. */
function personIn({ server, set }) {
  const map = () => documentOf(server.contents.current(name));
  const patch = (changes) => set(name, "json", JSON.parse(JSON.stringify({ ...map(), ...changes })));
  async function churn() {
    for (let count = 0; count < 12; count++) await patch({ count });
  }
  return { map, patch, churn };
}

const actionsOf = async (host) => (await succeeds(host.plan())).actions;

onEachFlavour("a resource that is pointed at a map is told how to own a part of it", async (t, { host, set }) => {
  await set("/secret/map", "json", { host: "db" });
  for (const [address, body, advice] of [
    ["credhub_password.a", {}, 'set key = "KEY".'],
    ["credhub_user.a", { username: "app" }, 'set keys = { username = "KEY", password = "KEY" }.'],
  ]) {
    const { errors } = await host
      .configure({ [address]: { name: "/secret/map", on_exists: "adopt", ...body } })
      .apply();
    t.true(errors[0].detail.includes(advice), errors[0].detail);
  }
});

onEachFlavour("owners in one run share a map, and each destroys only its own", async (t, world) => {
  const { host } = world;
  const { map, patch } = personIn(world);
  const supplied = { name, key: "port", type: "value", data_value_wo: "5432" };
  host.parallelism = 10;
  await succeeds(
    host.configure({ [a]: { name, key: "a" }, "credhub_user.u": login, "credhub_generic.g": supplied }).apply(),
  );
  t.deepEqual(Object.keys(map()).sort(), ["a", "pass", "port", "user"]);
  t.deepEqual(await actionsOf(host), {});
  await patch({ host: "db" });
  const { a: _removed, ...others } = map();

  const { warnings } = await succeeds(
    host.configure({ "credhub_user.u": login, "credhub_generic.g": supplied }).apply(),
  );
  t.deepEqual(summaries(warnings), ['"/secret/app" will lose the key "a" to the trash']);
  t.deepEqual(map(), others);

  await succeeds(host.destroy());
  t.deepEqual(map(), { host: "db" });
});

onEachFlavour("neighbours move nothing, whether the key was generated, adopted or imported", async (t, world) => {
  const { host, set } = world;
  const { map, churn } = personIn(world);
  await set(name, "json", { adopted: "kept-1", imported: "kept-2" });
  const owners = {
    [a]: { name, key: "own", on_drift: "repair" },
    [b]: { name, key: "adopted", on_exists: "adopt", on_drift: "repair" },
  };
  const blocks = {
    ...owners,
    "credhub_generic.c": { name, key: "imported", type: "password", data_value_wo: "kept-2" },
    "ephemeral.credhub_password.a": { cred_id: ref(a, "id") },
    import: { "credhub_generic.c": `${name}#imported` },
  };
  await succeeds(host.configure(blocks).apply());
  const pins = () => [a, b, "credhub_generic.c"].map(host.attributes, host).map(({ id, revision }) => [id, revision]);
  const [before, own] = [pins(), map().own];

  await churn();

  t.deepEqual((await succeeds(host.apply())).actions, {});
  t.deepEqual(pins(), before);
  t.like(map(), { own, adopted: "kept-1", imported: "kept-2" });
});

test("a key that is only adopted keeps its id through pruning", async (t) => {
  const world = createWorld("vault");
  await world.set(name, "json", { token: "kept" });
  await succeeds(world.host.configure({ [a]: { name, key: "token", on_exists: "adopt" } }).apply());
  const { id } = world.host.attributes(a);

  await personIn(world).churn();

  await succeeds(world.host.apply());
  t.is(world.host.attributes(a).id, id);
});

test("an import that was never applied keeps its schedule when its version is pruned", async (t) => {
  const world = createWorld("vault");
  await world.set(name, "json", { token: "kept" });
  world.host.configure({ [a]: { name, key: "token", rotation_triggers: { imported: "true" } } });
  await succeeds(world.host.import(a, `${name}#token`));
  const { last_generation } = world.host.attributes(a);
  world.clock.advanceDays(10);

  await personIn(world).churn();

  t.deepEqual((await succeeds(world.host.apply())).actions, {});
  t.like(world.host.attributes(a), { last_generation });
});

onEachFlavour("a saved plan applies after neighbours wrote, but not after its own key changed", async (t, world) => {
  const { host } = world;
  const { map, patch, churn } = personIn(world);
  const round = (count) => host.configure({ [a]: { name, key: "token", rotation_triggers: { count } } });
  await succeeds(round("1").apply());
  const first = map().token;

  const plan = await round("2").plan();
  await churn();
  await succeeds(host.applySaved(plan));
  t.not(map().token, first);
  t.is(map().count, 11);

  const stale = await round("3").plan();
  await patch({ token: "by hand" });
  t.deepEqual(summaries((await host.applySaved(stale)).errors), ["Conflict in the store"]);
  t.is(map().token, "by hand");
});

onEachFlavour("on_exists and on_drift speak of the key", async (t, world) => {
  const { host, set } = world;
  const { map, patch } = personIn(world);
  await set(name, "json", { token: "theirs", host: "db" });

  const { errors } = await host.configure({ [a]: { name, key: "token" } }).apply();
  t.regex(errors[0].detail, /^"\/secret\/app#token" is in the store already/);

  await succeeds(host.configure({ [a]: { name, key: "token", on_exists: "overwrite" } }).apply());
  t.not(map().token, "theirs");
  await patch({ token: "by hand" });
  await succeeds(host.apply());
  t.deepEqual([map().token, await actionsOf(host)], ["by hand", {}]);

  await succeeds(host.configure({ [a]: { name, key: "token", on_exists: "overwrite", on_drift: "repair" } }).apply());
  await patch({ token: "again" });
  await succeeds(host.apply());
  t.not(map().token, "again");

  await patch({ token: undefined });
  t.deepEqual(await actionsOf(host), { [a]: "create" });
  t.is(map().host, "db");
});

onEachFlavour("a replacement never leaves the key absent, and another key is a rename", async (t, world) => {
  const { host, set, values } = world;
  const { map } = personIn(world);
  await set(name, "json", { host: "db" });
  await succeeds(host.configure({ [a]: { name, key: "old" }, [b]: { name, key: "b" } }).apply());
  const [first, count] = [map(), values(name).length];

  await succeeds(host.apply({ replace: [a, b] }));
  t.true(
    values(name)
      .slice(count)
      .every((version) => version.old && version.b),
  );
  t.not(map().old, first.old);

  const { actions, warnings } = await succeeds(
    host.configure({ [a]: { name, key: "new" }, [b]: { name, key: "b" } }).apply(),
  );
  t.deepEqual(actions, { [a]: "replace" });
  t.deepEqual(summaries(warnings), ['"/secret/app" will lose the key "old" to the trash']);
  t.deepEqual(Object.keys(map()).sort(), ["b", "host", "new"]);

  host.taint(a);
  const tainted = await succeeds(host.configure({ [a]: { name, key: "third" }, [b]: { name, key: "b" } }).apply());
  t.deepEqual(summaries(tainted.warnings), ["The secret was kept"]);
  t.deepEqual(Object.keys(map()).sort(), ["b", "host", "new", "third"]);
});

test("plans that would undo an owner or break a reader are refused", async (t) => {
  const token = { name, key: "token" };
  const whole = { name, type: "json", data_json_wo: { a: "b" }, on_exists: "adopt" };
  const cases = [
    [{}, { [a]: token, [b]: token }, "Two resources claim one key"],
    [
      { [a]: token },
      { [a]: token, "credhub_user.u": { ...login, keys: { username: "u", password: "token" } } },
      "Two resources claim one key",
    ],
    [{ [a]: token }, { [a]: token, "credhub_generic.g": whole }, "Two resources claim one key"],
    [{ [a]: token }, { [b]: token }, "One resource would delete the secret of another"],
    [
      { "credhub_generic.g": { ...whole, on_exists: "fail" } },
      { [a]: token },
      "One resource would delete the secret of another",
    ],
    [{ [a]: token }, { "data.credhub_password.a": token }, "A secret that is still read would be removed"],
    [
      { [a]: token },
      { "data.credhub_json.a": { name, keys: { t: "token" } } },
      "A secret that is still read would be removed",
    ],
    [{ [a]: token }, { [a]: { name } }, "The owned keys cannot change like this"],
    [{ [a]: { name } }, { [a]: token }, "The owned keys cannot change like this"],
    [{ [a]: token }, { [a]: { name, key: unknownUntilApply("token") } }, "The owned keys are not known yet"],
    [{}, { [a]: { ...token, metadata: { team: "web" } } }, "Metadata belongs to the whole secret"],
    [{}, { "credhub_ssh.a": { name, keys: { private_key: "id" } } }, "Invalid keys"],
  ];
  for (const [before, after, refusal] of cases) {
    const { host } = createWorld("vault");
    await succeeds(host.configure(before).apply());
    t.deepEqual(summaries((await host.configure(after).plan()).errors), [refusal], JSON.stringify(after));
  }
});

onEachFlavour("a reader of other keys does not hold a key back", async (t, { host, set }) => {
  await set(name, "json", { host: "db" });
  const readers = { "data.credhub_json.all": { name }, "data.credhub_value.host": { name, key: "host" } };
  await succeeds(
    host.configure({ [a]: { name, key: unknownUntilApply("token") }, [b]: { name, key: "b" }, ...readers }).apply(),
  );

  t.deepEqual((await succeeds(host.configure(readers).apply())).actions, { [a]: "delete", [b]: "delete" });
});

onEachFlavour("trashed keys come back when they are adopted", async (t, world) => {
  const { host } = world;
  const { map, patch } = personIn(world);
  await succeeds(host.configure({ "credhub_user.u": { ...login, on_destroy: "trash" } }).apply());
  await patch({ host: "db" });
  const before = map();

  const { plan } = await succeeds(host.destroy());
  t.regex(plan.warnings[0].detail, /credhub-tf restore \/secret\/app --keys password=pass,username=user$/);
  t.deepEqual(map(), { host: "db" });

  await succeeds(host.configure({ "credhub_user.u": { ...login, on_exists: "adopt" } }).apply());
  t.deepEqual(map(), before);
});

onEachFlavour("a key that holds an empty string comes back from the trash too", async (t, world) => {
  const { host, set } = world;
  const before = { user: "app", pass: "" };
  await set(name, "json", before);
  await succeeds(host.configure({ "credhub_user.u": { ...login, on_exists: "adopt", on_destroy: "trash" } }).apply());

  await succeeds(host.destroy());
  await succeeds(host.apply());

  t.deepEqual(personIn(world).map(), before);
});

onEachFlavour("an import names its keys, and takes only a whole value", async (t, { host, set, flavour }) => {
  await set(name, "json", { user: "app", pass: "p", "a,b": "c" });
  host.configure({ "credhub_user.u": login, [a]: { name, key: "a,b" }, [b]: { name: "/secret/odd#name" } });

  for (const [id, refusal] of [
    [`${name}#pass`, /Write NAME, or NAME#username=KEY,password=KEY/],
    [`${name}#username=user,password=typo`, /lacks the key "typo"/],
  ])
    t.regex((await host.import("credhub_user.u", id)).errors[0].detail, refusal);
  await succeeds(host.import("credhub_user.u", `${name}#password=pass,username=user`));
  await succeeds(host.import(a, `${name}#a%2Cb`));
  t.like(host.attributes("credhub_user.u"), login);
  t.like(host.attributes(a), { name, key: "a,b" });

  if (flavour === "credhub") return;
  await set("/secret/odd#name", "password", "p");
  await succeeds(host.import(b, "/secret/odd#name"));
  t.like(host.attributes(b), { name: "/secret/odd#name", key: null });
});

onEachFlavour(
  "a user whose password key is absent is not adopted, and one that loses it is warned of",
  async (t, world) => {
    const { host, set } = world;
    await set(name, "json", { user: "app" });

    const { errors } = await host.configure({ "credhub_user.u": { ...login, on_exists: "adopt" } }).apply();
    t.deepEqual(summaries(errors), ["The secret has only some of the keys"]);

    await succeeds(host.configure({ "credhub_user.u": { ...login, on_exists: "overwrite" } }).apply());
    await personIn(world).patch({ pass: undefined });
    t.true(summaries((await host.plan()).warnings).includes("An owned key is gone"));
  },
);

onEachFlavour("a certificate in keys follows its CA", async (t, world) => {
  const { host, value } = world;
  const { map } = personIn(world);
  const keys = { certificate: "tls.crt", private_key: "tls.key", ca: "ca.crt" };
  const blocks = (round) => ({
    "credhub_certificate.ca": { name: "/secret/ca", common_name: "ca", is_ca: true, rotation_triggers: { round } },
    "credhub_certificate.leaf": { name, keys, common_name: "a", ca: ref("credhub_certificate.ca", "name") },
  });
  await succeeds(host.configure(blocks("1")).apply());
  t.deepEqual((await host.plan()).warnings, []);

  await succeeds(host.configure(blocks("2")).apply());
  await succeeds(host.apply());

  t.is(map()["ca.crt"], value("/secret/ca").certificate);
  t.is(host.attributes("credhub_certificate.leaf").certificate, map()["tls.crt"]);
});

onEachFlavour("staged keys wait beside each other, and are published one by one", async (t, world) => {
  const { host, set } = world;
  const { map, churn } = personIn(world);
  await set(name, "json", { host: "db" });
  const owner = (key, round) => ({ name, key, staged: true, rotation_triggers: { round } });
  const siblingsWithValues = () => world.server.contents.names().filter((each) => each.endsWith("-next"));
  const promotion = (address) => ({ cred_id: ref(address, "id") });
  const blocks = (round) => ({
    [a]: owner("a", round),
    [b]: owner("b", round),
    "credhub_promotion.a": promotion(a),
    "ephemeral.credhub_password.a": { name, cred_id: ref(a, "id") },
  });

  await succeeds(host.configure(blocks("1")).apply());
  t.deepEqual(Object.keys(map()).sort(), ["a", "host"]);
  t.deepEqual(await actionsOf(host), { [b]: "update" });

  const first = map();
  await succeeds(host.configure({ ...blocks("2"), "credhub_promotion.b": promotion(b) }).apply());
  t.not(map().a, first.a);
  t.deepEqual(Object.keys(map()).sort(), ["a", "b", "host"]);
  t.deepEqual(siblingsWithValues(), []);
  await churn();
  t.deepEqual(await actionsOf(host), {});

  await succeeds(host.destroy());
  t.deepEqual(map(), { host: "db", count: 11 });
  t.deepEqual(world.server.contents.names().sort(), [name, `${name}.credhub-tf-keys`]);
});

test("a key that is staged over a person's value still waits when that value's version is pruned", async (t) => {
  const world = createWorld("vault");
  const { host } = world;
  const { map, patch, churn } = personIn(world);
  const owner = (round) => ({ [a]: { name, key: "token", staged: true, rotation_triggers: { round } } });
  const promotion = { "credhub_promotion.a": { cred_id: ref(a, "id") } };
  await succeeds(host.configure({ ...owner("1"), ...promotion }).apply());
  await patch({ token: "by hand" });
  await succeeds(host.configure(owner("2")).apply());
  const { token } = world.value(nextNameOf(name, { key: "token" }));

  await churn();

  await succeeds(host.configure({ ...owner("2"), ...promotion }).apply());
  t.is(map().token, token);
});
