import { StepFailed } from "./run.js";

/** Each call of the result gives a whole number below its argument. One seed always gives the same choices. */
export function chooser(seed) {
  let state = (Math.abs(seed) % 2_147_483_646) + 1;
  return (count) => {
    state = (state * 48_271) % 2_147_483_647;
    return (state >>> 7) % count;
  };
}

/** An ephemeral resource is closed after every block that uses it, and so not at all if one of those fails. */
function closingSteps(run, steps) {
  return steps
    .filter(({ block }) => block.kind === "ephemeral")
    .map(({ key, block }) => ({
      key: `close ${key}`,
      block,
      after: [key, ...steps.filter((step) => step.block.dependencies?.includes(key)).map((step) => step.key)],
      act: () => run.close(block),
    }));
}

/**
 * Steps `{ key, block, after, act }` run in any order that their `after` keys allow, as many at once as the host's
 * parallelism. A failure skips the steps that wait for it, and an interrupt skips all that have not started.
 */
export async function walk(run, steps) {
  const all = [...steps, ...closingSteps(run, steps)];
  const waiting = new Set(all);
  const unfinished = new Set(all.map(({ key }) => key));

  async function perform({ key, block, act }) {
    try {
      await run.configure(block);
      await act();
      unfinished.delete(key);
    } catch (error) {
      if (!(error instanceof StepFailed)) throw error;
    }
  }

  while (!run.isInterrupted) {
    const ready = [...waiting].filter(({ after }) => !after.some((key) => unfinished.has(key)));
    if (ready.length === 0) break;
    const batch = [];
    while (ready.length > 0 && batch.length < run.host.parallelism)
      batch.push(...ready.splice(run.host.choose(ready.length), 1));
    for (const step of batch) waiting.delete(step);
    await Promise.all(batch.map(perform));
  }
  if (run.isInterrupted) run.diagnostics.push({ severity: "error", summary: "Execution halted", detail: "" });
  if (waiting.size > 0 && !run.failed) throw new Error("The configuration has a cycle.");
}
