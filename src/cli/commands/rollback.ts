import type { Command } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import type { RollbackRequest } from "../../rotation/rollback.js";
import { printable } from "../../secrets/text.js";
import { notEmpty } from "../arguments.js";
import { adviseOnCopy, newVersionJson, nextStep, printNewVersion } from "../new-version.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecretToReplace } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

export function addRollback(program: Command): void {
  program
    .command("rollback")
    .description("Write an earlier value as a secret's newest version, or give up a staged one that is not published.")
    .argument("<name>", "the secret's name")
    .option(
      "--to <id>",
      "the version to go back to, or on Vault its number; by default the last with another value",
      (id) => notEmpty(id).trim(),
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
