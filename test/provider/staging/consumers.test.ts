import { secretName as name, promotion, secret, stagedPattern } from "../../simulation/consumers.js";
import { succeeds, summaries } from "../../simulation/world.js";
import { afterFirstApply, next, unpublished } from "./harness.js";

afterFirstApply("a rotation reaches the consumer and is published in one apply", {}, async (t, world) => {
  await world.assertSettled();
  world.clock.advanceDays(91);
  t.deepEqual((await succeeds(world.host.apply())).warnings, []);

  await world.assertSettled();
  t.deepEqual(world.values(name), [world.first, world.database.passwords.app]);
  t.is(world.versionCount(next), 0);
  t.is(world.database.updates, 2);
});

afterFirstApply(
  "without staging, readers get a value that a failed consumer lacks",
  { staged: false },
  async (t, world) => {
    await world.failRotation();
    const published = world.value(name);
    t.not(world.database.passwords.app, published);

    await succeeds(world.host.apply());
    await world.assertSettled(published);
  },
);

for (const options of [{}, { refresh: false }]) {
  const title = `a failed consumer is sent the same value by the next apply, with ${JSON.stringify(options)}`;
  afterFirstApply(title, {}, async (t, world) => {
    const pending = await world.failRotation();
    t.deepEqual([world.value(name), world.database.passwords.app], [world.first, world.first]);

    const { warnings } = await succeeds(world.host.apply(options));

    t.deepEqual(summaries(warnings), [unpublished]);
    t.regex(warnings[0].detail, /a consumer failed .*, or no credhub_promotion refers/);
    await world.assertSettled(pending);
  });
}

afterFirstApply("a consumer that fails again and again is tried each time", {}, async (t, world) => {
  const pending = await world.failRotation();
  world.database.failing.add("app");
  for (const options of [{}, { refresh: false }, { refresh: false }, {}]) t.false((await world.host.apply(options)).ok);
  t.is(world.value(name), world.first);

  world.database.failing.clear();
  await succeeds(world.host.apply({ refreshOnly: true }));
  await succeeds(world.host.apply());
  await world.assertSettled(pending);
});

afterFirstApply("nothing is published while one of two consumers fails", { roles: ["a", "b"] }, async (t, world) => {
  const pending = await world.failRotation("b");
  t.deepEqual(world.database.passwords, { a: pending, b: world.first });
  t.is(world.value(name), world.first);

  await succeeds(world.host.apply());
  await world.assertSettled(pending);
});

afterFirstApply("a second rotation that falls due waits for the first to be published", {}, async (t, world) => {
  const pending = await world.failRotation();
  t.is(await world.failRotation(), pending);

  await succeeds(world.host.apply());
  t.is(world.value(name), pending);
  await succeeds(world.host.apply());
  await world.assertSettled();
  t.is(new Set(world.values(name)).size, 3);
});

afterFirstApply("changed arguments stage another version in place of a pending one", {}, async (t, world) => {
  await world.failRotation();
  const { warnings } = await succeeds(world.host.configure(stagedPattern({ length: 50 })).apply());

  t.regex(warnings[0].detail, /stages a new version in its place/);
  await world.assertSettled();
  t.deepEqual(
    world.values(name).map(({ length }) => length),
    [world.first.length, 50],
  );
});

afterFirstApply("without a promotion, every plan warns", { promotes: false }, async (t, world) => {
  t.is(world.value(name), undefined);
  t.deepEqual(summaries((await succeeds(world.host.apply())).warnings), [unpublished]);

  await succeeds(world.host.configure(stagedPattern()).apply());
  await world.assertSettled(world.values(next)[0]);
});

afterFirstApply("a value written in an emergency is delivered, and the pending one given up", {}, async (t, world) => {
  await world.failRotation();
  await world.set(name, "password", "emergency");

  await succeeds(world.host.apply());

  await world.assertSettled("emergency");
  t.deepEqual(world.values(name), [world.first, "emergency"]);
});

afterFirstApply("a saved plan cannot publish over a value written in an emergency", {}, async (t, world) => {
  await world.failRotation();
  const plan = await succeeds(world.host.plan());
  await world.set(name, "password", "emergency");

  const { errors } = await world.host.applySaved(plan);
  t.regex(errors[0].detail, /was not published, because a newer one has been written since/);
  t.is(world.value(name), "emergency");

  await succeeds(world.host.apply());
  await world.assertSettled("emergency");
});

afterFirstApply("a plan for a rotation cannot stage over a value written since", {}, async (t, world) => {
  world.clock.advanceDays(91);
  const plan = await succeeds(world.host.plan());
  await world.set(name, "password", "emergency");

  t.false((await world.host.applySaved(plan)).ok);
  await succeeds(world.host.apply());
  await world.assertSettled("emergency");
});

afterFirstApply("a rotation finishes with one value, whichever store call is interrupted", {}, async (t, world) => {
  const { host, server, clock, database, value, versionCount } = world;
  let struck = 0;
  for (const kind of ["interrupt", "error", "outage"]) {
    for (const when of ["before", "after"]) {
      for (let at = 1, hasStruck = true; hasStruck; at++) {
        const [before, held] = [value(name), server.contents.current(name).id];
        clock.advanceDays(91);
        const plan = await succeeds(host.plan());
        server.setFault({ kind, when, at });
        await host.applySaved(plan);
        hasStruck = server.faultStruck;
        server.setFault();
        if (hasStruck) struck++;
        const staged = value(next);
        t.true([before, database.passwords.app].includes(value(name)));

        await succeeds(host.apply());
        await world.assertSettled(staged === before ? undefined : staged);
        t.not(server.contents.current(name).id, held);
        t.is(new Set(world.values(name)).size, versionCount(name));
      }
    }
  }
  t.true(struck >= 36, `${struck} faults`);
});

afterFirstApply("a staged secret that was deleted is created and published again", {}, async (t, world) => {
  await world.store.delete(name);

  t.like((await succeeds(world.host.apply())).actions, { [secret]: "create", [promotion]: "update" });
  await world.assertSettled();
});

afterFirstApply("a promotion can be imported, and moved to another secret", {}, async (t, { host, value }) => {
  host.stateRm(promotion);
  await succeeds(host.import(promotion, name));
  t.deepEqual((await host.plan()).actions, {});

  await succeeds(host.configure(stagedPattern({ name: "/secret/renamed" })).apply());
  t.is(host.attributes(promotion).name, "/secret/renamed");
  t.deepEqual([value(name), value(next)], [undefined, undefined]);
  t.is(host.attributes(promotion).cred_id, host.attributes(secret).id);
});
