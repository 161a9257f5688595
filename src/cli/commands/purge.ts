import { type Command, Option } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import type { PurgeRequest } from "../../rotation/restore.js";
import { printable, quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { withStore } from "../../stores/with-store.js";
import { duration, repeatedPath } from "../arguments.js";
import { counted, example, printJson, withKeys } from "../output.js";
import { keyOption, keysOption, withSecret } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

interface Options extends KeysRequest {
  path?: string[];
  olderThan?: number;
  dryRun?: boolean;
  json?: boolean;
}

export function addPurge(program: Command): void {
  const forPaths = (option: Option) => option.conflicts(["key", "keys"]);
  program
    .command("purge")
    .description("Delete for good what the trash holds under a name, or below a path. Live secrets are left alone.")
    .argument("[name]", "the secret's name")
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(
      forPaths(new Option("--path <path>", "all that is at or below this path (repeatable)").argParser(repeatedPath)),
    )
    .addOption(
      forPaths(
        new Option("--older-than <duration>", "with --path: only what was trashed this long ago").argParser(duration),
      ),
    )
    .addOption(forPaths(new Option("--dry-run", "with --path: only list what would be purged")))
    .option("--json", "print the result as JSON")
    .addHelpText(
      "after",
      example("credhub-tf purge /prod/db/password", "credhub-tf purge --path /prod --older-than 30d"),
    )
    .action((given: string | undefined, options: Options) => {
      const { path, olderThan, dryRun } = options;
      if (given !== undefined && !path && olderThan === undefined && !dryRun) return purgeName(given, options);
      // A forgotten age must not stand for the whole trash.
      if (given === undefined && path && olderThan !== undefined)
        return purgePaths({ paths: path, olderThan, dryRun }, options);
      throw new UserError("Give either a secret's name, or a --path with --older-than. For any age, write 0s.");
    });
}

async function purgeName(given: string, options: Options): Promise<void> {
  const { describeEmptyTrash, purgeSecret } = await import("../../rotation/restore.js");
  await withSecret(given, options, async (secret) => {
    const purged = await purgeSecret(secret);
    if (options.json) return printJson(purged);
    const outcome =
      purged.versions > 0
        ? `Purged ${counted(purged.versions, "version")} of ${purged.name}`
        : await describeEmptyTrash(secret, "purge");
    console.log(printable(outcome));
  });
}

async function purgePaths(request: PurgeRequest, { json }: Options): Promise<void> {
  const { purgeOld } = await import("../../rotation/restore.js");
  const result = await withStore((store) => purgeOld(store, request, showProgress));
  const { purged, kept, unreadable } = result;
  const done = purged.filter(({ left }) => !left);
  if (json) printJson(result);
  else {
    const verb = request.dryRun ? "Would purge" : "Purged";
    for (const { name, keys, versions, left } of purged) {
      const secret = withKeys(name, keys);
      console.log(printable(left ? `Left ${secret}. ${left}` : `${verb} ${counted(versions, "version")} of ${secret}`));
    }
    console.log(`${verb} ${counted(done.length, "secret")}, and kept ${kept} that went to the trash more recently.`);
  }
  for (const name of unreadable) console.error(`Not checked, because it may not be read: ${quoted(name)}`);
  if (unreadable.length > 0 || purged.some(({ left, deleted_by_hand }) => left && !deleted_by_hand))
    throw new UserError("Not all of the old trash could be purged. The lines above say why.");
}
