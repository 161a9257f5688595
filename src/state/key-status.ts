import type { DataKey, StateKey } from "../encryption/key.js";
import { type KeyMetadata, parseMetadata, versionOf } from "../encryption/metadata.js";
import type { StartProgress } from "../stores/progress.js";
import { isUrl, nameOf } from "./addresses/address.js";
import { namingSource, readStateFile } from "./input.js";
import { forEachSource } from "./sources.js";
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

const unreadable = { kind: "-", status: "unreadable", key: null, version: null };

/** Each file is compared with the key's current version. A file that cannot be read does not hide the others. */
export async function keyStatus(key: StateKey, sources: string[], startProgress: StartProgress) {
  const current = await key.newDataKey();
  // A pattern such as terraform.tfstate* also matches the state's lock file.
  const files = sources.filter((source) => isUrl(source) || !source.endsWith(".lock"));
  const outcomes = await forEachSource(files, startProgress("Reading states", files.length), (source) =>
    fileStatus(source, key, current),
  );
  return {
    key: key.name,
    version: versionOf(current.metadata),
    files: outcomes.map(({ source, result }) => ({ file: nameOf(source), ...(result ?? unreadable) })),
    failures: outcomes.flatMap(({ failure }) => failure ?? []),
  };
}

/** The file's own key version is fetched too, so that a file whose version is gone counts as unreadable, not behind. */
async function fileStatus(source: string, key: StateKey, current: DataKey) {
  const file = await readStateFile(source);
  return namingSource(source, async () => {
    const metadata = metadataOf(file);
    if (metadata && key.isNamedBy(metadata)) await key.recover(metadata);
    return { kind: file.kind, ...usageOf(file, key, current) };
  });
}
