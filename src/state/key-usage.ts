import type { DataKey, StateKey } from "../encryption/key.js";
import { type KeyMetadata, parseMetadata, versionOf } from "../encryption/metadata.js";
import type { StateFile } from "./state-file.js";

export interface KeyUsage {
  status: "current" | "behind" | "plaintext" | "other key";
  key: string | null;
  version: string | null;
}

export function metadataOf(file: StateFile): KeyMetadata | undefined {
  return file.encrypted && file.envelope.keyMetadata !== undefined
    ? parseMetadata(file.envelope.keyMetadata)
    : undefined;
}

/**
 * Tells from a file's metadata whether it is on the key's current version. `current` is any fresh data key of that key.
 */
export function usageOf(file: StateFile, key: StateKey, current: DataKey): KeyUsage {
  const metadata = metadataOf(file);
  if (!metadata) return { status: file.encrypted ? "other key" : "plaintext", key: null, version: null };
  const version = versionOf(metadata);
  const usage = { key: metadata.name, version };
  if (!key.isNamedBy(metadata)) return { status: "other key", ...usage };
  return { status: version === versionOf(current.metadata) ? "current" : "behind", ...usage };
}
