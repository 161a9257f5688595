import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { isStateKey } from "../secrets/state-key.js";
import { conflict, stateKeyProtected } from "./errors.js";
import type { WriteOptions } from "./store.js";

// Every store passes its changes through these checks, with the versions that it has just read.

/** What a store found under a name. */
export interface Found {
  /** The readable versions that the change would affect, newest first. */
  versions: SecretVersion[];
  /** Set where the store has a mark for state keys, which outlasts a key's being deleted or overwritten. */
  isMarkedAsStateKey?: boolean | undefined;
}

/** Encrypted state may depend on any version of its key, so only the key commands may change one. */
export function requireNoStateKey(name: string, { versions, isMarkedAsStateKey }: Found): void {
  if (isMarkedAsStateKey || versions.some(isStateKey)) throw stateKeyProtected(withLeadingSlash(name));
}

/** Refuses a write over a state key, or over any version but the one that the caller expects. */
export function requireReplaceable(name: string, found: Found, { replaces, stateKey }: WriteOptions): void {
  if (!stateKey) requireNoStateKey(name, found);
  if ((found.versions[0]?.id ?? null) !== replaces) throw conflict(withLeadingSlash(name), replaces);
}

/**
 * Decides what to do about a write whose reply was lost, given the version that now follows the replaced one.
 * True means that the write landed, and false that it can be sent again. Someone else's version is a conflict.
 */
export function hasLanded(
  successor: SecretVersion | undefined,
  isOurs: (version: SecretVersion) => boolean,
  { replaces }: WriteOptions,
): boolean {
  if (!successor || successor.id === replaces) return false;
  if (isOurs(successor)) return true;
  throw conflict(successor.name, replaces);
}
