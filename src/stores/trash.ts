import type { CredentialType, SecretVersion } from "../secrets/credential.js";
import { formatPlacement, type OwnedKeys } from "../secrets/owned-keys.js";
import { printable, quoted, shellWord } from "../secrets/text.js";
import { StoreError } from "./errors.js";

export interface TrashContents {
  /**
   * A secret is `trashed` while its name is free, and `superseded` once a live secret has the name. It is `restoring`
   * after an interrupted restore, when the current value may be an old one.
   */
  state: "trashed" | "superseded" | "restoring";
  versions: number;
  type?: CredentialType | undefined;
  /** When the newest of the versions went to the trash. */
  trashedAt: string;
  /** The id that this version had. A store that restores copies gives them other ids. */
  formerId?: string | undefined;
  /**
   * Where the trash is the store's own soft delete, a person can fill it too. What may be theirs is protected and can be
   * restored or purged by name, but is never adopted, nor purged with a whole path.
   */
  mayBeForeign?: boolean | undefined;
  /** Besides what we trashed, there may be versions that a person deleted. A purge would take them along. */
  includesForeign?: boolean | undefined;
}

/** A trash keeps a destroyed secret unreadable, with its name free, until it is restored or purged. */
export interface Trash {
  /**
   * Moves every version to the trash. It fails with `conflict`, and removes nothing, unless the id `newest` is current.
   * After any failure the secret is either still readable or wholly in the trash. The `revoked` versions are not kept.
   */
  discard(name: string, newest: string, revoked?: string[]): Promise<void>;
  /** Tells, with no request, whether trashed versions may lie below this live one, where a listing does not show them. */
  mayLieBelow(current: SecretVersion): boolean;
  /** The contents are given whether or not the name is free. */
  inspect(name: string): Promise<TrashContents | null>;
  /**
   * A restore resolves with the version that is then current, and a second one finishes the work after a failure. If a
   * live secret has the name, it fails with `conflict`, unless `overwrite` puts the trashed value on top.
   */
  restore(name: string, options?: { overwrite?: boolean | undefined }): Promise<SecretVersion>;
  /** The trashed versions are copied to a free name, and stay in the trash. */
  restoreAs(name: string, otherName: string): Promise<SecretVersion>;
  /** A purge deletes for good what the trash holds under a name, and leaves a live secret of that name alone. */
  purge(name: string): Promise<void>;
}

/** The command's words are quoted, so that it is safe to paste into a shell. */
export function commandFor(verb: "restore" | "purge" | "promote" | "release", name: string, owned?: OwnedKeys): string {
  const option = owned && ("key" in owned ? ["--key", owned.key] : ["--keys", formatPlacement(owned)]);
  const words = ["credhub-tf", verb, name, ...(option ?? [])];
  return printable(words.map(shellWord).join(" "));
}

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
