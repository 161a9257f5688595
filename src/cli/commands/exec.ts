import type { Command } from "commander";
import type { KeyOptions } from "../../encryption/key-options.js";
import type { MigrationOptions } from "../../hosts/encryption-config.js";
import { execWithEncryption } from "../../hosts/exec/with-encryption.js";
import { explain } from "../errors.js";
import { withMigrationOptions } from "../key-options.js";
import { example, printProblem } from "../output.js";

type Options = KeyOptions & MigrationOptions & { state?: string; force?: boolean };

export function addExec(program: Command): void {
  withMigrationOptions(program.command("exec"))
    .description("Run a command with its state encrypted.")
    .argument("<command...>", "OpenTofu, Terragrunt, Terraform with --state, or a script that runs them")
    .option(
      "--state <file|url>",
      "keep the state there, through an http backend on loopback; this works for Terraform too",
    )
    .option("--force", "with --state: accept a state of another lineage, or with a serial that is not higher")
    .passThroughOptions()
    .addHelpText(
      "after",
      example(
        "credhub-tf exec --name /tofu/state-key -- tofu apply",
        "credhub-tf exec --name /tofu/state-key --state prod.tfstate -- terraform apply",
      ),
    )
    .action(async (command: string[], options: Options) => {
      process.exitCode = await exec(command, options);
    });
}

async function exec(command: string[], options: Options): Promise<number> {
  if (options.state === undefined) return execWithEncryption(command, options);
  const { execWithState } = await import("../../hosts/exec/with-state.js");
  return execWithState(command, options.state, options, { warn: printProblem, explain });
}
