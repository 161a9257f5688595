import type { Command } from "commander";
import type { AdoptOptions } from "../../adoption/adopt.js";
import { printAdoptReport } from "../adopt-report.js";
import { repeated, repeatedPath } from "../arguments.js";
import { withKeyOptions, withWorkspace } from "../key-options.js";
import { example } from "../output.js";
import { showProgress } from "../progress.js";

export function addAdopt(program: Command): void {
  const command = program
    .command("adopt")
    .description("Print the HCL that takes secrets over from the random, tls and vault providers. Writes nothing.")
    .argument("<state>", "a state file or URL; - for standard input")
    .option("--path <path>", "also look for generated values and CAs at or below this path (repeatable)", repeatedPath)
    .option("--store-under <path>", "the folder for passwords and keys that only the state holds")
    .option("--leave <address>", "a block or module that is to stay as it is (repeatable)", repeated)
    .option("--ignore <[name]#field>", "a value that is no secret, and may be printed (repeatable)", repeated);
  withWorkspace(withKeyOptions(command))
    .addHelpText(
      "after",
      example(
        "credhub-tf adopt terraform.tfstate > adopted.tf",
        "tofu state pull | credhub-tf adopt --store-under /secret/prod - > adopted.tf",
      ),
    )
    .action(async (source: string, options: AdoptOptions) => {
      const { adopt } = await import("../../adoption/adopt.js");
      const adoption = await adopt(source, options, showProgress);
      process.stdout.write(adoption.configuration);
      printAdoptReport(adoption);
    });
}
