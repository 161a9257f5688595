import * as v from "valibot";
import type { SecretVersion, VersionInfo } from "../../secrets/credential.js";
import type { JsonObject } from "../../secrets/json.js";
import { withRecords } from "../../secrets/records.js";
import { timestamp } from "../../secrets/text.js";
import { fromData } from "./documents.js";
import { decodeRecords, splitMetadata } from "./records.js";

export const statusSchema = v.object({
  created_time: v.pipe(v.string(), v.regex(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/)),
  deletion_time: v.string(),
  destroyed: v.boolean(),
});

export const versionMetadata = v.object({
  ...statusSchema.entries,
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
    marks: records,
    deletedAt: deletion_time || undefined,
    metadata: Object.keys(metadata).length > 0 ? metadata : null,
  };
}
