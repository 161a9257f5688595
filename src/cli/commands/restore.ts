import { type Command, Option } from "commander";
import type { RestoreRequest } from "../../rotation/restore.js";
import { printable } from "../../secrets/text.js";
import { adviseOnCopy } from "../new-version.js";
import { counted, example, printJson } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecret } from "../owned-keys-options.js";

export function addRestore(program: Command): void {
  program
    .command("restore")
    .description("Bring a secret back from the trash, or finish a restore that was interrupted.")
    .argument("<name>", "the secret's name")
    .option("--overwrite", "if a live secret has the name, make the trashed value its newest version")
    .addOption(
      new Option("--as <other>", "copy it to another name, and leave the trash as it is").conflicts("overwrite"),
    )
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(wholeOption().conflicts("as"))
    .option("--json", "print the current version as JSON, without its value")
    .addHelpText("after", example("credhub-tf restore /prod/db/password"))
    .action(async (given: string, options: RestoreRequest & { json?: boolean }) => {
      const { restoreSecret } = await import("../../rotation/restore.js");
      await withSecret(given, options, async (secret) => {
        const { from, versions, current } = await restoreSecret(secret, options);
        const { type, id, createdAt } = current;
        if (options.json)
          return printJson({ name: current.name, from, versions, type, id, version_created_at: createdAt });
        console.log(printable(`Restored ${counted(versions, "version")}. ${current.name} is at version ${id}`));
        if (options.as) console.log(printable(`The trash keeps ${from} until you purge it.`));
        adviseOnCopy(secret, current);
      });
    });
}
