import { Violation } from "./auditor.js";
import { startOf } from "./main-moves.js";
import { Player } from "./player.js";

const runs = [
  // A plan only reads, so it makes no difference when its fault strikes.
  ...["error", "interrupt"].map((kind) => (at) => ({ planFault: { kind, at } })),
  ...["error", "outage", "interrupt"].flatMap((kind) =>
    ["before", "after"].map((when) => (at) => ({ fault: { kind, when, at } })),
  ),
];

/** An error with one of these summaries tells a person to make that edit. */
const advice = {
  "The secret already exists": { do: "edit", change: { on_exists: "overwrite" } },
  "One resource would delete the secret of another": { do: "importAgain" },
};

/**
 * After a move with a fault, the next run must succeed, if need be by following an error's advice. The result says
 * whether the fault struck.
 */
async function recover(player, move, faults) {
  await player.playRound({ edits: move.edits, run: { do: "apply", ...move.options, ...faults } });
  if (!player.faultStruck) return false;

  const run = { do: "apply", destroy: move.options?.destroy };
  let [error] = (await player.playRound({ run })).errors;
  if (advice[error?.summary]) {
    const on = [...player.projects[0].resources.keys()].indexOf(error.address.split(" ")[0]);
    [error] = (await player.playRound({ edits: [{ ...advice[error.summary], on }], run })).errors;
  }
  if (error) throw new Violation(`The next run failed: ${error.summary}: ${error.detail}`);
  await player.finish();
  return true;
}

/**
 * The move is played once for each kind of fault at each of its store calls. The result counts the faults that struck.
 */
export async function sweepFaults(flavour, move, { kind, providerDefault }) {
  let struck = 0;
  for (const faultsAt of runs) {
    for (let at = 1; ; at++, struck++) {
      const player = new Player(flavour, { providerDefault });
      for (const round of startOf(kind, move)) await player.playRound(round);
      const hasStruck = await recover(player, move, faultsAt(at)).catch((cause) => {
        throw new Error(`With ${JSON.stringify({ kind, ...faultsAt(at) })}: ${cause.message}`, { cause });
      });
      if (!hasStruck) break;
    }
  }
  return struck;
}
