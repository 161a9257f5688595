import type { Command } from "commander";
import { runChild } from "../../hosts/child.js";
import { encryptionHcl } from "../../hosts/encryption-config.js";
import { refuseTerraform, terragruntHost, withBlocked } from "../../hosts/plaintext-guard.js";
import { CommandError } from "../errors.js";
import { type KeyOptions, keyProviderCommand, type MigrationOptions, withMigrationOptions } from "../key-options.js";
import { example } from "../output.js";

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
      if (options.state?.trim() === "") throw new CommandError("--state is empty. Give a file or a URL.");
      process.exitCode = await (options.state
        ? (await import("../../hosts/exec-state.js")).execWithState(command, options.state, options)
        : withEncryptionVariable(command, options));
    });
}

async function withEncryptionVariable(command: string[], options: Options): Promise<number> {
  const TF_ENCRYPTION = encryptionHcl({ ...options, command: keyProviderCommand(options) });
  if (process.env.TF_ENCRYPTION?.trim() && process.env.TF_ENCRYPTION !== TF_ENCRYPTION) {
    throw new CommandError(
      "TF_ENCRYPTION is set already, and existing state may depend on it. Unset it; to migrate from it, move its blocks into the module and use --from-pbkdf2.",
    );
  }
  await refuseTerraform(command);
  // This overrides a terraform_binary in Terragrunt's configuration, which we cannot see.
  const TG_TF_PATH = terragruntHost() ?? "tofu";
  return withBlocked("terraform", (PATH) => runChild(command, { ...process.env, PATH, TF_ENCRYPTION, TG_TF_PATH }));
}
