import { formatPlacement, type OwnedKeys } from "../../secrets/owned-keys.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { StoreError } from "../errors.js";

/** The command's words are quoted, so that it is safe to paste into a shell. */
export function commandFor(verb: "restore" | "purge" | "promote", name: string, owned?: OwnedKeys): string {
  const option = owned && ("key" in owned ? ["--key", owned.key] : ["--keys", formatPlacement(owned)]);
  const words = ["credhub-tf", verb, name, ...(option ?? [])];
  return printable(words.map(shellWord).join(" "));
}

export const inTrash = (subject: string, name: string) =>
  new StoreError("not_found", `${subject} is in the trash. To bring it back, run: ${commandFor("restore", name)}`);

export const describeNothingInTrash = (name: string) =>
  `The trash holds nothing under ${quoted(name)} that this identity may read. ` +
  'Check the spelling; "credhub-tf status" lists what is in the trash. For keys of a map, add --key or --keys.';

export const nothingInTrash = (name: string) => new StoreError("not_found", describeNothingInTrash(name));

export const nameInUse = (name: string) =>
  new StoreError(
    "conflict",
    `${quoted(name)} holds a live secret, so nothing was restored. ` +
      "Add --overwrite to make the trashed value its newest version, on top of the live history, " +
      "or --as OTHER to bring the trashed secret back under another name.",
  );

export const otherNameInUse = (name: string) =>
  new StoreError("conflict", `${quoted(name)} is in use, so nothing was restored. Give --as a name that is free.`);

export const changedSinceRead = (name: string) =>
  new StoreError(
    "conflict",
    `The secret ${quoted(name)} was changed by someone else after it was read, so it was left as it is. ` +
      "Plan again to see its current version.",
  );

export const restoreUnfinished = (name: string) =>
  new StoreError(
    "conflict",
    `A restore of ${quoted(name)} was interrupted, so nothing was purged. ` +
      `To finish it, run: ${commandFor("restore", name)}`,
  );

export const cannotTrash = (name: string, cause: string) =>
  new StoreError(
    "refused",
    `${quoted(name)} cannot be moved to the trash, so it was left as it is: ${cause}. ` +
      'Set on_destroy to "retain" to keep it, or to "delete" to remove it for good.',
  );
