import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";

/** Each version in the trash says what it is under this key of its metadata. */
const recordKey = "credhub-tf.trash";

// This is a stored format. A version with no `source` is a note, which repeats the value before it.
const recordSchema = v.object({
  /** The source is the id of the version that this is a copy of. */
  source: v.optional(v.string()),
  /** This names the CA that signed the source. */
  ca: v.optional(v.string()),
  /** This mark says that every version of the secret has been copied, and which source was transitional. */
  complete: v.optional(v.object({ transitional: v.nullable(v.string()) })),
  /** This mark says that a restore has begun, and which version was then the newest under the secret's name. */
  restoring: v.optional(v.object({ onto: v.nullable(v.string()) })),
  /** This keeps what the source's own metadata held under our key, so that a restore gives it back. */
  displaced: v.optional(v.unknown()),
});
export type TrashRecord = Omit<v.InferOutput<typeof recordSchema>, "displaced">;

/** An entry is one version of `<name>.credhub-tf-trash`. */
export interface TrashEntry extends TrashRecord {
  /** The version carries the source's metadata, without the record. */
  version: SecretVersion;
}

export function withRecord(metadata: JsonObject | null, record: TrashRecord): JsonObject {
  // The round trip drops the members that are undefined.
  const members: JsonObject = JSON.parse(JSON.stringify(record));
  const displaced = metadata?.[recordKey];
  return { ...metadata, [recordKey]: displaced === undefined ? members : { ...members, displaced } };
}

/** A version that someone else wrote under the reserved name is no entry, and gives undefined. */
export function toEntry(version: SecretVersion): TrashEntry | undefined {
  const { [recordKey]: stored, ...metadata } = version.metadata ?? {};
  const parsed = v.safeParse(recordSchema, stored);
  if (!parsed.success) return undefined;
  const { displaced, ...record } = parsed.output;
  // The cast is safe because the member came out of JSON metadata.
  const original = displaced === undefined ? metadata : { ...metadata, [recordKey]: displaced as JsonObject };
  return { ...record, version: { ...version, metadata: Object.keys(original).length > 0 ? original : null } };
}
