// The simulation reaches the code of the commands only through this file, and only by their command lines.
import { inProcess } from "../support/in-process.js";

/** Runs a command line on a simulated world's server and clock. */
export function commandLine({ server, clock }, ...words) {
  const run = new AbortController();
  const { variables, release } = server.admit({ signal: run.signal, interrupt: () => run.abort() });
  return inProcess(words, { env: variables, clock, signal: run.signal }).finally(release);
}

/** An option that is true is a flag, and one that is false or undefined is left out. */
const wordsOf = (options) =>
  Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}${value === true ? "" : `=${value}`}`] : []));

/**
 * Runs `credhub-tf COMMAND NAME --json` in this process, on the world's server and clock. The result says whether it
 * exited with 0, and has the JSON `result`, the `error`, and all that was `printed`.
 */
export async function credhubTf(world, command, name, options = {}) {
  const { status, json, stderr, output } = await commandLine(world, command, name, "--json", ...wordsOf(options));
  return status === 0
    ? { ok: true, result: json, printed: output }
    : { ok: false, error: stderr.trimEnd(), printed: output };
}

/** As `credhubTf`, for a command that must succeed. The result is its JSON. */
export async function credhubTfSucceeds(world, ...line) {
  const { ok, result, error } = await credhubTf(world, ...line);
  if (!ok) throw new Error(`${line[0]} ${line[1]}: ${error}`);
  return result;
}
