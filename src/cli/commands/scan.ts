import { type Command, InvalidArgumentError } from "commander";
import { hasFindings, missedAnything } from "../../scan/report.js";
import type { ScanOptions } from "../../scan/scan.js";
import { UserError } from "../../secrets/user-error.js";
import { repeated, withKeyOptions, withWorkspace } from "../key-options.js";
import { example, printJson } from "../output.js";
import { showProgress } from "../progress.js";
import { printScanReport } from "../scan-report.js";

const foundStatus = 2;

function versionCount(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 999999.");
  return Number(text);
}

export function addScan(program: Command): void {
  const command = program
    .command("scan")
    .description("Find the store's secrets in state and plan files. Exits 0 if clean, 2 if found, 1 on error.")
    .argument("<file...>", 'a state, a plan or the "show -json" of either; a URL or an S3 prefix; - for standard input')
    .option("--path <path>", "look for the secrets at or below this path (repeatable; needed on Vault)", repeated)
    .option("--versions <count>", "how many of each secret's newest versions to look for", versionCount, 10)
    .option("--ignore <name[#field]>", "a value, or one field of it, that is no secret (repeatable)", repeated)
    .option("--strict", "exit 1 if a secret could not be read")
    .option("--json", "print JSON");
  withWorkspace(withKeyOptions(command))
    .addHelpText(
      "after",
      example("credhub-tf scan --path /prod saved.plan", "tofu state pull | credhub-tf scan --path /prod -"),
    )
    .action(async (sources: string[], options: ScanOptions & { json?: boolean; strict?: boolean }) => {
      const { scan } = await import("../../scan/scan.js");
      const report = await scan(sources, options, showProgress);
      if (options.json) printJson(report);
      else printScanReport(report);
      if (hasFindings(report)) process.exitCode = foundStatus;
      else if (options.strict && missedAnything(report))
        throw new UserError("Not every secret could be read. Grant access to those that are listed, or narrow --path.");
    });
}
