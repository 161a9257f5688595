import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { errorCode } from "../http/errors.js";
import { withoutCredentials } from "../secrets/url-text.js";
import { showStoreNotices } from "../stores/with-store.js";
import { explain } from "./errors.js";
import { printProblem } from "./output.js";

function programWith(commands: ((program: Command) => void)[]): Command {
  const program = new Command("credhub-tf")
    .description("Companion of the credhub provider for Terraform and OpenTofu.")
    .version(manifest.version)
    .enablePositionalOptions()
    // Commander repeats an argument that it does not know, which may be a URL.
    .configureOutput({ outputError: (text, write) => write(`${withoutCredentials(text.trimEnd())}\n`) })
    .showHelpAfterError("Add --help for usage and an example.");
  for (const add of commands) add(program);
  return program;
}

/** Builds the program with every command, and runs nothing. */
export async function buildProgram(): Promise<Command> {
  const { commands } = await import("./commands.js");
  return programWith(commands);
}

/** Every plan waits for these two commands to start, so they load no other. */
async function programFor(command: string | undefined): Promise<Command> {
  if (command === "key-provider") return programWith([(await import("./commands/key-provider.js")).addKeyProvider]);
  if (command === "exec") return programWith([(await import("./commands/exec.js")).addExec]);
  return buildProgram();
}

export async function runProgram(argv: string[]): Promise<void> {
  const program = await programFor(argv[2]);

  // A reader that stops early, such as `head`, is no failure of ours.
  process.stdout.on("error", (error) => process.exit(errorCode(error) === "EPIPE" ? undefined : 1));
  showStoreNotices((summary, detail) => {
    // A progress counter may be on the line.
    if (process.stderr.isTTY) process.stderr.write("\r");
    printProblem(`${summary}. ${detail}`);
  });
  try {
    await program.parseAsync(argv);
  } catch (error) {
    printProblem(explain(error));
    process.exitCode = 1;
  }
}
