import type { Command } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import { printable } from "../../secrets/text.js";
import { example, printJson } from "../output.js";
import { keyOption, keysOption, withSecret } from "../owned-keys-options.js";

export function addRelease(program: Command): void {
  program
    .command("release")
    .description(
      "Forget that a resource owns keys of a map, once no state holds that resource. The keys stay as they are.",
    )
    .argument("<name>", "the map's name")
    .addOption(keyOption())
    .addOption(keysOption())
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("credhub-tf release /prod/app --key token"))
    .action(async (given: string, options: KeysRequest & { json?: boolean }) => {
      const { releaseKeys } = await import("../../managed/requests.js");
      const released = await withSecret(given, options, releaseKeys);
      if (options.json) return printJson({ released });
      console.log(printable(`No resource owns ${released} any more.`));
    });
}
