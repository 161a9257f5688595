import * as v from "valibot";
import { trashKey, type VersionMetadata } from "./versions.js";

const ranges = v.optional(v.pipe(v.string(), v.regex(/^(\d+(-\d+)?(,\d+(-\d+)?)*)?$/)), "");

// This is a stored format, within Vault's 512 bytes a value. Version numbers are written as ranges, such as "1-3,5".
const recordSchema = v.object({
  /** The trash has deleted these versions. */
  taken: ranges,
  /**
   * The trash deleted the last of them at this time, by Vault's clock. A version with one of those numbers that was
   * deleted later is not ours.
   */
  until: v.optional(v.string()),
  /** The trash is about to delete these versions, or has deleted them without yet noting when. */
  taking: ranges,
  /** The record is open while the taken versions are undeleted in order to be copied. */
  open: v.optional(v.boolean()),
});
export type TrashRecord = v.InferInput<typeof recordSchema>;

export function trashRecordOf({ custom_metadata }: VersionMetadata): TrashRecord | undefined {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), custom_metadata?.[trashKey]);
  return parsed.success ? parsed.output : undefined;
}

/** `versions` must be in ascending order. */
export function toRanges(versions: number[]): string {
  const starts = versions.filter((version, index) => versions[index - 1] !== version - 1);
  const ends = versions.filter((version, index) => versions[index + 1] !== version + 1);
  return starts.map((start, index) => (start === ends[index] ? `${start}` : `${start}-${ends[index]}`)).join(",");
}

export function inRanges(text: string | undefined, version: number): boolean {
  return (text ?? "").split(",").some((range) => {
    const [start = 0, end = start] = range.split("-").map(Number);
    return start <= version && version <= end;
  });
}

/**
 * An operator or an expiry can delete a version too, so only the record shows that the trash did. The version must be
 * one that cannot be read.
 */
export function wasTrashed(metadata: VersionMetadata): boolean {
  const { version, deletion_time, destroyed } = metadata;
  const record = trashRecordOf(metadata);
  if (!record || destroyed) return false;
  if (inRanges(record.taking, version)) return true;
  if (!inRanges(record.taken, version)) return false;
  return record.open === true || Date.parse(deletion_time) <= Date.parse(record.until ?? "");
}
