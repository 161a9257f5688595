import type { KeyOptions } from "../encryption/key-options.js";
import { versionOf } from "../encryption/metadata.js";
import type { JsonObject } from "../secrets/json.js";
import { namingSource, plaintextOf, readStateFile } from "./input.js";
import { metadataOf } from "./key-status.js";
import { outputsIn, planHasNoOutputs } from "./outputs.js";

/** Inspecting needs no key, because an encrypted file keeps its metadata in the clear. */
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

export async function readOutputs(source: string, options: KeyOptions): Promise<JsonObject> {
  const file = await readStateFile(source);
  return namingSource(source, async () => {
    if (file.kind === "plan") throw planHasNoOutputs();
    return outputsIn(await plaintextOf(file, options));
  });
}
