import test from "ava";
import fc from "fast-check";
import { consumerSequence, playConsumerSequence } from "../../simulation/sequences/consumer-sequence.js";
import { flavours } from "../../simulation/stores/server.js";

const settings = { seed: Number(process.env.SEQUENCE_SEED ?? 1), numRuns: 200, unbiased: true };

/** How often the sequences must come to each outcome, so that no invariant holds for want of cases. */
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

    for (const [outcome, floor] of Object.entries(floors))
      t.true(counts[outcome] >= floor, `${outcome}: only ${counts[outcome]}`);
  });

  test(`${flavour}: the sequences catch a secret that is not staged`, async (t) => {
    const property = fc.asyncProperty(consumerSequence, (moves) =>
      playConsumerSequence(flavour, moves, { staged: false }),
    );
    const { errorInstance } = await fc.check(property, { ...settings, seed: 1, endOnFailure: true });

    t.regex(errorInstance?.message ?? "Nothing was caught.", /published a value that a consumer does not have/);
  });
}
