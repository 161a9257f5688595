import { type Command, InvalidArgumentError } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import type { RollbackRequest } from "../../rotation/rollback.js";
import { printable } from "../../secrets/text.js";
import { adviseOnCopy, newVersionJson, nextStep, printNewVersion } from "../new-version.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecretToReplace } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

/** An unset shell variable must not stand for whichever version came before. */
function parseVersion(text: string): string {
  if (!text.trim())
    throw new InvalidArgumentError("The version is empty. To go back to the last value, leave out --to.");
  return text.trim();
}

export function addRollback(program: Command): void {
  program
    .command("rollback")
    .description("Write an earlier value as a secret's newest version, or give up a staged one that is not published.")
    .argument("<name>", "the secret's name")
    .option(
      "--to <id>",
      "the version to go back to, or on Vault its number; by default the last with another value",
      parseVersion,
    )
    .option("--staged", "stage the earlier value for credhub_promotion; the default if the secret's resource is staged")
    .option("--no-staged", "publish it now, whether or not the secret is staged")
    .option("--force", "go ahead even if the next apply would undo it")
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(wholeOption())
    .option("--json", "print the new version as JSON, without its value")
    .addHelpText("after", example("credhub-tf rollback /prod/db/password"))
    .action(async (given: string, { json, ...request }: RollbackRequest & KeysRequest & { json?: boolean }) => {
      const { rollBack } = await import("../../rotation/rollback.js");
      await withSecretToReplace(given, request, async (secret) => {
        const { before, source, after, isStaged, isAuthority } = await rollBack(secret, showProgress, request);
        if (json) return printJson({ ...newVersionJson(after, before), source_id: source.id, staged: isStaged });
        printNewVersion(after, isStaged);
        const outcome = after === before ? "Nothing was written, because it has" : "It has";
        console.log(printable(`${outcome} the value of ${source.id}`));
        console.log(nextStep(isStaged, isAuthority));
        adviseOnCopy(secret, after);
      });
    });
}
