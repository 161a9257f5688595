import type { Command } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import type { RotateRequest } from "../../rotation/rotate.js";
import { newVersionJson, nextStep, printNewVersion } from "../new-version.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecretToReplace } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

export function addRotate(program: Command): void {
  program
    .command("rotate")
    .description("Write a new generated version of a secret, with the same parameters and metadata.")
    .argument("<name>", "the secret's name")
    .option("--staged", "stage the version for credhub_promotion; the default if the secret's resource is staged")
    .option("--no-staged", "write under the real name, whether or not the secret is staged")
    .option("--force", "replace a value that was set by hand, is not published yet, or that an apply would put back")
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(wholeOption())
    .option("--json", "print the new version as JSON, without its value")
    .addHelpText("after", example("credhub-tf rotate /prod/db/password"))
    .action(async (given: string, { json, ...request }: RotateRequest & KeysRequest & { json?: boolean }) => {
      const { rotateSecret } = await import("../../rotation/rotate.js");
      const { before, after, isStaged, isAuthority } = await withSecretToReplace(given, request, (secret) =>
        rotateSecret(secret, showProgress, request),
      );
      if (json) return printJson({ ...newVersionJson(after, before), staged: isStaged });
      printNewVersion(after, isStaged);
      console.log(nextStep(isStaged, isAuthority));
    });
}
