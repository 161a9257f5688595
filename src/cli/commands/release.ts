import type { Command } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import { printable } from "../../secrets/text.js";
import { example } from "../output.js";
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
    .addHelpText("after", example("credhub-tf release /prod/app --key token"))
    .action(async (given: string, options: KeysRequest) => {
      const { releaseKeys } = await import("../../managed/requests.js");
      console.log(printable(`No resource owns ${await withSecret(given, options, releaseKeys)} any more.`));
    });
}
