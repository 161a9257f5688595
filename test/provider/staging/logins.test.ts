import { writeFileSync } from "node:fs";
import { join } from "node:path";
import "../../simulation/quick-hashes.js";
import test from "ava";
import { credhubTf } from "../../simulation/commands.js";
import { createConsumerWorld, loginsPattern, secretName as name, promotion, user } from "../../simulation/consumers.js";
import { flavours } from "../../simulation/stores/server.js";
import { onEachFlavour, ref, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";
import { temporaryFolder } from "../../support/process.js";
import { withoutDelete } from "./harness.js";

const places = { whole: {}, "in keys": { keys: { username: "username", password: "password" } } };

const oneLogin = (username, settings) => ({
  [user]: { name, username, ...settings },
  [`ephemeral.credhub_user.${username}`]: { cred_id: ref(user, "id") },
  [`database_role.${username}`]: {
    name: username,
    password_wo: ref(`ephemeral.credhub_user.${username}`, "password"),
    password_wo_version: ref(user, "revision"),
  },
});

/** From its start, the world checks after every request that a client with the published value would be let in. */
function inEachPlace(title, body) {
  for (const flavour of flavours) {
    for (const [place, settings] of Object.entries(places)) {
      test(`${flavour}, ${place}: ${title}`, async (t) => {
        const world = createConsumerWorld(flavour);
        const { host, database, server } = world;
        const published = () => world.value(name);
        const logsIn = (login) => database.passwords[login.username] === login.password;
        const turnedAway = [];
        await body(t, {
          ...world,
          settings,
          published,
          logsIn,
          apply: (more, options) => host.configure(loginsPattern({ ...settings, ...more })).apply(options),
          command: (verb, options) =>
            credhubTf(world, verb, name, { ...(settings.keys && { key: "password" }), ...options }),
          watch() {
            server.afterCall = () => logsIn(published()) || turnedAway.push(published().username);
          },
          async assertSettled(username) {
            t.like(published(), { username });
            t.true(logsIn(published()));
            t.deepEqual((await succeeds(host.plan())).actions, {});
          },
        });
        t.deepEqual(turnedAway, []);
      });
    }
  }
}

inEachPlace("each rotation updates only the idle login, and the last value stays valid", async (t, world) => {
  await succeeds(world.apply());
  world.watch();
  await world.assertSettled("a");

  for (const idle of ["b", "a", "b", "a"]) {
    const before = world.published();
    world.clock.advanceDays(91);
    const { actions } = await succeeds(world.apply());

    t.deepEqual(
      Object.keys(actions).filter((address) => address.startsWith("database_role")),
      [`database_role.${idle}`],
    );
    t.true(world.logsIn(before));
    t.not(world.published().password, before.password);
    await world.assertSettled(idle);
  }
});

inEachPlace("a login that has had no turn is delivered under its own name", async (t, { apply, host }) => {
  await succeeds(apply());
  const { attributes } = await succeeds(
    host.read("ephemeral.credhub_user.it", { cred_id: host.attributes(user).logins.b.id }),
  );
  t.like(attributes, { username: "b" });
});

for (const failing of ["b", "other"]) {
  inEachPlace(`when the consumer ${failing} fails, the published login is left alone`, async (t, world) => {
    const others = ["other"];
    await succeeds(world.apply({ others }));
    world.watch();
    world.clock.advanceDays(91);
    world.database.failing.add(failing);
    t.false((await world.apply({ others })).ok);
    t.like(world.published(), { username: "a" });

    world.database.failing.clear();
    t.is((await succeeds(world.apply({ others }))).actions["database_role.a"], undefined);
    await world.assertSettled("b");
  });
}

inEachPlace("rotate, rollback, a trigger and a replacement all take turns", async (t, world) => {
  await succeeds(world.apply());
  world.watch();
  const first = world.published();

  t.like((await world.command("rotate")).result, { staged: true });
  await succeeds(world.apply());
  await world.assertSettled("b");
  const second = world.published();

  t.true((await world.command("rollback")).ok);
  await succeeds(world.apply());
  await world.assertSettled("a");
  t.deepEqual([world.published().password, world.logsIn(second)], [first.password, true]);

  await succeeds(world.apply({ rotation_triggers: { n: "1" } }));
  await world.assertSettled("b");
  await succeeds(world.apply({ rotation_triggers: { n: "1" } }, { replace: [user] }));
  await world.assertSettled("a");
});

inEachPlace("a pending password that is given up leaves the idle login", async (t, world) => {
  await succeeds(world.apply({ others: ["other"] }));
  world.clock.advanceDays(91);
  await succeeds(world.apply({ others: ["other"] }));
  const [valid, active] = [world.database.passwords.a, world.published()];
  world.watch();
  await world.command("rotate");
  world.database.failing.add("other");
  await world.apply({ others: ["other"] });
  world.database.failing.clear();
  t.not(world.database.passwords.a, valid);

  await world.command("rollback");
  await succeeds(world.apply({ others: ["other"] }));
  await world.assertSettled("b");
  t.deepEqual([world.database.passwords.a, world.published().password], [valid, active.password]);
});

inEachPlace("no command changes the password of the published login", async (t, world) => {
  await succeeds(world.apply());
  const to = world.host.attributes("credhub_promotion.db").id;
  for (const n of ["1", "2"]) await succeeds(world.apply({ rotation_triggers: { n } }));

  t.regex((await world.command("rollback", { to })).error, /would change the password of "a", the published login/);
  t.regex((await world.command("rotate", { "no-staged": true })).error, /has two logins/);
  t.regex((await world.command("rollback", { to, "no-staged": true })).error, /has two logins/);
});

inEachPlace("an existing user moves to two logins with no new password", async (t, world) => {
  const { host, settings } = world;
  await succeeds(host.configure(oneLogin("a", settings)).apply());
  world.watch();
  const first = world.published();

  t.is((await succeeds(world.apply())).actions["database_role.a"], undefined);
  t.deepEqual(world.published(), first);
  await world.assertSettled("a");
  await world.command("rotate");
  await succeeds(world.apply());
  await world.assertSettled("b");
});

inEachPlace("both logins come back from the trash, and from an import", async (t, world) => {
  const { host, database, settings } = world;
  await succeeds(world.apply());
  await succeeds(world.apply({ rotation_triggers: { n: "1" } }));
  const before = { ...database.passwords };
  await succeeds(host.destroy());

  await succeeds(world.apply({ on_exists: "adopt" }));
  t.deepEqual(database.passwords, before);
  host.stateRm(user);
  await succeeds(host.import(user, settings.keys ? `${name}#username=username,password=password` : name));
  await succeeds(world.apply());
  t.deepEqual(database.passwords, before);
  await world.assertSettled("b");
});

inEachPlace("a restored user keeps taking turns", async (t, world) => {
  const { host, database } = world;
  await succeeds(world.apply());
  await succeeds(world.apply({ rotation_triggers: { n: "1" } }));
  const before = { ...database.passwords };
  await succeeds(host.destroy());

  t.true((await world.command("restore")).ok);
  await succeeds(world.apply({ on_exists: "adopt" }));
  t.deepEqual(database.passwords, before);
  world.watch();
  await world.command("rotate");
  await succeeds(world.apply({ on_exists: "adopt" }));
  await world.assertSettled("a");
});

inEachPlace("a user goes back to the one login that is published, with no new password", async (t, world) => {
  const { host, settings } = world;
  await succeeds(world.apply());
  await succeeds(world.apply({ rotation_triggers: { n: "1" } }));
  world.watch();
  const before = world.published();

  await succeeds(host.configure(oneLogin("b", { ...settings, rotation_triggers: { n: "1" } })).apply());

  t.deepEqual([world.published(), host.attributes(user).logins], [before, null]);
  await world.assertSettled("b");
});

inEachPlace("a move to two logins that is also a rotation leaves the existing login alone", async (t, world) => {
  await succeeds(world.host.configure(oneLogin("a", { ...world.settings, rotate_interval: "90d" })).apply());
  world.watch();
  const first = world.published();
  world.clock.advanceDays(91);

  t.is((await succeeds(world.apply())).actions["database_role.a"], undefined);
  t.true(world.logsIn(first));
  await world.assertSettled("b");
});

inEachPlace("a replacement that forgets the old resource gives the idle login its turn", async (t, world) => {
  const { host } = world;
  await succeeds(world.apply({ on_exists: "overwrite" }));
  world.watch();
  const first = world.published();

  await succeeds(host.applySaved(withoutDelete(await host.plan({ replace: [user] }), user)));
  t.true(world.logsIn(first));
  await world.assertSettled("b");
});

inEachPlace("a published login that failed is mended, whatever else the next apply does", async (t, world) => {
  const { host, database, settings } = world;
  const hasty = (rotation_triggers) => ({
    ...loginsPattern({ ...settings, rotation_triggers }),
    [promotion]: { cred_id: ref(user, "id") },
  });
  await succeeds(host.configure(hasty({ n: "0" })).apply());

  for (const [failing, failed, next] of [
    ["b", { n: "1" }, unknownUntilApply({ n: "1" })],
    ["a", { n: "2" }, { n: "3" }],
  ]) {
    database.failing.add(failing);
    t.false((await host.configure(hasty(failed)).apply()).ok);
    database.failing.clear();
    const refused = world.published();
    t.false(world.logsIn(refused));

    await succeeds(host.configure(hasty(next)).apply());
    t.true(world.logsIn(refused));
  }
  await world.assertSettled("b");
});

inEachPlace("a plan without a refresh warns of an overdue rotation, and changes no login", async (t, world) => {
  await succeeds(world.apply());
  world.clock.advanceDays(91);

  const { actions, warnings } = await world.host.plan({ refresh: false });
  t.deepEqual(actions, {});
  t.regex(String(summaries(warnings)), /may be overdue$/);
});

inEachPlace("pins follows a rotation from the command line to its publication", async (t, world) => {
  const file = join(temporaryFolder(), "terraform.tfstate");
  async function counts() {
    const resources = [{ mode: "managed", type: "credhub_user", name: "db", instances: [world.host.state[user]] }];
    writeFileSync(file, JSON.stringify({ version: 4, serial: 1, lineage: "test", resources }));
    const { printed } = await credhubTf(world, "pins", file);
    return JSON.parse(printed.slice(0, printed.lastIndexOf("}") + 1)).counts;
  }
  await succeeds(world.apply());
  t.like(await counts(), { current: 1 });
  await world.command("rotate");
  t.like(await counts(), { behind: 1 });
  world.database.failing.add("b");
  await world.apply();
  t.like(await counts(), { staged: 1 });
  world.database.failing.clear();
  await succeeds(world.apply());
  t.like(await counts(), { current: 1 });
});

async function afterOneRotation(settings, options) {
  const world = createConsumerWorld("vault", options);
  const apply = (n) => succeeds(world.host.configure(loginsPattern({ ...settings, rotation_triggers: { n } })).apply());
  await apply("0");
  const first = world.value(name);
  await apply("1");
  return { ...world, apply, first };
}

test("the idle login keeps its password when Vault prunes its version", async (t) => {
  const whole = await afterOneRotation({}, { maxVersions: 1 });
  const inKeys = await afterOneRotation(places["in keys"]);
  inKeys.server.contents.kv.secrets.get("db").max_versions = 3;
  for (const neighbour of ["1", "2", "3"]) await inKeys.set(name, "json", { ...inKeys.value(name), neighbour });

  for (const { apply, database, first, value, values } of [whole, inKeys]) {
    t.false(JSON.stringify(values(name)).includes(first.password));
    await apply("1");
    t.is(database.passwords.a, first.password);
    await apply("2");
    t.like(value(name), { username: "a", password: database.passwords.a });
  }
});

test("the idle login loses a password whose version was destroyed", async (t) => {
  const { apply, database, server, value } = await afterOneRotation({});
  Object.assign(server.contents.kv.secrets.get("db").versions[1], { destroyed: true, data: null });

  await apply("1");
  t.deepEqual(database.passwords, { a: value(name).password, b: value(name).password });
});

onEachFlavour("a user has one name or two different ones", async (t, { host }) => {
  const errorsOf = async (body) => summaries((await host.configure({ [user]: { name, ...body } }).plan()).errors);
  for (const body of [{}, { username: "a", usernames: ["a", "b"] }])
    t.deepEqual(await errorsOf(body), ["Choose the user one way"]);
  for (const usernames of [["a"], ["a", "a"], ["a", ""], ["a", "b", "c"]])
    t.deepEqual(await errorsOf({ usernames }), ["Invalid usernames"]);
  t.deepEqual(await errorsOf({ usernames: ["a", "b"], staged: false }), ["Two logins are always staged"]);
});
