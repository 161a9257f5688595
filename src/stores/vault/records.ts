import * as v from "valibot";
import type { JsonObject } from "../../secrets/json.js";
import {
  deliveryKey,
  recipeKey,
  recipeRecordSchema,
  recordKeys,
  resourceKey,
  rollbackKey,
  stagedKey,
  type VersionRecords,
} from "../../secrets/records.js";

// Our records in a secret's custom metadata. An operator can replace all of that at once, so none of them may be the
// only thing that protects a value.

/**
 * This key of custom metadata marks a state key. Unlike the secret's value, the mark is still there when the newest
 * version is deleted or overwritten.
 */
export const stateKeyMark = "credhub-tf.state-key";

/** The trash records under this key which versions it deleted. */
export const trashKey = "credhub-tf.trash";

/** While trashed versions are being copied to a secret, this key names the secret that they come from. */
export const restoringKey = "credhub-tf.restoring";

/** A rotation records under this key which versions of a CA it is exchanging. */
export const transitionalKey = "credhub-tf.transitional";

/** Custom metadata holds both our own records and the keys that users see and set. */
export function splitMetadata<T>(custom: Record<string, T> | null | undefined) {
  const entries = Object.entries(custom ?? {});
  const isRecord = ([key]: [string, T]) =>
    [...recordKeys, resourceKey, deliveryKey, trashKey, restoringKey, transitionalKey].includes(key);
  return {
    records: Object.fromEntries(entries.filter(isRecord)),
    users: Object.fromEntries(entries.filter((entry) => !isRecord(entry))),
  };
}

// Custom metadata belongs to the secret, and outlives a version that is set by hand, so each record names its version.
const versionEntries = {
  version: v.number(),
  /** The record is written ahead of its version. It also covers this one, in case that write never follows. */
  replaces: v.optional(v.number()),
};
const recipeSchema = v.object({ ...versionEntries, ...recipeRecordSchema.entries });
const stagedSchema = v.object({ ...versionEntries, over: v.string() });
const rollbackSchema = v.object(versionEntries);

/** Vault refuses a longer value in custom metadata, and more keys. */
const maxRecordBytes = 512;
const maxKeys = 64;

/** Adds as many records as Vault has room for, in their order. The users' own keys always come first. */
export function withRoomFor(custom: JsonObject, records: Record<string, string | undefined>): JsonObject {
  const kept = Object.entries(custom).filter(([key]) => !Object.hasOwn(records, key));
  const fitting = Object.entries(records).flatMap(([key, text]): [string, string][] =>
    text !== undefined && Buffer.byteLength(text) <= maxRecordBytes ? [[key, text]] : [],
  );
  return Object.fromEntries([...kept, ...fitting.slice(0, Math.max(0, maxKeys - kept.length))]);
}

/** Each record becomes one entry of custom metadata. A recipe that is too long for one loses its `wanted` parameters. */
export function encodeRecords(
  { recipe, isRollback }: VersionRecords,
  version: number,
  replaces?: number,
): Record<string, string> {
  const whole = JSON.stringify({ version, replaces, ...recipe });
  const fitting =
    Buffer.byteLength(whole) <= maxRecordBytes
      ? whole
      : JSON.stringify({ version, replaces, ...recipe, wanted: undefined });
  return {
    ...(recipe && { [recipeKey]: fitting }),
    ...(isRollback && { [rollbackKey]: JSON.stringify({ version }) }),
  };
}

export function decodeRecords(custom: Record<string, string>, wanted: number): VersionRecords {
  function decode<Schema extends v.GenericSchema<{ version: number; replaces?: number | undefined }>>(
    key: string,
    schema: Schema,
  ) {
    if (custom[key] === undefined) return undefined;
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), custom[key]);
    if (!parsed.success) return undefined;
    const { version, replaces, ...record } = parsed.output;
    return version === wanted || replaces === wanted ? record : undefined;
  }
  return {
    recipe: decode(recipeKey, recipeSchema),
    stagedOver: decode(stagedKey, stagedSchema)?.over,
    isRollback: decode(rollbackKey, rollbackSchema) !== undefined,
  };
}
