import type { Command } from "commander";
import { type RekeyOptions, rekeyState } from "../../hosts/rekey.js";
import { printable } from "../../secrets/text.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { printFailures } from "../errors.js";
import { withMigrationOptions, withWorkspace } from "../key-options.js";
import { example, printJson, printProblem } from "../output.js";
import { showProgress } from "../progress.js";

type Options = RekeyOptions & WorkspaceOption & { json?: boolean };

export function addRekey(state: Command): void {
  withWorkspace(withMigrationOptions(state.command("rekey")))
    .description("Encrypt state again with the key's current version, and name the copies that are not.")
    .argument(
      "[files...]",
      "rewrite these files, folders, URLs or S3 prefixes; without any, this folder's states, through tofu",
    )
    .option("--tofu <program>", "the OpenTofu program", "tofu")
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      example(
        "credhub-tf state rekey --name /tofu/state-key",
        "credhub-tf state rekey --name /tofu/state-key s3://acme-state/prod/",
      ),
    )
    .action(rekey);
}

async function rekey(sources: string[], options: Options): Promise<void> {
  const { failures, warnings, ...result } = await rekeyState(sources, options, showProgress);
  const { key, version, states, leftovers } = result;
  printFailures(failures);
  for (const warning of warnings) printProblem(warning);
  if (failures.length > 0 && states.length === 0) return;
  if (options.json) return printJson(result);
  const outcome = version ? `confirmed on version ${version} of ${key}` : "now in plaintext";
  for (const state of states.length > 0 ? states : ["The stored state"])
    console.log(printable(`${state}: ${outcome}.`));
  for (const { file, status, version: used, advice } of leftovers) {
    console.log(printable(`Left as it is: ${file} (${status}${used ? `, version ${used}` : ""}). ${advice}`));
  }
  if (version) console.log("A backend's own history, and any workspace that is not named above, keep their keys.");
}
