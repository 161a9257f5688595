import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { errorCode } from "../http/errors.js";
import { addDevServer } from "./dev-server.js";
import { addDoctor } from "./doctor.js";
import { addEncryptionConfig } from "./encryption-config.js";
import { explain } from "./errors.js";
import { addExec } from "./exec.js";
import { addInstall } from "./install.js";
import { addKey } from "./key.js";
import { addKeyProvider } from "./key-provider.js";
import { addRotate } from "./rotate.js";
import { addRotateCa } from "./rotate-ca.js";
import { addScan } from "./scan.js";
import { addState } from "./state.js";
import { addStatus } from "./status.js";
import { addTerragruntAuth } from "./terragrunt-auth.js";

const commands = [
  addInstall,
  addDevServer,
  addDoctor,
  addStatus,
  addRotate,
  addRotateCa,
  addScan,
  addKey,
  addKeyProvider,
  addState,
  addEncryptionConfig,
  addExec,
  addTerragruntAuth,
];

export async function runProgram(argv: string[]): Promise<void> {
  const program = new Command("credhub-tf")
    .description("Companion of the credhub provider for Terraform and OpenTofu.")
    .version(manifest.version)
    .enablePositionalOptions()
    .showHelpAfterError("Add --help for usage and an example.");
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
