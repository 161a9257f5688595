import test from "ava";
import { credhubTf } from "../../simulation/commands.js";
import { createConsumerWorld, loginsPattern, secretName as name, user } from "../../simulation/consumers.js";
import { flavours } from "../../simulation/stores/server.js";
import { onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";

const places = { whole: {}, "in keys": { keys: { username: "username", password: "password" } } };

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
  await succeeds(
    host
      .configure({
        [user]: { name, username: "a", ...settings },
        "ephemeral.credhub_user.a": { cred_id: ref(user, "id") },
        "database_role.a": {
          name: "a",
          password_wo: ref("ephemeral.credhub_user.a", "password"),
          password_wo_version: ref(user, "revision"),
        },
      })
      .apply(),
  );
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

onEachFlavour("a user has one name or two different ones", async (t, { host }) => {
  const errorsOf = async (body) => summaries((await host.configure({ [user]: { name, ...body } }).plan()).errors);
  for (const body of [{}, { username: "a", usernames: ["a", "b"] }])
    t.deepEqual(await errorsOf(body), ["Choose the user one way"]);
  for (const usernames of [["a"], ["a", "a"], ["a", ""], ["a", "b", "c"]])
    t.deepEqual(await errorsOf({ usernames }), ["Invalid usernames"]);
  t.deepEqual(await errorsOf({ usernames: ["a", "b"], staged: false }), ["Two logins are always staged"]);
});
