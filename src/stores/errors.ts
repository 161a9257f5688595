import { describeKeys } from "../secrets/owned-keys.js";
import { quoted } from "../secrets/text.js";

export type StoreErrorCode =
  | "settings"
  | "login"
  | "unreachable"
  | "untrusted"
  | "unavailable"
  | "bad_reply"
  | "not_found"
  | "deleted"
  | "destroyed"
  | "pruned"
  | "forbidden"
  | "conflict"
  | "refused"
  | "mismatch"
  | "protected"
  | "owned"
  | "unsupported";

/** The message names the cause and the next step. It may hold a secret's name, never its value. */
export class StoreError extends Error {
  constructor(
    readonly code: StoreErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: StoreErrorCode[]): error is StoreError {
  return error instanceof StoreError && codes.includes(error.code);
}

export const isMissing = (error: unknown) => hasCode(error, "not_found", "deleted", "destroyed", "pruned");

/** A value that is absent, deleted, destroyed or pruned becomes null. Every other failure is thrown. */
export async function orMissing<T>(reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (isMissing(error)) return null;
    throw error;
  }
}

/** A value that this identity may not read becomes null. Every other failure is thrown. */
export function orForbidden<T>(reading: Promise<T>): Promise<T | null> {
  return reading.catch((error: unknown) => {
    if (hasCode(error, "forbidden")) return null;
    throw error;
  });
}

export const orUnreadable = <T>(reading: Promise<T>): Promise<T | null> => orForbidden(orMissing(reading));

/** A store fails only with a StoreError or by being aborted, so a warning can call any other error an interruption. */
export const causeOf = (error: unknown) => (error instanceof StoreError ? error.message : "The run was interrupted.");

/** The store no longer holds the version that a write was to replace. */
export function conflict(name: string, replaces: string | null): StoreError {
  const cause = replaces === null ? "already exists" : "was changed by someone else after it was read";
  return new StoreError(
    "conflict",
    `The secret ${quoted(name)} ${cause}, so nothing was written. Plan again to see its current version.`,
  );
}

export function tooFarBack(name: string, earlierVersions: number, steps: number): StoreError {
  return new StoreError(
    "not_found",
    `The secret ${quoted(name)} has ${earlierVersions} earlier version(s), so none is ${steps} back. ` +
      "Lower versions_back, or set allow_missing.",
  );
}

export function stateKeyProtected(name: string): StoreError {
  return new StoreError(
    "protected",
    `${quoted(name)} is a state encryption key, and state may depend on any of its versions, so it was left ` +
      'as it is. Use "credhub-tf key rotate" for a new version. To stop managing it, set on_destroy = "retain".',
  );
}

export function foreignVersion(owner: string, name: string): StoreError {
  return new StoreError(
    "mismatch",
    `That version belongs to ${quoted(owner)}, not to ${quoted(name)}. Correct one of the two, or remove name.`,
  );
}

/** A secret in the trash counts as missing, although its name is still in use in the store. */
export class InTrashError extends StoreError {}

/** A generator does not know how to make the like of a version. */
export class SetByHandError extends StoreError {}

export function setByHand(name: string): StoreError {
  return new SetByHandError(
    "refused",
    `The current version of ${quoted(name)} is not known to have been generated, so it was left as it is: ` +
      "whatever issued that value would not know a new one. Write the new value yourself.",
  );
}

export const noSuchKeys = (name: string, keys: string[]) =>
  new StoreError(
    "not_found",
    `The secret ${quoted(name)} lacks ${describeKeys(keys)}. Check the spelling, which is case-sensitive.`,
  );
