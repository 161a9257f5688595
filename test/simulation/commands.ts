// The simulation reaches the code of the commands only through this file, and only by their command lines.
import { explain } from "../../src/cli/errors.js";
import { buildProgram } from "../../src/cli/program.js";

const program = await buildProgram();
// A command line that does not parse must fail its test, and not end the process.
for (const command of [program, ...program.commands]) command.exitOverride();

const otherStores = Object.keys(process.env).filter((name) => /^(CREDHUB|VAULT|BAO)_/.test(name));

/** An option that is true is a flag, and one that is false or undefined is left out. */
const wordsOf = (options) =>
  Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}${value === true ? "" : `=${value}`}`] : []));

/**
 * Runs `credhub-tf COMMAND NAME --json` in this process, on the world's server and clock. The result says whether it
 * exited with 0, and has the JSON `result`, the `error`, and all that was `printed`.
 */
export function credhubTf({ server, clock }, command, name, options = {}) {
  const run = new AbortController();
  const { variables, release } = server.admit({ signal: run.signal, interrupt: () => run.abort() });
  const environment = { ...Object.fromEntries(otherStores.map((variable) => [variable, ""])), ...variables };
  return clock.during(environment, async () => {
    const [output, problems] = [[], []];
    const { log, error } = console;
    Object.assign(console, { log: (line) => output.push(line), error: (line) => problems.push(line) });
    try {
      await program.parseAsync([command, name, "--json", ...wordsOf(options)], { from: "user" });
    } catch (failure) {
      if (!run.signal.aborted && explain(failure).startsWith("Unexpected")) throw failure;
      problems.push(explain(failure));
      process.exitCode = 1;
    } finally {
      Object.assign(console, { log, error });
      release();
    }
    const ok = !process.exitCode;
    process.exitCode = undefined;
    const printed = [...output, ...problems].join("\n");
    return ok ? { ok, result: JSON.parse(output.join("\n")), printed } : { ok, error: problems.join("\n"), printed };
  });
}

/** As `credhubTf`, for a command that must succeed. The result is its JSON. */
export async function credhubTfSucceeds(world, ...line) {
  const { ok, result, error } = await credhubTf(world, ...line);
  if (!ok) throw new Error(`${line[0]} ${line[1]}: ${error}`);
  return result;
}
