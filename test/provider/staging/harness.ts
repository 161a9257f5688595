import test from "ava";
import { rollBack } from "../../../src/rotation/rollback.js";
import { rotateSecret } from "../../../src/rotation/rotate.js";
import { noProgress } from "../../rotation/harness.js";
import { createConsumerWorld, secretName, stagedPattern } from "../../simulation/consumers.js";
import { flavours } from "../../simulation/stores/server.js";
import { succeeds } from "../../simulation/world.js";
import { secretAt } from "../../support/managed.js";

export const next = `${secretName}.credhub-tf-next`;
export const unpublished = `"${secretName}" has a version that is not published`;

/** Under `destroy = false`, a host plans a replacement as usual, then drops the old object and calls only the creation. */
export function withoutDelete(plan, address) {
  const { [address]: _forgotten, ...state } = plan.saved.state;
  const changes = { ...plan.changes, [address]: { ...plan.changes[address], action: "create" } };
  return { ...plan, changes, saved: { ...plan.saved, state } };
}

/** Runs a test on each flavour, in a world where the pattern has been applied once with these settings. */
export function afterFirstApply(title, settings, body) {
  for (const flavour of flavours) {
    test(`simulated ${flavour}: ${title}`, async (t) => {
      const world = createConsumerWorld(flavour);
      await succeeds(world.host.configure(stagedPattern(settings)).apply());
      await body(t, {
        ...world,
        first: world.value(secretName),
        rotate: (request) => rotateSecret(secretAt(world.store, secretName), noProgress, request),
        rollBack: (request) => rollBack(secretAt(world.store, secretName), noProgress, request),

        /** Lets a rotation fall due and a role refuse it, and resolves with the value that is left pending. */
        async failRotation(role = "app") {
          world.clock.advanceDays(91);
          world.database.failing.add(role);
          t.false((await world.host.apply()).ok);
          world.database.failing.clear();
          return world.value(next);
        },

        /** Every role has the published value, which is `expected` if that is given, and the plan is empty. */
        async assertSettled(expected = world.value(secretName)) {
          t.deepEqual([...new Set([world.value(secretName), ...Object.values(world.database.passwords)])], [expected]);
          const { actions, warnings } = await succeeds(world.host.plan());
          t.deepEqual({ actions, warnings }, { actions: {}, warnings: [] });
        },
      });
    });
  }
}
