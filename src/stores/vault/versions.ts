import * as v from "valibot";
import type { SecretVersion, VersionInfo } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { recordKeys, withRecords } from "../../secrets/records.js";
import { timestamp } from "../../secrets/text.js";
import { fromData } from "./documents.js";
import { decodeRecords } from "./records.js";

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
  const isRecord = ([key]: [string, T]) => [...recordKeys, trashKey, restoringKey, transitionalKey].includes(key);
  return {
    records: Object.fromEntries(entries.filter(isRecord)),
    users: Object.fromEntries(entries.filter((entry) => !isRecord(entry))),
  };
}

export const lifeSchema = v.object({
  created_time: v.pipe(v.string(), v.regex(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/)),
  deletion_time: v.string(),
  destroyed: v.boolean(),
});

export const versionMetadata = v.object({
  ...lifeSchema.entries,
  version: v.number(),
  custom_metadata: v.nullish(v.custom<Record<string, string>>((value) => typeof value === "object")),
});
export type VersionMetadata = v.InferOutput<typeof versionMetadata>;

/** The id is a stored format. It holds the creation time, because numbers start again after a secret is deleted. */
export function versionInfo(name: string, version: number, created: string): VersionInfo {
  return { id: `${name}@${version}@${created}`, name, createdAt: timestamp(Date.parse(created)) };
}

export function parseId(id: string): { name: string; version: number } | undefined {
  const [, name, version] = /^(\/.{1,1024})@([1-9]\d{0,14})@\d{4}-[\dTZ:.+-]{1,40}$/su.exec(id) ?? [];
  return name ? { name, version: Number(version) } : undefined;
}

export function toVersion(
  name: string,
  data: JsonObject,
  { version, created_time, deletion_time, custom_metadata }: VersionMetadata,
): SecretVersion {
  const { users: metadata, records } = splitMetadata(custom_metadata);
  return {
    ...versionInfo(name, version, created_time),
    ...fromData(data),
    ...withRecords(decodeRecords(records, version)),
    ...(trashKey in records || restoringKey in records ? { hasTrashRecord: true } : {}),
    deletedAt: deletion_time || undefined,
    metadata: Object.keys(metadata).length > 0 ? metadata : null,
  };
}
