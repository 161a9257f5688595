// Nothing here sets an option to be safe. Where a test sets one, it is to show that the harsher choice is honoured.
import test from "ava";
import { credhubTf, credhubTfSucceeds } from "../../simulation/commands.js";
import { createWorld, onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";

const [db, token, whole] = ["credhub_password.db", "credhub_password.token", "credhub_generic.whole"];
const name = "/secret/db";
const owned = ["Another resource owns these keys"];
const rotated = (round, body) => ({ ...body, rotation_triggers: { round: String(round) } });
const holdsAnywhere = ({ server }, text) => JSON.stringify(server.contents.dump()).includes(text);
const maxVersionsOf = ({ server }, path) => server.contents.kv.secrets.get(path).max_versions;

onEachFlavour("a destroy can be undone, with the versions from before an import", async (t, world) => {
  const { host, set, values } = world;
  await set(name, "password", "from-before-the-import-1234567");
  await succeeds(host.configure({ [db]: { name }, import: { [db]: name } }).apply());
  await succeeds(host.configure({ [db]: rotated(1, { name }) }).apply());
  const before = values(name);

  await succeeds(host.destroy());
  t.is(world.value(name), undefined);
  await credhubTfSucceeds(world, "restore", name);

  t.deepEqual([values(name), before.length], [before, 2]);
  await credhubTfSucceeds(world, "rotate", name);
});

onEachFlavour("a placeholder's value comes back after a destroy", async (t, world) => {
  await succeeds(world.host.configure({ "credhub_placeholder.it": { name } }).apply());
  await world.set(name, "value", "from the vendor");
  await succeeds(world.host.destroy());

  await credhubTfSucceeds(world, "restore", name);
  t.is(world.value(name), "from the vendor");
});

test("someone's soft-deleted secret outlives a resource that deletes, and is never adopted", async (t) => {
  const world = createWorld("vault");
  await world.set(name, "password", "theirs");
  world.server.contents.softDelete(name);

  await succeeds(world.host.configure({ [db]: { name, on_exists: "adopt", on_destroy: "delete" } }).apply());
  t.not(world.value(name), "theirs");
  await succeeds(world.host.destroy());

  await credhubTfSucceeds(world, "restore", name);
  t.is(world.value(name), "theirs");
});

for (const on_destroy of [null, "delete"]) {
  onEachFlavour(
    `a removal that no plan could name goes to the trash, with on_destroy = ${on_destroy}`,
    async (t, world) => {
      const body = { on_destroy, lifecycle: { create_before_destroy: true } };
      await succeeds(world.host.configure({ [db]: { name, ...body } }).apply());
      const first = world.value(name);
      world.host.taint(db);
      const renamed = { [db]: { name: "/secret/renamed", ...body }, "data.credhub_password.old": { name } };
      await succeeds(world.host.configure(renamed).apply());

      await credhubTfSucceeds(world, "restore", name);
      t.is(world.value(name), first);
    },
  );
}

test("without the grants for the trash, a destroy fails, names them and deletes nothing", async (t) => {
  const vault = createWorld("vault");
  vault.server.contents.policy = { "secret/data/*": ["create", "read", "update"], "secret/metadata/*": ["delete"] };
  const credhub = createWorld("credhub", { grants: [{ path: name, operations: ["read", "write", "delete"] }] });
  const lacking = [/"update" on "secret\/metadata\/db" and "secret\/delete\/db"/, /on "\/secret\/db.credhub-tf-trash"/];

  for (const [index, { host, value }] of [vault, credhub].entries()) {
    await succeeds(host.configure({ [db]: { name } }).apply());
    t.regex((await host.destroy()).errors[0].detail, lacking[index]);
    t.truthy(value(name) && host.attributes(db));
  }
});

onEachFlavour("deleting a placeholder with a staged owner leaves nothing", async (t, world) => {
  const blocks = {
    "credhub_placeholder.map": { name, on_destroy: "delete" },
    [token]: { name: ref("credhub_placeholder.map", "name"), key: "token", staged: true, on_destroy: "delete" },
  };
  await succeeds(world.host.configure({ ...blocks, "credhub_promotion.it": { cred_id: ref(token, "id") } }).apply());
  await succeeds(world.host.configure({ ...blocks, [token]: rotated(1, blocks[token]) }).apply());

  await succeeds(world.host.destroy());
  t.deepEqual(world.server.contents.names(), []);
});

onEachFlavour("a whole map is neither rewritten nor removed over another state's key", async (t, world) => {
  const { host, value } = world;
  const map = (host) => ({ [whole]: { name, type: "json", data_json_wo: { host } } });
  await succeeds(host.configure(map("a")).apply());
  const other = world.newHost().configure({ [token]: { name, key: "token", on_destroy: "retain" } });
  await succeeds(other.apply());
  const before = value(name);

  const { errors } = await host.configure(map("b")).plan();
  t.deepEqual(summaries(errors), owned);
  t.regex(errors[0].detail, /credhub-tf release \/secret\/db --key token/);
  t.deepEqual(summaries((await host.destroy()).errors), owned);
  t.deepEqual(value(name), before);

  await credhubTfSucceeds(world, "release", name, { key: "token" });
  await succeeds(host.apply());
  t.deepEqual(value(name), { host: "b" });
});

onEachFlavour("keys that another state has taken over are neither changed nor removed", async (t, world) => {
  const { host, value } = world;
  await succeeds(host.configure({ [token]: { name, key: "token" } }).apply());
  const other = world.newHost().configure({ [token]: { name, key: "token", on_exists: "adopt" } });
  await succeeds(other.apply());
  const before = value(name);

  t.deepEqual(summaries((await host.configure({ [token]: rotated(1, { name, key: "token" }) }).apply()).errors), owned);
  t.true(summaries((await succeeds(host.destroy())).warnings).includes("The keys were kept"));
  t.deepEqual(value(name), before);
  await succeeds(other.configure({ [token]: rotated(1, { name, key: "token", on_exists: "adopt" }) }).apply());
});

onEachFlavour("one key of another state's pair is not overwritten", async (t, { host, newHost, value }) => {
  const keys = { username: "user", password: "pass" };
  await succeeds(host.configure({ "credhub_user.u": { name, keys, username: "app" } }).apply());
  const before = value(name);

  const { errors } = await newHost()
    .configure({ [token]: { name, key: "pass", on_exists: "overwrite" } })
    .apply();
  t.deepEqual([summaries(errors), value(name)], [owned, before]);
});

const dozen = (round) =>
  Object.fromEntries(
    Array.from({ length: 12 }, (_, at) => [`credhub_password.k${at}`, rotated(round, { name, key: `k${at}` })]),
  );

onEachFlavour("twelve keys that rotate in one apply can each go back", async (t, world) => {
  await succeeds(world.host.configure(dozen(1)).apply());
  const first = world.value(name);
  await succeeds(world.host.configure(dozen(2)).apply());

  for (const key of Object.keys(first)) await credhubTfSucceeds(world, "rollback", name, { key });
  t.deepEqual(world.value(name), first);
});

test("under an operator's limit, the write that would prune a previous value is refused", async (t) => {
  const world = createWorld("vault", { maxVersions: 10 });
  await succeeds(world.host.configure(dozen(1)).apply());
  const first = world.value(name);

  const { errors } = await world.host.configure(dozen(2)).apply();

  t.is(errors.length, 3);
  t.regex(errors[0].detail, /keeps only 10 version.*vault kv metadata put -max-versions=\d+ secret\/db$/);
  t.is(maxVersionsOf(world, "db"), 0);
  for (const [key, value] of Object.entries(first))
    t.true(
      world.values(name).some((map) => map[key] === value),
      key,
    );
});

for (const wipes of [false, true]) {
  for (const maxVersions of [undefined, 10]) {
    test(`the trash outlasts twelve rotations (limit ${maxVersions}, metadata wiped ${wipes})`, async (t) => {
      const world = createWorld("vault", { maxVersions });
      const { host, server, value } = world;
      await succeeds(host.configure({ [db]: { name } }).apply());
      const first = value(name);
      await succeeds(host.destroy());

      const outcomes = [];
      for (let round = 0; round < 13; round++) {
        if (wipes) server.contents.putMetadata(name, { owner: "x" });
        outcomes.push((await host.configure({ [db]: rotated(round, { name }) }).apply()).ok);
      }

      t.is(outcomes.filter(Boolean).length, maxVersions ? 9 : 13);
      await credhubTfSucceeds(world, "restore", name, { as: "/secret/copy" });
      t.is(value("/secret/copy"), first);
    });
  }
}

test("a restore under another name keeps every version", async (t) => {
  const world = createWorld("vault");
  await world.set(name, "value", "0");
  world.server.contents.kv.secrets.get("db").max_versions = 100;
  for (let count = 1; count < 29; count++) await world.set(name, "value", String(count));
  await world.store.trash.discard(name, world.server.contents.current(name).id);

  t.like(await credhubTfSucceeds(world, "restore", name, { as: "/secret/copy" }), { versions: 29 });
  t.deepEqual(world.values("/secret/copy"), world.values(name));
});

test("with write and no read, a create fails before it replaces a secret", async (t) => {
  const world = createWorld("credhub", { grants: [{ path: "/secret/*", operations: ["write", "delete"] }] });
  await world.set(name, "value", "live");

  const { errors } = await world.host.configure({ [whole]: { name, type: "value", data_value_wo: "new" } }).apply();

  t.regex(errors[0].detail, /Nothing was written\. Grant it "read" on "\/secret\/\*"/);
  t.deepEqual([world.values(name), world.server.contents.names()], [["live"], [name]]);
});

onEachFlavour("an explicit repair holds with data_wo_version", async (t, { host, set, value }) => {
  const body = { name, type: "value", data_value_wo: "configured", data_wo_version: 1, on_drift: "repair" };
  await succeeds(host.configure({ [whole]: body }).apply());
  await set(name, "value", "by hand");

  await succeeds(host.apply());
  t.deepEqual([value(name), (await host.plan()).actions], ["configured", {}]);
});

onEachFlavour("a number that the store would round is refused at plan", async (t, { host }) => {
  const body = { name, type: "json", data_json_wo: '{"third": 0.33333333333333333333333}' };
  t.regex((await host.configure({ [whole]: body }).plan()).errors[0].detail, /would round.*as a string/);
});

test("a key whose origin was pruned has not drifted", async (t) => {
  const world = createWorld("vault", { maxVersions: 10 });
  const { host, set, value } = world;
  await succeeds(host.configure({ [token]: { name, key: "token", on_drift: "repair" } }).apply());
  const first = value(name).token;

  for (let count = 0; count < 24; count++) {
    await set(name, "json", { token: first, count });
    if (count % 12 === 11) await succeeds(host.apply());
  }
  t.is(value(name).token, first);
});

const creations = {
  "a password": { [db]: { name } },
  "a supplied value": { [whole]: { name, type: "value", data_value_wo: "supplied" } },
  "a key": { [token]: { name, key: "token" } },
  "a staged password": { [db]: { name, staged: true } },
};
for (const [what, blocks] of Object.entries(creations)) {
  onEachFlavour(
    `the creation of ${what} is finished by the next apply, wherever the store went away`,
    async (t, { flavour }) => {
      for (let at = 1, hasStruck = true; hasStruck; at++) {
        const { host, server } = createWorld(flavour);
        server.setFault({ at, when: "after", kind: "outage" });
        await host.configure(blocks).apply();
        hasStruck = server.faultStruck;
        server.setFault();

        t.deepEqual((await host.apply()).errors, [], `at request ${at}`);
      }
    },
  );
}

onEachFlavour("a creation that never arrived does not make someone's secret its own", async (t, world) => {
  await world.set(name, "password", "theirs");
  world.clock.advanceDays(1);
  world.server.setFault({ on: "write", kind: "outage" });
  await world.host.configure({ [db]: { name } }).apply();
  world.server.setFault();

  t.deepEqual(summaries((await world.host.apply()).errors), ["The secret already exists"]);
  t.deepEqual(world.values(name), ["theirs"]);
});

onEachFlavour("purge --path empties only the trash that is old enough", async (t, world) => {
  const { host, clock, value } = world;
  const purge = (options) => credhubTf(world, "purge", "--path=/secret", options);
  const [old, recent] = [
    { [db]: { name }, [token]: { name: "/secret/map", key: "token" } },
    { "credhub_password.b": { name: "/secret/b" } },
  ];
  await succeeds(host.configure({ ...old, ...recent }).apply());
  const gone = value(name);
  await succeeds(host.configure(recent).apply());
  clock.advanceDays(31);
  await succeeds(host.destroy());

  t.regex((await purge({})).error, /with --older-than/);
  t.like((await purge({ "older-than": "30d", "dry-run": true })).result, { kept: 1 });
  t.true(holdsAnywhere(world, gone));
  const { result } = await purge({ "older-than": "30d" });

  t.like(result.purged, [
    { name: "/secret/map", keys: "token" },
    { name, versions: 1 },
  ]);
  t.false(holdsAnywhere(world, gone));
  t.false((await credhubTf(world, "restore", "/secret/map", { key: "token" })).ok);
  await credhubTfSucceeds(world, "restore", "/secret/b");
});

test("purge --path leaves what a person deleted", async (t) => {
  const world = createWorld("vault");
  await world.set(name, "password", "theirs");
  world.server.contents.softDelete(name);

  const { purged } = await credhubTfSucceeds(world, "purge", "--path=/secret", { "older-than": "0s" });
  t.like(purged, [{ name, deleted_by_hand: true }]);
  t.true(holdsAnywhere(world, "theirs"));
});

test("purge --path leaves a person's deletion that lies on top of our own trash", async (t) => {
  const world = createWorld("vault");
  await world.store.trash.discard(name, (await world.set(name, "password", "ours")).id);
  await world.set(name, "password", "theirs");
  world.server.contents.softDelete(name);

  const { purged } = await credhubTfSucceeds(world, "purge", "--path=/secret", { "older-than": "0s" });
  t.like(purged, [{ name, deleted_by_hand: true }]);
  t.true(holdsAnywhere(world, "theirs"));
});
