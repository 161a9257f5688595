import type { Command } from "commander";
import type { Filter } from "../../rotation/status/filter.js";
import { quoted } from "../../secrets/text.js";
import { commandFor } from "../../stores/trash.js";
import { withStore } from "../../stores/with-store.js";
import { duration, repeatedPath } from "../arguments.js";
import { counted, example, foundStatus, printJson } from "../output.js";
import { showProgress } from "../progress.js";
import { printSecrets, printTrash } from "../status-tables.js";

interface Options extends Filter {
  path?: string[];
  tree?: boolean;
  json?: boolean;
}

export function addStatus(program: Command): void {
  program
    .command("status")
    .description("Show each secret's age, expiry, signer and schedule. With filters, exit 2 if anything matches one.")
    .option("--path <path>", "only at or below this path (repeatable; needed on Vault)", repeatedPath)
    .option("--expires-within <duration>", "only secrets that expire, or whose chain does, within this time", duration)
    .option("--older-than <duration>", "only secrets older than this", duration)
    .option("--overdue", "only secrets that are late by their resource's rotate_interval or renew_before")
    .option(
      "--pending-for <duration>",
      "only secrets with a version that has been unpublished or undelivered for this long",
      duration,
    )
    .option("--tree", "show the certificates under their CAs")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      example(
        "credhub-tf status --path /prod --expires-within 30d",
        "credhub-tf status --path /prod --overdue --pending-for 1h",
      ),
    )
    .action(status);
}

async function status({ path = ["/"], tree, json, ...filter }: Options): Promise<void> {
  const { survey } = await import("../../rotation/status/survey.js");
  const { hasLimit, matchingRows, needsRecords, requireAllChecked } = await import("../../rotation/status/filter.js");
  const surveyed = await withStore((store) => survey(store, path, showProgress));
  const { rows, trash, unreadable } = surveyed;
  const now = Date.now();
  const isFiltered = hasLimit(filter);
  const shown = matchingRows(rows, filter, now);

  if (json) printJson({ secrets: shown, trash, unreadable });
  else if (shown.length === 0)
    console.log(rows.length === 0 ? "No secrets." : `None of the ${rows.length} secrets matches.`);
  else printSecrets(shown, { tree, now });
  if (!json && !isFiltered && trash.length > 0) printTrash(trash);
  for (const { name } of trash.filter(({ state }) => state === "restoring"))
    console.error(`${quoted(name)} may hold an old value. To finish its restore, run: ${commandFor("restore", name)}`);
  for (const name of unreadable) console.error(`Not checked, because it may not be read: ${quoted(name)}`);
  for (const name of needsRecords(filter) ? surveyed.hiddenRecords : [])
    console.error(`Not checked, because its record may not be read: ${quoted(name)}`);
  const unscheduled = rows.filter(({ due_at }) => !due_at).length;
  if (filter.overdue && unscheduled > 0)
    console.error(
      `No schedule is on record for ${unscheduled} of ${counted(rows.length, "secret")}. --older-than judges any secret.`,
    );
  if (filter.expiresWithin !== undefined) {
    for (const issuer of new Set(rows.flatMap(({ unchecked_issuer }) => unchecked_issuer ?? [])))
      console.error(
        `The expiry of the issuer ${quoted(issuer)} is not counted: no readable secret holds its certificate.`,
      );
  }

  if (isFiltered && shown.length > 0) process.exitCode = foundStatus;
  else if (isFiltered) requireAllChecked(surveyed, filter);
}
