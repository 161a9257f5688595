import type { Command } from "commander";
import type { PinsOptions } from "../../scan/pins/pins.js";
import { onlyProblems } from "../../scan/pins/report.js";
import { UserError } from "../../secrets/user-error.js";
import { withStore } from "../../stores/with-store.js";
import { repeated, repeatedPath } from "../arguments.js";
import { withKeyOptions, withWorkspace } from "../key-options.js";
import { example, foundStatus, printJson } from "../output.js";
import { printDoubts, printPins } from "../pins-report.js";
import { showProgress } from "../progress.js";

export function addPins(program: Command): void {
  const command = program
    .command("pins")
    .description(
      "Show which versions each state holds. Exits 0 if all are current, 2 if one is behind or gone, 1 on error.",
    )
    .argument(
      "<state...>",
      'a state, a plan, the "show -json" of either, a URL, or a folder or S3 prefix of states; - for standard input',
    )
    .option("--path <path>", "only the secrets at or below this path (repeatable)", repeatedPath)
    .option("--provider <alias>", 'only the blocks of this provider alias, or of "default" (repeatable)', repeated)
    .option("--stale", "list only the pins that are behind, gone or unchecked")
    .option("--json", "print JSON");
  withWorkspace(withKeyOptions(command))
    .addHelpText("after", example("credhub-tf pins --stale environments/", "tofu state pull | credhub-tf pins -"))
    .action(pins);
}

async function pins(sources: string[], options: PinsOptions & { stale?: boolean; json?: boolean }): Promise<void> {
  const { checkPins } = await import("../../scan/pins/pins.js");
  const { report, rules } = await withStore(async (store) => ({
    report: await checkPins(store, sources, options, showProgress),
    rules: store.rules,
  }));
  const shown = options.stale ? onlyProblems(report) : report;
  if (options.json) printJson(shown);
  else printPins(shown, rules, Date.now());
  printDoubts(report);

  const { behind, gone, unchecked } = report.counts;
  if (behind + gone > 0) process.exitCode = foundStatus;
  else if (unchecked > 0) throw new UserError("Not every pin could be checked. The lines above say why.");
}
