import { realPlayer, simulatedPlayer } from "../../simulation/traces/players.js";
import { Recorder } from "../../simulation/traces/recorder.js";
import { script } from "../../simulation/traces/script.js";
import { onEachHost } from "../../support/matrix.js";

async function trace(recorder, play, command) {
  recorder.begin(command.mishaps);
  const { summaries, objects } = await play(command);
  for (const [key, calls] of Object.entries(recorder.calls)) if (command.inAnyOrder?.test(key)) calls.sort();
  // The hosts' own diagnostics have no mark, and each host words them differently.
  const shown = [...new Set(summaries.filter((summary) => summary.includes("/")))];
  return { calls: recorder.calls, shown: shown.sort(), state: objects.sort() };
}

/** The retry of a failed consumer rests on this. Process 2 is the one that applies. */
function closingsIn(calls) {
  const has = (made, method) => made.some((call) => call.split("(")[0].endsWith(`/${method}`));
  const applied = Object.entries(calls).filter(([key]) => key.endsWith(" in process 2"));
  const opened = applied.filter(([, made]) => has(made, "read"));
  return Object.fromEntries(opened.map(([key, made]) => [key.split(" ")[0], has(made, "close")]));
}

onEachHost(
  "the simulated host makes the same calls, shows the same warnings and saves the same state",
  async (t, host) => {
    const [real, simulated] = [new Recorder(), new Recorder()];
    const [playReal, playSimulated] = [await realPlayer(t, host, real), simulatedPlayer(simulated)];

    for (const command of script) {
      const expected = await trace(real, playReal, command);
      t.deepEqual(await trace(simulated, playSimulated, command), expected, command.title);
      if (command.closes) t.deepEqual(closingsIn(expected.calls), command.closes, command.title);
      t.true(Boolean(command.taint) || Object.keys(expected.calls).length > 0, command.title);
    }
  },
);
