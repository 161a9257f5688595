// Command lines run in this process, which spares each the start of a program.
import { CommanderError } from "commander";
import { explain } from "../../src/cli/errors.js";
import { buildProgram } from "../../src/cli/program.js";
import { Clock } from "../simulation/clock.js";
import { cleanEnvironment } from "./process.js";

const developersOwn = Object.keys(process.env).filter((name) => /^(CREDHUB|VAULT|BAO|TF)_|_PROXY$/i.test(name));
const blanks = { ...Object.fromEntries(developersOwn.map((name) => [name, ""])), HOME: cleanEnvironment.HOME };

const withSubcommands = (command) => [command, ...command.commands.flatMap(withSubcommands)];

/** Takes the place of `cli`, for a command that reads no standard input. With --json, the result has `json`. */
export async function inProcess(words, { env = {}, clock = new Clock(), signal } = {}) {
  const printed = { stdout: "", stderr: "" };
  const [writeOut, writeErr] = ["stdout", "stderr"].map((stream) => (text) => {
    printed[stream] += text;
  });
  const program = await buildProgram();
  for (const command of withSubcommands(program)) command.exitOverride().configureOutput({ writeOut, writeErr });

  return clock.during({ ...blanks, ...env }, async () => {
    const { log, error } = console;
    Object.assign(console, { log: (line = "") => writeOut(`${line}\n`), error: (line) => writeErr(`${line}\n`) });
    try {
      await program.parseAsync(words, { from: "user" });
    } catch (failure) {
      if (failure instanceof CommanderError) process.exitCode = failure.exitCode;
      else if (!signal?.aborted && explain(failure).startsWith("Unexpected")) throw failure;
      else {
        console.error(explain(failure));
        process.exitCode = 1;
      }
    } finally {
      Object.assign(console, { log, error });
    }
    const status = process.exitCode ?? 0;
    process.exitCode = undefined;
    const { stdout, stderr } = printed;
    const json = words.includes("--json") && stdout ? JSON.parse(stdout) : undefined;
    return { status, stdout, stderr, output: stdout + stderr, json };
  });
}
