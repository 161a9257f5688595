import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";

/** The metadata key under which each version in the trash says what it is. */
export const recordKey = "credhub-tf.trash";

// This is a stored format. A version with no `source` is a note, which repeats the value before it.
const recordSchema = v.object({
  /** The id of the version that this is a copy of. */
  source: v.optional(v.string()),
  /** The name of the CA that signed the source. */
  ca: v.optional(v.string()),
  /** Says that every version of the secret has been copied, and which source was transitional. */
  complete: v.optional(v.object({ transitional: v.nullable(v.string()) })),
  /** Says that a restore has begun, and which version was then the newest under the secret's name. */
  restoring: v.optional(v.object({ onto: v.nullable(v.string()) })),
  /** What the source's own metadata held under our key. */
  displaced: v.optional(v.unknown()),
});
export type TrashRecord = Omit<v.InferOutput<typeof recordSchema>, "displaced">;

/** One version of `<name>.credhub-tf-trash`. */
export interface TrashEntry extends TrashRecord {
  /** Carries the source's metadata, without the record. */
  version: SecretVersion;
}

export function withRecord(metadata: JsonObject | null, record: TrashRecord): JsonObject {
  // The round trip drops the members that are undefined.
  const members: JsonObject = JSON.parse(JSON.stringify(record));
  const displaced = metadata?.[recordKey];
  return { ...metadata, [recordKey]: displaced === undefined ? members : { ...members, displaced } };
}

/** Undefined for a version that someone else wrote under the reserved name. */
export function toEntry(version: SecretVersion): TrashEntry | undefined {
  const { [recordKey]: stored, ...metadata } = version.metadata ?? {};
  const parsed = v.safeParse(recordSchema, stored);
  if (!parsed.success) return undefined;
  const { displaced, ...record } = parsed.output;
  // The cast is safe because the member came out of JSON metadata.
  const original = displaced === undefined ? metadata : { ...metadata, [recordKey]: displaced as JsonObject };
  return { ...record, version: { ...version, metadata: Object.keys(original).length > 0 ? original : null } };
}
