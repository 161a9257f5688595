/** `SEQUENCE_SCALE=10` plays ten times as many generated sequences, and every kind of fault at every request. */
const scale = Number(process.env.SEQUENCE_SCALE ?? 1);

export const defaultSeed = 1;

/** These are the settings for fast-check, which plays `count` sequences by default. */
export const playing = (count) => ({
  seed: Number(process.env.SEQUENCE_SEED ?? defaultSeed),
  numRuns: Math.ceil(count * scale),
  unbiased: true,
});

/** Each floor says how often `per` sequences must come to an outcome, so that no invariant holds for want of cases. */
export function checkFloors(t, counts, floors, { numRuns }, per = numRuns / scale) {
  for (const [outcome, floor] of Object.entries(floors))
    t.true(counts[outcome] >= (floor * numRuns) / per, `${outcome}: only ${counts[outcome]}`);
}

/**
 * Between two changes the store stays as it is, so a short run picks only one read in seven besides the changes. The
 * request is counted from 1.
 */
export const isPicked = (calls, at) => scale > 1 || calls[at - 1].changes || at % 7 === 1;

const kinds = ["error", "outage", "interrupt"];

/**
 * A long run has each kind of fault before every call, and after each one that changes something. A short run has one
 * fault at each picked call, and the kinds and sides take turns, starting from `turn`.
 */
export function faultsAt(calls, turn = 0) {
  return calls.flatMap(({ changes }, index) => {
    const sides = changes ? ["before", "after"] : ["before"];
    const inTurn = (choices) => (scale > 1 ? choices : [choices[(turn + index) % choices.length]]);
    if (!isPicked(calls, index + 1)) return [];
    return inTurn(sides).flatMap((when) => inTurn(kinds).map((kind) => ({ kind, when, at: index + 1 })));
  });
}
