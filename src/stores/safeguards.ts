import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { isStateKey } from "../secrets/state-key.js";
import { conflict, stateKeyProtected } from "./errors.js";
import type { WriteOptions } from "./store.js";

// Every store passes its changes through these checks, with the versions that it has just read.

export interface Found {
  /** Only the readable versions that the change would affect are listed, newest first. */
  versions: SecretVersion[];
  /** Some stores mark a state key, and the mark remains after the key is deleted or overwritten. */
  isMarkedAsStateKey?: boolean | undefined;
}

/** Encrypted state may depend on any version of its key, so only the key commands may change one. */
export function requireNoStateKey(name: string, { versions, isMarkedAsStateKey }: Found): void {
  if (isMarkedAsStateKey || versions.some(isStateKey)) throw stateKeyProtected(withLeadingSlash(name));
}

/** A write may replace only the version that its caller expects, and only the key commands may replace a state key. */
export function requireReplaceable(name: string, found: Found, { replaces, stateKey }: WriteOptions): void {
  if (!stateKey) requireNoStateKey(name, found);
  if ((found.versions[0]?.id ?? null) !== replaces) throw conflict(withLeadingSlash(name), replaces);
}

/**
 * When the reply to a write is lost, the version that now follows the replaced one shows what happened. True means that
 * the write landed, and false that it can be sent again. Someone else's version is a conflict.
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
