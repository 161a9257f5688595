import { dirname } from "node:path";
import type { Command } from "commander";
import type { Keyring } from "../../encryption/keyring.js";
import { versionOf } from "../../encryption/metadata.js";
import { initialisedBackend } from "../../hosts/host-command.js";
import { rekeyBackend } from "../../hosts/rekey-backend.js";
import { printable } from "../../secrets/text.js";
import { about, withoutCredentials } from "../../state/input.js";
import { findLeftovers } from "../../state/leftovers.js";
import { isUrl, withLocation } from "../../state/locations/open-location.js";
import { rewrite } from "../../state/rewrite.js";
import { type KeyOptions, type MigrationOptions, withKeyring, withMigrationOptions } from "../key-options.js";
import { example, printJson } from "../output.js";

type Options = KeyOptions & MigrationOptions & { tofu: string; json?: boolean };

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
    .action((sources: string[], options: Options) =>
      withKeyring(options, (keyring) => rekey(sources, options, keyring)),
    );
}

async function rekey(sources: string[], options: Options, keyring: Keyring): Promise<void> {
  const current = await keyring.primary.newDataKey();
  if (sources.length === 0) await rekeyBackend(options);
  for (const source of sources)
    await about(source, () => withLocation(source, (location) => rewrite(location, keyring, options)));

  const files =
    sources.length > 0 ? sources : ["terraform.tfstate", (await initialisedBackend("."))?.config.path ?? "."];
  const folders = files.filter((file) => !isUrl(file)).map(dirname);
  const leftovers = options.toPlaintext ? [] : await findLeftovers(folders, [], keyring.primary, current);
  const version = options.toPlaintext ? null : versionOf(current.metadata);
  if (options.json) return printJson({ key: keyring.primary.name, version, leftovers });
  const subject = sources.length > 0 ? sources.map(withoutCredentials).join(", ") : "The stored state";
  console.log(
    printable(
      version
        ? `${subject}: confirmed on version ${version} of ${keyring.primary.name}.`
        : `${subject}: now in plaintext.`,
    ),
  );
  for (const { file, status, version: used, advice } of leftovers) {
    console.log(printable(`Left as it is: ${file} (${status}${used ? `, version ${used}` : ""}). ${advice}`));
  }
  if (version) console.log("Other workspaces and the backend's own history keep the keys that they were written with.");
}
