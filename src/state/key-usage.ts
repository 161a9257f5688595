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

/** The status rests on the file's metadata alone. `current` may be any fresh data key from `key`. */
export function usageOf(file: StateFile, key: StateKey, current: DataKey): KeyUsage {
  const metadata = metadataOf(file);
  if (!metadata) return { status: file.encrypted ? "other key" : "plaintext", key: null, version: null };
  const version = versionOf(metadata);
  const usage = { key: metadata.name, version };
  if (!key.isNamedBy(metadata)) return { status: "other key", ...usage };
  return { status: version === versionOf(current.metadata) ? "current" : "behind", ...usage };
}
