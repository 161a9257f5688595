import test from "ava";
import fc from "fast-check";
import "../../simulation/no-waiting.js";
import { consumerSequence, playConsumerSequence } from "../../simulation/sequences/consumer-sequence.js";
import { checkFloors, defaultSeed, playing } from "../../simulation/sequences/effort.js";
import { flavours } from "../../simulation/stores/server.js";

const settings = playing(50);

/** How often 200 sequences on one store must come to each outcome. */
const floors = {
  publications: 300,
  "applies that a consumer failed": 50,
  faults: 30,
  rollbacks: 30,
  "rollbacks of a pending version": 10,
  "emergency writes over a pending version": 10,
};

for (const flavour of flavours) {
  test(`${flavour}: no sequence publishes a value that a consumer lacks, or leaves a consumer behind`, async (t) => {
    const counts = {};
    await fc.assert(
      fc.asyncProperty(consumerSequence, (moves) => playConsumerSequence(flavour, moves, { counts })),
      settings,
    );

    checkFloors(t, counts, floors, settings, 200);
  });

  test(`${flavour}: the sequences catch a secret that is not staged`, async (t) => {
    const property = fc.asyncProperty(consumerSequence, (moves) =>
      playConsumerSequence(flavour, moves, { staged: false }),
    );
    const { errorInstance } = await fc.check(property, { ...playing(200), seed: defaultSeed, endOnFailure: true });

    t.regex(errorInstance?.message ?? "Nothing was caught.", /published a value that a consumer does not have/);
  });
}
