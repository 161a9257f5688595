import type { Command } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import { adviseOnCopy, newVersionJson, printNewVersion } from "../new-version.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, withSecret } from "../owned-keys-options.js";

export function addPromote(program: Command): void {
  program
    .command("promote")
    .description(
      "Publish a secret's staged version now, as credhub_promotion would. Use it when every consumer has the value.",
    )
    .argument("<name>", "the secret's name")
    .addOption(keyOption())
    .addOption(keysOption())
    .option("--json", "print the published version as JSON, without its value")
    .addHelpText("after", example("credhub-tf promote /prod/db/admin"))
    .action(async (given: string, { json, ...request }: KeysRequest & { json?: boolean }) => {
      const { promoteSecret } = await import("../../rotation/promote.js");
      await withSecret(given, request, async (secret) => {
        const { before, after } = await promoteSecret(secret);
        if (json) return printJson(newVersionJson(after, before));
        printNewVersion(after, false);
        adviseOnCopy(secret, after);
      });
    });
}
