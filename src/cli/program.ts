import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { errorCode } from "../http/errors.js";
import { explain } from "./errors.js";
import { addKeyProvider } from "./key-provider.js";

export async function runProgram(argv: string[]): Promise<void> {
  const program = new Command("credhub-tf")
    .description("Companion of the credhub provider for Terraform and OpenTofu.")
    .version(manifest.version)
    .enablePositionalOptions()
    .showHelpAfterError("Add --help for usage and an example.");
  // OpenTofu starts the key provider four times a plan, so it loads no other command.
  const commands = argv[2] === "key-provider" ? [addKeyProvider] : (await import("./commands.js")).commands;
  for (const add of commands) add(program);

  // A reader that stops early, such as `head`, is no failure of ours.
  process.stdout.on("error", (error) => process.exit(errorCode(error) === "EPIPE" ? undefined : 1));
  try {
    await program.parseAsync(argv);
  } catch (error) {
    console.error(`credhub-tf: ${explain(error)}`);
    process.exitCode = 1;
  }
}
