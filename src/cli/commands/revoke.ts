import { type Command, InvalidArgumentError, Option } from "commander";
import type { OtherKeys, Revocation, RevokeRequest } from "../../rotation/revoke/revoke.js";
import { describeKeys } from "../../secrets/owned-keys.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { notEmpty, repeated, repeatedPath } from "../arguments.js";
import { counted, example, printJson, printTable, withKeys } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecret } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

interface Options extends Omit<RevokeRequest, "versions" | "paths"> {
  version?: string[];
  path?: string[];
  json?: boolean;
}

/** A time without its zone could be hours too early, and a leaked value would then pass for a newer one. */
function parseTime(text: string): number {
  const time = /^\d{4}-\d\d-\d\d[T ][\d:.]{5,}(Z|[+-]\d\d:?\d\d)$/.test(text.trim())
    ? Date.parse(text.trim())
    : Number.NaN;
  if (Number.isNaN(time)) throw new InvalidArgumentError("Give a time with its zone, such as 2030-01-31T09:30:00Z.");
  return time;
}

export function addRevoke(program: Command): void {
  program
    .command("revoke")
    .description("Make a secret's earlier values unusable for good, and name the secrets that still hold a copy.")
    .argument("<name>", "the secret's name")
    .option(
      "--version <id>",
      "only the value of this version: its id, or its VERSION in status (repeatable); by default every earlier value",
      (id: string, earlier?: string[]) => repeated(notEmpty(id).trim(), earlier),
    )
    .addOption(
      new Option(
        "--leaked-at <time>",
        "refuse while a value from before this time is in use, and keep newer ones that are",
      )
        .argParser(parseTime)
        .conflicts("version"),
    )
    .option(
      "--path <path>",
      "look for copies at or below this path (repeatable); by default in all of the mount or store",
      repeatedPath,
    )
    .option("--dry-run", "only say what would be revoked, and where the copies are")
    .option(
      "--force",
      "go ahead even if other keys of the map lose earlier values, a copy is in use, or a consumer lacks the new value",
    )
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(wholeOption("earlier versions of the whole map"))
    .option("--json", "print the result as JSON, without any value")
    .addHelpText(
      "after",
      example(
        "credhub-tf revoke /prod/db/password --dry-run",
        "credhub-tf revoke /secret/prod/app --key token --version 7",
      ),
    )
    .action(async (given: string, { version: versions, path: paths, json, ...options }: Options) => {
      const { revoke } = await import("../../rotation/revoke/revoke.js");
      const result = await withSecret(given, options, (secret) =>
        revoke(secret, { ...options, versions, paths }, showProgress, printOtherKeys),
      );
      if (json) printJson({ ...result, dry_run: options.dryRun === true });
      else printRevocation(result, options);
      printDoubts(result, options);
    });
}

function printOtherKeys({ unharmed, losing }: OtherKeys): void {
  if (unharmed.length > 0)
    console.error(`These versions also hold ${describeKeys(unharmed)}, with values that other versions keep.`);
  if (losing.length > 0)
    console.error(`These versions also hold earlier values of ${describeKeys(losing)}, which go with them.`);
}

function printRevocation(
  { name, keys, revoked, already_gone, kept, copies, searched }: Revocation,
  { dryRun }: Options,
) {
  const secret = printable(withKeys(name, keys));
  const outcomeOf = (destroyed: boolean | null) => (destroyed ? "destroyed" : "revoked, but not destroyed");
  if (revoked.length === 0) console.log(`${secret} has no earlier version to revoke.`);
  else {
    console.log(`${dryRun ? "Would revoke" : "Revoked"} ${counted(revoked.length, "version")} of ${secret}:`);
    printTable(
      ["  VERSION", "PLACE", ...(dryRun ? [] : ["OUTCOME"])],
      revoked.map(({ version, place, destroyed }) =>
        [`  ${version}`, place, outcomeOf(destroyed)].slice(0, dryRun ? 2 : 3),
      ),
    );
  }
  if (revoked.some(({ destroyed }) => destroyed === false)) {
    console.log(
      "The store cannot destroy those versions, so its own clients can still read them. No rollback, restore or pin will use them.",
    );
  }
  for (const version of already_gone) console.log(`${quoted(version)} is gone already, so its copies cannot be found.`);
  for (const id of kept) console.log(printable(`Kept ${id}, which is in use and newer than the leak.`));

  const scope = searched.map(quoted).join(", ");
  if (copies.length === 0) {
    if (scope) console.log(`No other version at or below ${scope} holds a copy.`);
    return;
  }
  console.log(
    "\nThese versions still hold a copy. If its value has leaked, replace each that is in use, then revoke it:",
  );
  printTable(
    ["  NAME", "KEYS", "STATUS", "ID"],
    copies.map((copy) => [`  ${copy.name}`, copy.fields.join(", "), copy.status, copy.id]),
  );
}

function printDoubts({ name, not_searched, not_compared, undelivered }: Revocation, { dryRun }: Options): void {
  for (const other of not_searched)
    console.error(`Not fully searched for copies, because it is hidden or has deleted versions: ${quoted(other)}`);
  if (undelivered)
    console.error(
      "No apply has brought the new value to every consumer, so one may still accept a revoked one. Apply now.",
    );
  if (not_compared.length === 0) return;
  const problem = `${quoted(name)} has ${counted(not_compared.length, "deleted version")} that may hold the same value.`;
  if (dryRun) console.error(`${problem} A dry run does not open them.`);
  else
    throw new UserError(
      `${problem} To compare them, this identity needs "update" on the secret's delete/, undelete/ and metadata/ paths. ` +
        `To destroy them unseen, give each with --version: ${not_compared.map(quoted).join(", ")}`,
    );
}
