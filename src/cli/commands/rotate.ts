import { type Command, Option } from "commander";
import type { KeysRequest } from "../../managed/requests.js";
import type { RotateRequest } from "../../rotation/rotate.js";
import type { RotationRow } from "../../rotation/rotate-many.js";
import { UserError } from "../../secrets/user-error.js";
import { withStore } from "../../stores/with-store.js";
import { repeatedPath } from "../arguments.js";
import { newVersionJson, nextStep, printNewVersion } from "../new-version.js";
import { example, printJson, printTable, totals, withKeys } from "../output.js";
import { keyOption, keysOption, wholeOption, withSecretToReplace } from "../owned-keys-options.js";
import { showProgress } from "../progress.js";

interface Options extends RotateRequest, KeysRequest {
  path?: string[];
  json?: boolean;
}

export function addRotate(program: Command): void {
  program
    .command("rotate")
    .description(
      "Write a new generated version of each secret, with the same parameters and metadata. Exits 1 if one was left.",
    )
    .argument("[name...]", "the secrets' names")
    .addOption(
      new Option("--path <path>", "every secret at or below this path (repeatable)")
        .argParser(repeatedPath)
        // A forced rotation of a folder would replace the tokens that others have issued with random text.
        .conflicts(["force", "key", "keys", "whole"]),
    )
    .option("--dry-run", "only say what would become of each secret")
    .option("--staged", "stage the version for credhub_promotion; the default if the secret's resource is staged")
    .option("--no-staged", "write under the real name, whether or not the secret is staged")
    .option("--force", "replace a value that was set by hand, is not published yet, or that an apply would put back")
    .addOption(keyOption())
    .addOption(keysOption())
    .addOption(wholeOption())
    .option("--json", "print the result as JSON, without any value")
    .addHelpText("after", example("credhub-tf rotate /prod/db/password", "credhub-tf rotate --path /prod --dry-run"))
    .action((names: string[], options: Options) => {
      const [name, ...others] = names;
      if ((names.length === 0 && !options.path) || names.some((each) => !each.trim()))
        throw new UserError("Give the secrets' names, or a --path. None may be empty.");
      const isAlone = name !== undefined && others.length === 0 && !options.path && !options.dryRun;
      return isAlone ? rotateName(name, options) : rotateAll(names, options);
    });
}

async function rotateName(given: string, options: Options): Promise<void> {
  const { rotateSecret } = await import("../../rotation/rotate.js");
  const { before, after, isStaged, isAuthority } = await withSecretToReplace(given, options, (secret) =>
    rotateSecret(secret, showProgress, options),
  );
  if (options.json) return printJson({ ...newVersionJson(after, before), staged: isStaged });
  printNewVersion(after, isStaged);
  console.log(nextStep(isStaged, isAuthority));
}

async function rotateAll(names: string[], options: Options): Promise<void> {
  const { rotateMany } = await import("../../rotation/rotate-many.js");
  const { path: paths = [], dryRun = false } = options;
  const secrets = await withStore((store) => rotateMany(store, { ...options, names, paths }, showProgress));
  const count = (wanted: RotationRow["outcome"]) => secrets.filter(({ outcome }) => outcome === wanted).length;
  const counts = { rotated: count("rotated"), staged: count("staged"), left: count("left"), failed: count("failed") };
  if (counts.left + counts.failed > 0) process.exitCode = 1;
  if (options.json) return printJson({ dry_run: dryRun, secrets, counts });

  printTable(
    ["NAME", dryRun ? "WOULD BE" : "OUTCOME", "NOTE"],
    secrets.map(({ name, keys, outcome, reason }) => [withKeys(name, keys), outcome, reason ?? ""]),
  );
  console.log(`\n${dryRun ? "Nothing was written. Without --dry-run" : "Secrets"}: ${totals(counts)}.`);
  if (!dryRun && counts.rotated + counts.staged > 0)
    console.log("Run plan and apply to hand the new versions to their consumers.");
}
