import { type Command, Option } from "commander";
import type { KeyOptions } from "../../encryption/key-options.js";
import {
  encryptionHcl,
  encryptionJson,
  keyProviderCommand,
  type MigrationOptions,
  moduleHcl,
  terragruntHcl,
} from "../../hosts/encryption-config.js";
import { withMigrationOptions } from "../key-options.js";
import { example, printJson } from "../output.js";

const formats = ["hcl", "json", "terragrunt", "env"] as const;
type Options = KeyOptions & MigrationOptions & { format: (typeof formats)[number]; json?: boolean; program: string };

export function addEncryptionConfig(program: Command): void {
  withMigrationOptions(program.command("encryption-config"))
    .description("Print OpenTofu's encryption settings for a key. They hold no credentials.")
    .addOption(
      new Option(
        "--format <format>",
        "hcl for a .tf file; env (HCL) or json for TF_ENCRYPTION; terragrunt for remote_state",
      )
        .choices(formats)
        .default("hcl"),
    )
    .option("--json", "the same as --format json")
    .option("--program <path>", "how OpenTofu finds this command", "credhub-tf")
    .addHelpText("after", example("credhub-tf encryption-config --name /tofu/state-key > encryption.tf"))
    .action((options: Options) => {
      const settings = { ...options, command: keyProviderCommand(options, [options.program]) };
      if (options.json || options.format === "json") return printJson(encryptionJson(settings));
      console.log({ hcl: moduleHcl, env: encryptionHcl, terragrunt: terragruntHcl }[options.format](settings));
    });
}
