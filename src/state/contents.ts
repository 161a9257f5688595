import { EncryptionError } from "../encryption/errors.js";
import type { KeyOptions } from "../encryption/key-options.js";
import { versionOf } from "../encryption/metadata.js";
import { isJsonObject, JsonError, type JsonObject, parseLargeJson } from "../secrets/json.js";
import { namingSource, plaintextOf, readStateFile } from "./input.js";
import { metadataOf } from "./key-usage.js";

/** Says how a state or plan is encrypted. Only its metadata is read, so no key is needed. */
export async function inspectFile(source: string) {
  const file = await readStateFile(source);
  const metadata = await namingSource(source, async () => metadataOf(file));
  return {
    kind: file.kind,
    encrypted: file.encrypted,
    serial: file.serial ?? null,
    lineage: file.lineage ?? null,
    aliases: file.encrypted ? file.envelope.aliases : [],
    format: metadata?.format ?? null,
    key_kind: metadata?.kind ?? null,
    key: metadata?.name ?? null,
    version: metadata ? versionOf(metadata) : null,
  };
}

export async function decryptFile(source: string, options: KeyOptions): Promise<Buffer> {
  const file = await readStateFile(source);
  return namingSource(source, () => plaintextOf(file, options));
}

/** Returns a state's outputs, secrets included, in the shape that `tofu output -json` prints. */
export async function readOutputs(source: string, options: KeyOptions): Promise<JsonObject> {
  const file = await readStateFile(source);
  return namingSource(source, async () => {
    if (file.kind === "plan") throw new EncryptionError("It is a plan, which has no outputs yet. Give the state.");
    return outputsIn(await plaintextOf(file, options));
  });
}

function outputsIn(state: Buffer): JsonObject {
  try {
    const document = parseLargeJson(state.toString(), 300);
    const stored = isJsonObject(document) ? document.outputs : undefined;
    const entries = Object.entries(isJsonObject(stored) ? stored : {});
    return Object.fromEntries(
      entries.map(([name, output]) => [name, { sensitive: false, ...(isJsonObject(output) ? output : {}) }]),
    );
  } catch (error) {
    throw error instanceof JsonError
      ? new EncryptionError(`The state ${error.message}. Restore it from a backup.`)
      : error;
  }
}
