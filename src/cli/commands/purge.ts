import type { Command } from "commander";
import { printable } from "../../secrets/text.js";
import type { KeysRequest } from "../../stores/owned-keys/requests.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, withKeysOf } from "../owned-keys-options.js";

export function addPurge(program: Command): void {
  program
    .command("purge")
    .description("Delete for good what the trash holds under a name. A live secret of that name is left alone.")
    .argument("<name>", "the secret's name")
    .addOption(keyOption())
    .addOption(keysOption())
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("credhub-tf purge /prod/db/password"))
    .action(async (given: string, { json, ...request }: KeysRequest & { json?: boolean }) => {
      const { describeEmptyTrash, purgeSecret } = await import("../../stores/trash/requests.js");
      await withKeysOf(given, request, async (store, name) => {
        const purged = await purgeSecret(store, name);
        if (json) return printJson(purged);
        const outcome =
          purged.versions > 0
            ? `Purged ${purged.versions} version(s) of ${purged.name}`
            : await describeEmptyTrash(store, purged.name, "purge");
        console.log(printable(outcome));
      });
    });
}
