import { type Command, InvalidArgumentError } from "commander";
import type { OtherKeys, Revocation, RevokeRequest } from "../../rotation/revoke/revoke.js";
import { describeKeys } from "../../secrets/owned-keys.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { counted, example, printJson, printTable } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecret } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

interface Options extends Omit<RevokeRequest, "versions" | "paths"> {
  version?: string[];
  path?: string[];
  json?: boolean;
}

/** An unset shell variable must not stand for every earlier version. */
function collect(text: string, earlier: string[] = []): string[] {
  if (!text.trim()) throw new InvalidArgumentError("It is empty. Give a value, or leave the option out.");
  return [...earlier, text.trim()];
}

export function addRevoke(program: Command): void {
  const whole = wholeOption();
  whole.description = "earlier versions of the whole map, even if resources own some of its keys";
  program
    .command("revoke")
    .description("Make a secret's earlier values unusable for good, and name the secrets that still hold a copy.")
    .argument("<name>", "the secret's name")
    .option(
      "--version <id>",
      "only the value of this version: its id, or its VERSION in status (repeatable); by default all that are not in use",
      collect,
    )
    .option(
      "--path <path>",
      "look for copies at or below this path (repeatable); by default in all of the mount or store",
      collect,
    )
    .option("--dry-run", "only say what would be revoked, and where the copies are")
    .option("--force", "go ahead even if other keys of the map lose earlier values")
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(whole)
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
  const secret = printable(keys ? `${name}#${keys}` : name);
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
  for (const { id, reason } of kept) console.log(printable(`Kept ${id}. ${reason}`));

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
    console.error("The last apply did not reach every consumer, so one may still accept a revoked value. Apply again.");
  if (not_compared.length === 0) return;
  const problem = `${quoted(name)} has ${counted(not_compared.length, "deleted version")} that may hold the same value.`;
  if (dryRun) console.error(`${problem} A dry run does not open them.`);
  else
    throw new UserError(
      `${problem} To compare them, this identity needs "update" on the secret's delete/, undelete/ and metadata/ paths. ` +
        `To destroy them unseen, give each with --version: ${not_compared.map(quoted).join(", ")}`,
    );
}
