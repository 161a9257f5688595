import type { Command } from "commander";
import { runAsShim, shimVariable } from "../../hosts/exec/shims.js";
import { execWithEncryption } from "../../hosts/exec/with-encryption.js";
import type { StateOptions } from "../../hosts/exec/with-state.js";
import { explain } from "../errors.js";
import { withMigrationOptions, withWorkspace } from "../key-options.js";
import { example, printProblem } from "../output.js";

type Options = StateOptions & { state?: string };

export function addExec(program: Command): void {
  withWorkspace(withMigrationOptions(program.command("exec")))
    .description("Run a command with its state encrypted.")
    .argument("<command...>", "OpenTofu, Terragrunt, Terraform with --state, or a script that runs them")
    .option(
      "--state <file|url>",
      "keep the state in a file, or at an https://, s3:// or postgres:// address; this works for Terraform too",
    )
    .option("--force", "with --state: accept a state of another lineage, or with a serial that is not higher")
    .passThroughOptions()
    .addHelpText(
      "after",
      example(
        "credhub-tf exec --name /tofu/state-key -- tofu apply",
        "credhub-tf exec --name /tofu/state-key --state prod.tfstate -- terraform apply",
        "credhub-tf exec --name /tofu/state-key --state " +
          "s3://acme-state/app.tfstate --workspace prod -- terraform apply",
      ),
    )
    .action(async (command: string[], options: Options) => {
      process.exitCode = await exec(command, options);
    });
}

async function exec(command: string[], options: Options): Promise<number> {
  const socket = process.env[shimVariable];
  if (socket) return runAsShim(command, socket);
  const reporter = { warn: printProblem, explain };
  if (options.state === undefined) return execWithEncryption(command, options, reporter);
  const { execWithState } = await import("../../hosts/exec/with-state.js");
  return execWithState(command, options.state, options, reporter);
}
