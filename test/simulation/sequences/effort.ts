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
 * Between two changes the store stays as it is, so a short run picks only one read in four besides the changes. The
 * request is counted from 1.
 */
export const isPicked = (calls, at) => scale > 1 || calls[at - 1].changes || at % 4 === 1;

const kinds = ["error", "outage", "interrupt"];

/**
 * The result has a fault at each picked call, and a second one after each call that changes something. The kinds of
 * fault take turns, starting from `turn`, unless the run is a long one.
 */
export function faultsAt(calls, turn = 0) {
  const sidesOf = (index) =>
    calls[index].changes ? ["before", "after"] : isPicked(calls, index + 1) ? ["before"] : [];
  return calls.flatMap((_call, index) =>
    sidesOf(index).flatMap((when, side) =>
      (scale > 1 ? kinds : [kinds[(turn + index + side) % kinds.length]]).map((kind) => ({
        kind,
        when,
        at: index + 1,
      })),
    ),
  );
}
