import { dirname } from "node:path/posix";
import { namesAt } from "../../../src/managed/reading.js";
import { purgeSecret, restoreSecret } from "../../../src/rotation/restore.js";
import { surveyTrash } from "../../../src/rotation/status/trash.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";
import { isBookkeepingName } from "../../../src/secrets/reserved-names.js";
import { orMissing } from "../../../src/stores/errors.js";
import { withOwnedKeys } from "../../../src/stores/owned-keys/view.js";
import { readStages } from "../../../src/stores/staging/stages.js";
import { withStaging } from "../../../src/stores/staging/view.js";
import { secretName as name, secret, stagedPattern } from "../../simulation/consumers.js";
import { createWorld, onEachFlavour, succeeds, summaries } from "../../simulation/world.js";
import { afterFirstApply, next } from "./harness.js";

const owners = { "a secret": {}, "a key": { key: "token" } };

for (const [what, owning] of Object.entries(owners)) {
  const settings = { on_destroy: "trash", ...owning };
  const viewOf = ({ store }) => (owning.key ? withOwnedKeys(store, { type: "password", key: owning.key }) : store);
  async function stagesIn(world) {
    const { published, staged, stage } = await readStages(viewOf(world), name);
    return { stage, published: published?.value.reveal(), staged: staged?.value.reveal() };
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
      t.is(before.stage, stage);

      await succeeds(world.host.destroy());
      await restoreSecret(viewOf(world), name, {});

      t.deepEqual(await stagesIn(world), before);
    });
  }

  onEachFlavour(`${what} is pending again wherever its restore was stopped`, async (t, { flavour }) => {
    const isChange = (call) => call.changes;
    for (let at = 1, wasStopped = true; wasStopped; at++) {
      const world = createWorld(flavour);
      const staging = withStaging(viewOf(world), { name });
      const password = (text) => ({ type: "password", value: new Plaintext(text) });
      const { id } = await viewOf(world).write(name, password("old"), { replaces: null, metadata: null });
      await staging.trash.discard(name, (await staging.write(name, password("new"), { replaces: id })).id);
      const restore = (store) => restoreSecret(viewOf({ store }), name, {});

      world.server.setFault({ on: isChange, at });
      // A restore that was stopped in its last step has left nothing in the trash.
      await restore(world.server.open()).catch(() => orMissing(restore(world.store)));

      t.deepEqual(await stagesIn(world), { stage: "pending", published: "old", staged: "new" }, `at change ${at}`);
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

    await t.throwsAsync(restoreSecret(viewOf(world), name, { as: name }), { message: /Leave out --as/ });
    await restoreSecret(viewOf(world), name, { overwrite: true });

    t.deepEqual(await stagesIn(world), before);
  });

  const unpromoted = { ...settings, promotes: false };
  afterFirstApply(`${what} that was never published is adopted from the trash`, unpromoted, async (t, world) => {
    const { staged } = await stagesIn(world);
    await succeeds(world.host.destroy());

    await succeeds(world.host.configure(stagedPattern({ ...settings, on_exists: "adopt" })).apply());

    t.deepEqual(await stagesIn(world), { stage: "published", published: staged, staged });
  });
}

afterFirstApply("staged versions that are alone in the trash are shown", { on_destroy: "trash" }, async (t, world) => {
  const { host, store } = world;
  const turnOff = () => succeeds(host.configure(stagedPattern({ on_destroy: "trash", staged: false })).apply());
  await turnOff();

  t.like(await surveyTrash(store, [name]), [{ name, state: "staged", versions: 1 }]);
  t.is((await purgeSecret(store, name)).versions, 1);
  t.deepEqual([await surveyTrash(store, [name]), world.value(name)], [[], world.first]);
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

  const { warnings } = await succeeds(world.host.configure(stagedPattern({ staged: false })).apply());

  t.true(summaries(warnings).includes(`The staged versions of "${name}" will be deleted`));
  t.deepEqual([world.value(name), world.value(next)], [world.first, undefined]);
});

for (const isPending of [false, true]) {
  const title = `a resource that does not stage ${isPending ? "keeps a pending version" : "removes staged copies"}`;
  afterFirstApply(`${title} when it removes the secret`, {}, async (t, world) => {
    const pending = isPending ? await world.failRotation() : undefined;
    const other = world.newHost().configure({ [secret]: { name, on_exists: "adopt", on_destroy: "delete" } });
    await succeeds(other.apply());

    const { warnings } = await succeeds(other.destroy());

    t.deepEqual([world.value(name), world.value(next)], [undefined, pending]);
    t.is(summaries(warnings).includes("The staged versions were kept"), isPending);
  });
}

afterFirstApply("a reader is told that a secret is not published yet", { promotes: false }, async (t, world) => {
  const readers = { "data.credhub_password.db": { name }, "data.credhub_template.app": { template: `((${name}))` } };

  const { errors } = await world.newHost().configure(readers).plan();

  t.is(errors.length, 2);
  for (const { detail } of errors) t.regex(detail, /has not been published yet.* depend on its credhub_promotion/);
});
