import { dirname } from "node:path/posix";
import { namesAt } from "../../../src/managed/reading.js";
import { purgeSecret, restoreSecret } from "../../../src/rotation/restore.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";
import { isBookkeepingName } from "../../../src/secrets/reserved-names.js";
import { secretName as name, secret, stagedPattern } from "../../simulation/consumers.js";
import { createWorld, onEachFlavour, succeeds, summaries } from "../../simulation/world.js";
import { managing } from "../../support/managed.js";
import { afterFirstApply, next } from "./harness.js";

const owners = { "a secret": {}, "a key": { key: "token" } };

for (const [what, owning] of Object.entries(owners)) {
  const settings = { on_destroy: "trash", ...owning };
  const viewOf = ({ store }) => managing(store, name, owning.key && { type: "password", key: owning.key });
  async function stagesIn(world) {
    const { published, pending, isStaged } = await viewOf(world).look();
    return { published: published?.value.reveal(), pending: pending?.value.reveal(), ...(pending && { isStaged }) };
  }

  const stagings = {
    pending: (world) => world.failRotation(),
    published: () => {},
    async superseded(world) {
      await world.failRotation();
      await world.set(name, ...(owning.key ? ["json", { token: "emergency" }] : ["password", "emergency"]));
    },
  };
  for (const [stage, prepare] of Object.entries(stagings)) {
    afterFirstApply(`${what} whose staged version is ${stage} is restored as it was`, settings, async (t, world) => {
      await prepare(world);
      const before = await stagesIn(world);
      t.is(before.pending !== undefined, stage === "pending");

      await succeeds(world.host.destroy());
      await restoreSecret(viewOf(world).secret, {});

      t.deepEqual(await stagesIn(world), before);
    });
  }

  onEachFlavour(`${what} is pending again wherever its restore was stopped`, async (t, { flavour }) => {
    const isChange = (call) => call.changes;
    for (let at = 1, wasStopped = true; wasStopped; at++) {
      const world = createWorld(flavour);
      const { write, stage, remove } = viewOf(world);
      const password = (text) => ({ type: "password", value: new Plaintext(text) });
      await write(password("old"));
      await stage(password("new"));
      await remove("trash");
      const restore = (store) => restoreSecret(viewOf({ store }).secret, {});

      world.server.setFault({ on: isChange, at });
      await restore(world.server.open()).catch(() => restore(world.store));

      t.deepEqual(await stagesIn(world), { published: "old", pending: "new", isStaged: true }, `at change ${at}`);
      wasStopped = world.server.faultStruck;
    }
  });

  afterFirstApply(`a path that names ${what} covers its readable trash`, settings, async (t, world) => {
    await world.failRotation();
    await succeeds(world.host.destroy());
    const holdingValues = (names) =>
      names.filter((found) => !isBookkeepingName(found) && world.value(found) !== undefined).sort();

    const found = await namesAt(world.store, name);

    t.deepEqual(holdingValues(found), holdingValues(await world.store.list(dirname(name))));
  });

  afterFirstApply(`${what} is pending again if --overwrite was not needed`, settings, async (t, world) => {
    await world.failRotation();
    const before = await stagesIn(world);
    await succeeds(world.host.destroy());

    await t.throwsAsync(restoreSecret(viewOf(world).secret, { as: name }), { message: /Leave out --as/ });
    await restoreSecret(viewOf(world).secret, { overwrite: true });

    t.deepEqual(await stagesIn(world), before);
  });

  const unpromoted = { ...settings, promotes: false };
  afterFirstApply(`${what} that was never published is adopted from the trash`, unpromoted, async (t, world) => {
    const { pending } = await stagesIn(world);
    await succeeds(world.host.destroy());

    await succeeds(world.host.configure(stagedPattern({ ...settings, on_exists: "adopt" })).apply());

    t.deepEqual(await stagesIn(world), { published: pending, pending: undefined });
  });
}

afterFirstApply("a staged version that is alone in the trash is shown", {}, async (t, world) => {
  const { secret: handle, inspect } = managing(world.store, name);
  await world.failRotation();
  // The destroy stops once the pending version is in the trash.
  world.server.setFault({
    on: (call) => call.changes && world.value(next) === undefined && !call.name.includes("-next"),
  });
  t.false((await world.host.destroy()).ok);

  t.like(await inspect(), { state: "staged", versions: 1 });
  t.is((await purgeSecret(handle)).versions, 1);
  t.deepEqual([await inspect(), world.value(name)], [null, world.first]);
});

afterFirstApply("the staged versions of a deleted secret are not adopted", {}, async (t, world) => {
  const { host, clock } = world;
  clock.advanceDays(91);
  await succeeds(host.apply());
  await succeeds(host.configure(stagedPattern({ on_destroy: "trash", staged: false })).apply());
  const retired = world.values(name);
  await world.store.delete(name);

  await succeeds(host.configure(stagedPattern({ on_exists: "adopt" })).apply());

  await world.assertSettled();
  t.false(retired.includes(world.value(name)));
});

afterFirstApply("an import takes staging along, so that turning it off is planned", {}, async (t, world) => {
  world.host.stateRm(secret);
  await succeeds(world.host.import(secret, name));

  await succeeds(world.host.configure(stagedPattern({ staged: false })).apply());

  t.false((await managing(world.store, name).look()).isStaged);
  t.deepEqual([world.value(name), world.value(next)], [world.first, undefined]);
});

for (const isPending of [false, true]) {
  const title = `a resource that does not stage ${isPending ? "trashes a pending version" : "removes staged copies"}`;
  afterFirstApply(`${title} when it removes the secret`, {}, async (t, world) => {
    const pending = isPending ? await world.failRotation() : undefined;
    const other = world.newHost().configure({ [secret]: { name, on_exists: "adopt", on_destroy: "delete" } });
    await succeeds(other.apply());

    const { warnings } = await succeeds(other.destroy());

    t.deepEqual([world.value(name), world.value(next)], [undefined, undefined]);
    t.is(summaries(warnings).includes("A staged version went to the trash"), isPending);
    if (isPending)
      await managing(world.store, name)
        .restore()
        .catch(() => {});
    t.is(world.value(next), pending);
  });
}

afterFirstApply("a reader is told that a secret is not published yet", { promotes: false }, async (t, world) => {
  const readers = { "data.credhub_password.db": { name }, "data.credhub_template.app": { template: `((${name}))` } };

  const { errors } = await world.newHost().configure(readers).plan();

  t.is(errors.length, 2);
  for (const { detail } of errors) t.regex(detail, /has not been published yet.* depend on its credhub_promotion/);
});
