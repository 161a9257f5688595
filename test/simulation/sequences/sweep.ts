import { Violation } from "./auditor.js";
import { faultsAt } from "./effort.js";
import { startOf } from "./main-moves.js";
import { Player } from "./player.js";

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

/** The move is played with a fault at each request of its plan and its apply. The result counts those that struck. */
export async function sweepFaults(flavour, move, { kind, providerDefault }) {
  async function started() {
    const player = new Player(flavour, { providerDefault });
    for (const round of startOf(kind, move)) await player.playRound(round);
    return player;
  }
  const rehearsal = await started();
  await recover(rehearsal, move, {});
  const turn = kind.length;

  let struck = 0;
  for (const faults of [
    ...faultsAt(rehearsal.callsOfPlan, turn).map((planFault) => ({ planFault })),
    ...faultsAt(rehearsal.callsOfApply, turn).map((fault) => ({ fault })),
  ]) {
    const hasStruck = await recover(await started(), move, faults).catch((cause) => {
      throw new Error(`With ${JSON.stringify({ kind, ...faults })}: ${cause.message}`, { cause });
    });
    if (hasStruck) struck++;
  }
  return struck;
}
