import { explain } from "../../src/cli/errors.js";
import { buildProgram } from "../../src/cli/program.js";

const otherStores = Object.keys(process.env).filter((name) => /^(CREDHUB|VAULT|BAO)_/.test(name));

/** Runs any command line in this process, on a simulated world's server and clock. With --json, the result has `json`. */
export async function commandLine({ server, clock }, ...words) {
  const program = await buildProgram();
  for (const command of program.commands) command.exitOverride();
  const { variables, release } = server.admit({ signal: new AbortController().signal });
  const environment = { ...Object.fromEntries(otherStores.map((variable) => [variable, ""])), ...variables };
  return clock.during(environment, async () => {
    const [output, problems] = [[], []];
    const { log, error } = console;
    Object.assign(console, { log: (line = "") => output.push(line), error: (line) => problems.push(line) });
    try {
      await program.parseAsync(words, { from: "user" });
    } catch (failure) {
      if (explain(failure).startsWith("Unexpected")) throw failure;
      problems.push(explain(failure));
      process.exitCode = 1;
    } finally {
      Object.assign(console, { log, error });
      release();
    }
    const status = process.exitCode ?? 0;
    process.exitCode = undefined;
    const [stdout, stderr] = [output.join("\n"), problems.join("\n")];
    return { status, stdout, stderr, json: words.includes("--json") && stdout ? JSON.parse(stdout) : undefined };
  });
}
