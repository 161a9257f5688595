import type { Command } from "commander";
import type { RekeyOptions } from "../../hosts/rekey/backend.js";
import { rekeyState } from "../../hosts/rekey/rekey.js";
import { printable } from "../../secrets/text.js";
import { withoutCredentials } from "../../state/input.js";
import { withMigrationOptions } from "../key-options.js";
import { example, printJson } from "../output.js";

type Options = RekeyOptions & { json?: boolean };

export function addRekey(state: Command): void {
  withMigrationOptions(state.command("rekey"))
    .description("Encrypt state again with the key's current version, and name the copies that are not.")
    .argument(
      "[files...]",
      "rewrite these files or URLs; without any, the state of this folder's backend, through tofu",
    )
    .option("--tofu <program>", "the OpenTofu program", "tofu")
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("credhub-tf state rekey --name /tofu/state-key"))
    .action(rekey);
}

async function rekey(sources: string[], options: Options): Promise<void> {
  const result = await rekeyState(sources, options);
  const { key, version, leftovers } = result;
  if (options.json) return printJson(result);
  const subject = sources.length > 0 ? sources.map(withoutCredentials).join(", ") : "The stored state";
  console.log(
    printable(version ? `${subject}: confirmed on version ${version} of ${key}.` : `${subject}: now in plaintext.`),
  );
  for (const { file, status, version: used, advice } of leftovers) {
    console.log(printable(`Left as it is: ${file} (${status}${used ? `, version ${used}` : ""}). ${advice}`));
  }
  if (version) console.log("Other workspaces and the backend's own history keep the keys that they were written with.");
}
