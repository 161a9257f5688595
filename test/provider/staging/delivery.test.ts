import test from "ava";
import { credhubTf, credhubTfSucceeds } from "../../simulation/commands.js";
import {
  createConsumerWorld,
  secretName as name,
  promotion,
  secret,
  stagedPattern,
} from "../../simulation/consumers.js";
import { flavours } from "../../simulation/stores/server.js";
import { onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";
import { withoutDelete } from "./harness.js";

const plain = (more) => stagedPattern({ staged: null, promotes: false, roles: ["a", "b"], ...more });
const afterPromotion = (more) => ({
  ...stagedPattern({ roles: ["a"], ...more }),
  "ephemeral.credhub_password.published": { cred_id: ref(promotion, "id") },
  "database_role.b": {
    name: "b",
    password_wo: ref("ephemeral.credhub_password.published", "password"),
    password_wo_version: ref(promotion, "revision"),
  },
});
const patterns = {
  "no staging": plain(),
  "a key": plain({ key: "token" }),
  "a promotion without depends_on": { ...plain({ staged: true }), [promotion]: { cred_id: ref(secret, "id") } },
  "a consumer of the promotion": afterPromotion(),
  "a consumer of a key's promotion": afterPromotion({ key: "token" }),
};

async function start(flavour, blocks) {
  const world = createConsumerWorld(flavour);
  await succeeds(world.host.configure(blocks).apply());
  const published = () => world.value(name).token ?? world.value(name);
  const isUndelivered = async () =>
    (await credhubTfSucceeds(world, "status", "--path=/secret")).secrets.some(
      ({ undelivered_since }) => undelivered_since,
    );
  async function failsOnce(t) {
    world.database.failing.add("b");
    t.false((await world.host.apply()).ok);
    world.database.failing.clear();
  }
  async function assertSettled(t) {
    t.deepEqual(world.database.passwords, { a: published(), b: published() });
    t.deepEqual([(await world.host.plan()).actions, await isUndelivered()], [{}, false]);
  }
  return { ...world, published, isUndelivered, failsOnce, assertSettled };
}

for (const flavour of flavours) {
  for (const [pattern, blocks] of Object.entries(patterns)) {
    test(`${flavour}, ${pattern}: a consumer that fails is sent the same value until it takes it`, async (t) => {
      const world = await start(flavour, blocks);
      await world.assertSettled(t);
      world.clock.advanceDays(91);

      await world.failsOnce(t);
      const value = world.published();
      t.true(await world.isUndelivered());
      const before = world.server.contents.dump();
      t.regex(String(summaries((await world.host.plan()).warnings)), /has not reached all its consumers/);
      t.deepEqual(world.server.contents.dump(), before);
      await world.failsOnce(t);
      await succeeds(world.host.apply());

      t.is(world.published(), value);
      await world.assertSettled(t);
    });

    test(`${flavour}, ${pattern}: after a leak, revoke waits until the consumers have the new value`, async (t) => {
      const world = await start(flavour, blocks);
      const { key, staged } = blocks[secret];
      world.clock.advanceDays(1);
      const leak = { key, "leaked-at": new Date(world.clock.now()).toISOString() };
      const refusal = async () => (await credhubTf(world, "revoke", name, leak)).error;
      world.clock.advanceDays(1);

      await credhubTfSucceeds(world, "rotate", name, { key });
      if (staged) await credhubTfSucceeds(world, "promote", name, { key });
      t.regex(await refusal(), /no apply has brought the new value to every consumer/);
      await world.failsOnce(t);
      t.regex(await refusal(), /no apply has brought the new value to every consumer/);
      await succeeds(world.host.apply());

      await world.assertSettled(t);
      t.not((await credhubTfSucceeds(world, "revoke", name, leak)).revoked.length, 0);
    });

    test(`${flavour}, ${pattern}: a consumer that was left out and then fails is sent the value again`, async (t) => {
      const world = await start(flavour, blocks);
      const { key } = blocks[secret];
      for (const rotate of [
        () => world.clock.advanceDays(91),
        () => credhubTfSucceeds(world, "rotate", name, { key }),
      ]) {
        await rotate();
        await succeeds(
          world.host.apply({ target: [blocks[promotion] && !blocks[promotion].depends_on ? promotion : secret] }),
        );
        t.true(await world.isUndelivered());

        await world.failsOnce(t);
        await succeeds(world.host.apply());
        await world.assertSettled(t);
      }
    });
  }

  test(`${flavour}: a value that was rotated outside the configuration is sent again too`, async (t) => {
    const world = await start(flavour, plain());
    await credhubTfSucceeds(world, "rotate", name);

    await world.failsOnce(t);
    await succeeds(world.host.apply());
    await world.assertSettled(t);
  });

  test(`${flavour}: a failed delivery ends when its consumers are gone`, async (t) => {
    const world = await start(flavour, plain());
    world.clock.advanceDays(91);
    await world.failsOnce(t);

    await succeeds(world.host.configure({ [secret]: plain()[secret] }).apply());
    t.deepEqual([(await world.host.plan()).actions, await world.isUndelivered()], [{}, false]);
  });

  test(`${flavour}: a secret whose consumers are gone is sent again once, and never after`, async (t) => {
    const { host, clock } = await start(flavour, plain());
    await succeeds(host.configure({ [secret]: plain()[secret] }).apply());

    for (const following of [{ [secret]: "update" }, {}]) {
      clock.advanceDays(91);
      await succeeds(host.apply());
      t.deepEqual((await succeeds(host.apply())).actions, following);
    }
  });

  test(`${flavour}: a retained secret is not owed to the consumer that failed`, async (t) => {
    const world = await start(flavour, plain({ on_destroy: "retain" }));
    world.clock.advanceDays(91);
    await world.failsOnce(t);

    await succeeds(world.host.destroy());
    t.false(await world.isUndelivered());
  });

  test(`${flavour}: once its resource is gone, a leaked value is revoked without an apply`, async (t) => {
    const world = await start(flavour, plain({ on_destroy: "retain" }));
    await succeeds(world.host.destroy());
    world.clock.advanceDays(1);
    const leak = { "leaked-at": new Date(world.clock.now()).toISOString() };
    world.clock.advanceDays(1);

    await credhubTfSucceeds(world, "rotate", name);
    t.is((await credhubTfSucceeds(world, "revoke", name, leak)).revoked.length, 1);
  });

  test(`${flavour}: a state that only reads writes nothing, even when its consumer fails`, async (t) => {
    const world = await start(flavour, plain());
    const { [secret]: _managed, ...others } = plain();
    const reading = {
      "data.credhub_password.db": { name },
      "ephemeral.credhub_password.db": { cred_id: ref("data.credhub_password.db", "id") },
      "database_role.b": {
        ...others["database_role.b"],
        password_wo_version: ref("data.credhub_password.db", "revision"),
      },
    };
    world.database.failing.add("b");
    world.server.calls.length = 0;

    t.false((await world.newHost().configure(reading).apply()).ok);
    t.false(world.server.calls.some(({ changes }) => changes));
  });

  test(`${flavour}: rotate and rollback stage a secret from the apply that turns staging on`, async (t) => {
    const world = await start(flavour, plain());
    world.clock.advanceDays(91);
    await succeeds(world.host.apply());
    await succeeds(world.host.configure(stagedPattern({ roles: ["a", "b"] })).apply());

    for (const command of ["rollback", "rotate"]) {
      const before = world.published();
      t.like(await credhubTfSucceeds(world, command, name), { staged: true });
      t.is(world.published(), before);
      await succeeds(world.host.apply());
      t.not(world.published(), before);
      await world.assertSettled(t);
    }
  });
}

const repairing = {
  "its data_value_wo": (edition) => ({ "credhub_generic.it": { name, type: "value", data_value_wo: edition } }),
  'on_drift = "adopt"': (edition) => ({ [secret]: { name, on_drift: "repair", rotation_triggers: { edition } } }),
};
for (const [advice, blocks] of Object.entries(repairing)) {
  onEachFlavour(`a command that the next apply would undo is refused, and names ${advice}`, async (t, world) => {
    for (const edition of ["one", "two"]) await succeeds(world.host.configure(blocks(edition)).apply());

    for (const command of ["rollback", "rotate"])
      t.true((await credhubTf(world, command, name)).error.includes(advice));
    t.is(world.versionCount(name), 2);
    await credhubTfSucceeds(world, "rollback", name, { force: true });
  });
}

onEachFlavour("a resource that stops repairing no longer holds up a rollback", async (t, world) => {
  const generic = (data_value_wo, on_drift) => ({
    "credhub_generic.it": { name, type: "value", data_value_wo, on_drift },
  });
  for (const blocks of [generic("one"), generic("two"), generic("two", "adopt")])
    await succeeds(world.host.configure(blocks).apply());

  await credhubTfSucceeds(world, "rollback", name);
  t.is(world.value(name), "one");
});

onEachFlavour("a plan without a refresh says that a rotation may be overdue", async (t, { host, clock }) => {
  await succeeds(host.configure({ [secret]: { name, rotate_interval: "90d" } }).apply());
  t.deepEqual((await host.plan({ refresh: false })).warnings, []);
  clock.advanceDays(91);

  t.deepEqual(summaries((await host.plan({ refresh: false })).warnings), [`"${name}" may be overdue`]);
  t.deepEqual((await succeeds(host.apply())).warnings, []);
});

onEachFlavour("an apply that follows a refresh does not say that it had none", async (t, { host, clock }) => {
  await succeeds(host.configure({ [secret]: { name, rotate_interval: "90d" } }).apply());
  clock.advanceDays(91);

  t.deepEqual((await succeeds(host.configure({ [secret]: { name, rotate_interval: "1y" } }).apply())).warnings, []);
});

for (const settings of [{}, { key: "token" }, { on_destroy: "delete" }]) {
  onEachFlavour(`a replacement with no delete call loses nothing: ${JSON.stringify(settings)}`, async (t, world) => {
    const { host, values } = world;
    const replace = async (more) =>
      host.applySaved(
        withoutDelete(
          await host.configure({ [secret]: { name, ...settings, ...more } }).plan({ replace: [secret] }),
          secret,
        ),
      );
    await succeeds(host.configure({ [secret]: { name, ...settings } }).apply());
    const before = values(name);

    t.deepEqual(summaries((await replace()).errors), ["The secret already exists"]);
    await succeeds(host.configure({ [secret]: { name, ...settings, on_exists: "adopt" } }).apply());
    await succeeds(replace({ name: `${name}-renamed` }));
    t.deepEqual([values(name), values(`${name}-renamed`).length], [before, 1]);
  });
}
