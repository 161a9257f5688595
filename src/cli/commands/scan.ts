import { type Command, InvalidArgumentError, Option } from "commander";
import { hasFindings, missedAnything } from "../../scan/report.js";
import type { ScanOptions } from "../../scan/scan.js";
import { UserError } from "../../secrets/user-error.js";
import { repeated, repeatedPath } from "../arguments.js";
import { withKeyOptions, withWorkspace } from "../key-options.js";
import { example, foundStatus, printJson } from "../output.js";
import { showProgress } from "../progress.js";
import { printScanReport } from "../scan-report.js";

const storeOptions = ["path", "versions", "ignore", "name", "transit", "readName", "readTransit", "restored"];

function versionCount(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1 to 999999.");
  return Number(text);
}

export function addScan(program: Command): void {
  const command = program
    .command("scan")
    .description("Find secrets in state and plan files. Exits 0 if clean, 2 if found, 1 if it could not look.")
    .argument(
      "<file...>",
      'a state, a plan or the "show -json" of either; a URL; a folder or S3 prefix of states; - for standard input',
    )
    .addOption(
      new Option("--offline", "use no store: find private keys, and what the files mark as sensitive").conflicts(
        storeOptions,
      ),
    )
    .option("--path <path>", "look for the secrets at or below this path (repeatable; needed on Vault)", repeatedPath)
    .option("--versions <count>", "look only for this many of each secret's newest versions", versionCount)
    .option("--ignore <name[#field]>", "a value, or one field of it, that is no secret (repeatable)", repeated)
    .option("--allow <address[.attribute]>", "a place that may hold a secret (repeatable)", repeated)
    .option("--strict", "no effect: a secret that cannot be read always fails the scan")
    .option("--json", "print JSON");
  withWorkspace(withKeyOptions(command))
    .addHelpText(
      "after",
      example("credhub-tf scan --offline saved.plan", "tofu state pull | credhub-tf scan --path /prod -"),
    )
    .action(async (sources: string[], options: ScanOptions & { json?: boolean }) => {
      const { scan } = await import("../../scan/scan.js");
      const report = await scan(sources, options, showProgress);
      if (options.json) printJson(report);
      else printScanReport(report);
      if (hasFindings(report)) process.exitCode = foundStatus;
      else if (missedAnything(report))
        throw new UserError("Not every secret could be read. Grant access to those that are listed, or narrow --path.");
    });
}
