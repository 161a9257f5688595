import type { DataKey, StateKey } from "../encryption/key.js";
import { versionOf } from "../encryption/metadata.js";
import { namingSource, readStateFile, withoutCredentials } from "./input.js";
import { metadataOf, usageOf } from "./key-usage.js";

const unreadable = { kind: "-", status: "unreadable", key: null, version: null };

/** Reports the key's current version, and how each file stands against it. One bad file does not hide the others. */
export async function keyStatus(key: StateKey, sources: string[], onUnreadable: (error: unknown) => void) {
  const current = await key.newDataKey();
  const files = [];
  // A pattern such as terraform.tfstate* also matches the state's lock file.
  for (const source of sources.filter((name) => !name.endsWith(".lock"))) {
    const status = await fileStatus(source, key, current).catch((error: unknown) => {
      onUnreadable(error);
      return unreadable;
    });
    files.push({ file: withoutCredentials(source), ...status });
  }
  return { key: key.name, version: versionOf(current.metadata), files };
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
