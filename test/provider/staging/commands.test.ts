import { promoteSecret } from "../../../src/rotation/promote.js";
import { rollBack } from "../../../src/rotation/rollback.js";
import { rotateSecret } from "../../../src/rotation/rotate.js";
import { noProgress } from "../../rotation/harness.js";
import { secretName as name, secret, stagedPattern } from "../../simulation/consumers.js";
import { onEachFlavour, succeeds } from "../../simulation/world.js";
import { secretAt } from "../../support/managed.js";
import { afterFirstApply, next } from "./harness.js";

const unstaged = { staged: null, promotes: false };

afterFirstApply("rotate stages its version, which the next apply delivers", { length: 33 }, async (t, world) => {
  t.true((await world.rotate()).isStaged);
  t.is(world.value(name), world.first);
  await t.throwsAsync(world.rotate(), { message: /has a staged version that is not published yet/ });

  const pending = world.value(next);
  await succeeds(world.host.apply());
  await world.assertSettled(pending);
  t.is(world.value(name).length, 33);
});

afterFirstApply("rotate can be told not to stage, and then keeps the recipe", { length: 33 }, async (t, world) => {
  await world.rotate({ staged: false });

  t.not(world.value(name), world.first);
  t.is(world.value(name).length, 33);
  await succeeds(world.host.apply());
  await world.assertSettled();
});

afterFirstApply("rotate still stages when something else is in the sibling", {}, async (t, world) => {
  await world.set(next, "password", "unfinished");

  t.true((await world.rotate()).isStaged);
  t.is(world.value(name), world.first);
});

afterFirstApply("turning staging off removes a sibling whose last write was stopped", {}, async (t, world) => {
  await world.set(next, "password", "unfinished");

  await succeeds(world.host.configure(stagedPattern({ staged: false })).apply());

  t.deepEqual([world.value(name), world.value(next)], [world.first, undefined]);
});

onEachFlavour("rotate refuses a certificate that was set by hand over a staged one", async (t, world) => {
  const certificate = { common_name: "a.example.com", self_sign: true };
  await succeeds(world.host.configure({ "credhub_certificate.a": { name, staged: true, ...certificate } }).apply());
  await promoteSecret(secretAt(world.store, name));
  const bought = await world.generate("/secret/bought", "certificate", certificate);
  await world.set(name, "certificate", bought.value.reveal());

  await t.throwsAsync(rotateSecret(secretAt(world.store, name), noProgress), { message: /--force/ });
});

afterFirstApply("rotate and rollback refuse the name of a sibling", {}, async (t, world) => {
  const pending = await world.failRotation();

  for (const change of [rotateSecret, rollBack])
    await t.throwsAsync(change(secretAt(world.store, next), noProgress), { message: /is reserved/ });

  t.is(world.value(next), pending);
});

afterFirstApply("a rename onto a secret that is not published yet is refused at plan", {}, async (t, world) => {
  const taken = { name: "/secret/taken", staged: true };
  await succeeds(
    world
      .newHost()
      .configure({ [secret]: taken })
      .apply(),
  );

  t.false((await world.host.configure(stagedPattern(taken)).apply()).ok);

  t.is(world.value(name), world.first);
});

afterFirstApply("promote publishes a pending version, once", {}, async (t, world) => {
  const pending = await world.failRotation();
  await promoteSecret(secretAt(world.store, name));

  t.is(world.value(name), pending);
  await t.throwsAsync(promoteSecret(secretAt(world.store, name)), { message: /no staged version that waits/ });
});

afterFirstApply("rolling back a pending version resends the published", { roles: ["a", "b"] }, async (t, world) => {
  await world.failRotation("b");
  t.true((await world.rollBack()).isStaged);
  await succeeds(world.host.apply());

  await world.assertSettled(world.first);
  t.deepEqual([...new Set(world.values(name))], [world.first]);
});

afterFirstApply("a version that was never published has nothing to go back to", { promotes: false }, (t, world) =>
  t.throwsAsync(world.rollBack(), { message: /has never been published/ }),
);

for (const [title, settings] of Object.entries({ staged: {}, unstaged })) {
  const settled = `a resource that is ${title} follows a rollback, keeps it for an interval, and can be rotated`;
  afterFirstApply(settled, { ...settings, length: 33 }, async (t, world) => {
    await t.throwsAsync(world.rollBack(), { message: /no earlier value/ });
    world.clock.advanceDays(91);
    await succeeds(world.host.apply());
    world.clock.advanceDays(80);

    await world.rollBack();
    await succeeds(world.host.apply());
    t.is(world.host.attributes(secret).rotation_reason, "rolled back");
    world.clock.advanceDays(80);
    await world.assertSettled(world.first);

    await world.rotate();
    await succeeds(world.host.apply());
    await world.assertSettled();
    t.deepEqual([world.value(name).length, new Set(world.values(name)).size], [33, 3]);
  });
}

afterFirstApply("a staged rollback is published only when the consumer has it", {}, async (t, world) => {
  world.clock.advanceDays(91);
  await succeeds(world.host.apply());
  const second = world.value(name);
  await world.rollBack({ staged: true });
  t.is(world.value(name), second);

  await succeeds(world.host.apply());
  await world.assertSettled(world.first);
});

onEachFlavour("rollback goes to the version that is named, of this secret only", async (t, { store, set, values }) => {
  const first = await set(name, "password", "one");
  for (const value of ["two", "three"]) await set(name, "password", value);
  const foreign = await set("/secret/other", "password", "foreign");

  await t.throwsAsync(rollBack(secretAt(store, name), noProgress, { to: foreign.id }), { code: "mismatch" });
  await rollBack(secretAt(store, name), noProgress, { to: first.id });
  await rollBack(secretAt(store, name), noProgress, { to: first.id });

  t.deepEqual(values(name), ["one", "two", "three", "one"]);
});

onEachFlavour("a certificate that is rolled back into its renewal window is kept for a while", async (t, world) => {
  const { host, clock, store, value } = world;
  const certificate = { name, common_name: "a.example.com", self_sign: true, duration: 100, renew_before: "30d" };
  await succeeds(host.configure({ "credhub_certificate.a": certificate }).apply());
  const first = value(name).certificate;
  clock.advanceDays(80);
  await succeeds(host.apply());

  await rollBack(secretAt(store, name), noProgress);
  await succeeds(host.apply());
  t.is(value(name).certificate, first);

  clock.advanceDays(11);
  await succeeds(host.apply());
  t.not(value(name).certificate, first);
});

for (const way of [{ import: { [secret]: name } }, {}]) {
  const title = way.import ? "imported" : "adopted";
  onEachFlavour(`an ${title} password is rotated by its resource's arguments, or in its shape`, async (t, world) => {
    const { host, store, set, value, flavour } = world;
    await set(name, "password", "Typed0by0hand0and0024chr");
    const resource = { name, length: 24, exclude_number: false, on_exists: "adopt", on_destroy: "trash" };
    await succeeds(host.configure({ [secret]: resource, ...way }).apply());

    // CredHub can record nothing beside a version that exists already.
    if (flavour === "credhub")
      await t.throwsAsync(rotateSecret(secretAt(store, name), noProgress), { message: /--force/ });
    await rotateSecret(secretAt(store, name), noProgress, { force: flavour === "credhub" });

    t.regex(value(name), /^[A-Za-z0-9]{24}$/);
    t.is(world.versionCount(name), 2);
  });
}

onEachFlavour("a forced rotation never copies the length of a weak password", async (t, { store, set, value }) => {
  for (const weak of ["abc", "hunter2"]) {
    await set(name, "password", weak);
    await rotateSecret(secretAt(store, name), noProgress, { force: true });

    t.regex(value(name), /^[A-Za-z0-9]{30}$/);
  }
});
