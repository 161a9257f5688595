import { isReservedName } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";

/** A store's own listing shows reserved names, but a new version under one would bury a pending or trashed value. */
export function requireOrdinaryName(name: string): void {
  if (!isReservedName(name)) return;
  throw new UserError(
    `${quoted(name)} ends in a suffix that is reserved, so nothing was written. Give the name of the secret itself.`,
  );
}
