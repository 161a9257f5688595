import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import { restoringKey, trashKey } from "./records.js";
import type { lifeSchema, VersionMetadata } from "./versions.js";
import { parseId } from "./versions.js";

// On Vault the trash is its own soft delete. Which versions it holds follows from when each was written and deleted, so
// nothing is lost when the custom metadata is. Our record there only adds which removals were ours.

/** What Vault says of a version besides its value. */
export interface Life extends v.InferOutput<typeof lifeSchema> {
  version: number;
  isReadable: boolean;
}

/** The versions that went to the trash together, newest first. */
export interface Removal {
  versions: [Life, ...Life[]];
  isOurs: boolean;
}

const ranges = v.optional(v.pipe(v.string(), v.regex(/^(\d+(-\d+)?(,\d+(-\d+)?)*)?$/)), "");

// This is a stored format. Version numbers are written as ranges, such as "1-3,5". Even an empty record tells a write to
// look for a trash before it prunes.
const recordSchema = v.object({
  /** Earlier removals deleted these versions. */
  taken: ranges,
  /** The last removal was about to delete these. */
  taking: ranges,
  /** The record is open while the taken versions are undeleted in order to be copied. */
  open: v.optional(v.boolean()),
});

export function encodeTrashRecord({ taken = [], taking = [], open }: { taken?: Life[]; taking?: Life[]; open?: true }) {
  return JSON.stringify({ taken: toRanges(taken), taking: toRanges(taking), open });
}

function toRanges(lives: Life[]): string {
  const versions = lives.map(({ version }) => version).sort((a, b) => a - b);
  const starts = versions.filter((version, index) => versions[index - 1] !== version - 1);
  const ends = versions.filter((version, index) => versions[index + 1] !== version + 1);
  return starts.map((start, index) => (start === ends[index] ? `${start}` : `${start}-${ends[index]}`)).join(",");
}

function inRanges(text: string, version: number): boolean {
  return text.split(",").some((range) => {
    const [start = 0, end = start] = range.split("-").map(Number);
    return start <= version && version <= end;
  });
}

const fractionOf = (time: string) => BigInt((/\.(\d+)/.exec(time)?.[1] ?? "").padEnd(9, "0"));
const nanoseconds = (time: string) => BigInt(Date.parse(time.replace(/\.\d+/, ""))) * 1_000_000n + fractionOf(time);

/** An expiry falls a whole number of seconds after the write, to the nanosecond, which no request to delete does. */
export const isExpiry = ({ created_time, deletion_time }: v.InferOutput<typeof lifeSchema>) =>
  fractionOf(deletion_time) === fractionOf(created_time);

const wasDeleted = (life: Life) => !life.isReadable && !life.destroyed && !isExpiry(life);

/** A single reply cannot show whether a deleted version is in the trash, unless our record says so. */
export function isRecordedAsTrashed(metadata: VersionMetadata): boolean {
  return recordedVersions([{ ...metadata, isReadable: false }], metadata.custom_metadata?.[trashKey]).length > 0;
}

function recordedVersions(lives: Life[], text: string | undefined): Life[] {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), text);
  if (!parsed.success) return [];
  const { taking, taken, open } = parsed.output;
  return [taking, taken].flatMap((range) => {
    const listed = lives.filter(({ version, destroyed }) => !destroyed && inRanges(range, version));
    if (open) return listed;
    // If the newest is readable, the request to delete them never arrived, or someone has undeleted them.
    return listed[0]?.isReadable ? [] : listed.filter(({ isReadable }) => !isReadable);
  });
}

/**
 * A removal starts with a version that was deleted while it was the newest. We delete from there downwards in one
 * request, so what was deleted any sooner was not part of it. Both `lives` and the result are newest first.
 */
export function removalsIn(lives: Life[], custom: Record<string, string>): Removal[] {
  const recorded = new Set(recordedVersions(lives, custom[trashKey]));
  const left = new Set(lives.filter((life) => wasDeleted(life) && !recorded.has(life)));
  const removals: Removal[] = [];
  for (const [index, life] of lives.entries()) {
    const older = () => lives.slice(index + 1);
    if (recorded.has(life) && !removals.some(({ isOurs }) => isOurs))
      removals.push({ versions: [life, ...older().filter((other) => recorded.has(other))], isOurs: true });
    if (!left.has(life)) continue;
    const [deleted, successor] = [nanoseconds(life.deletion_time), lives[index - 1]];
    if (successor && nanoseconds(successor.created_time) < deleted) continue;
    const others = older().filter((other) => left.has(other) && nanoseconds(other.deletion_time) >= deleted);
    for (const other of others) left.delete(other);
    removals.push({ versions: [life, ...others], isOurs: false });
  }
  return removals;
}

export const versionsIn = (removals: Removal[]) => removals.flatMap(({ versions }) => versions);

/** A version that has our recipe was checked when we wrote it, so a trash below that one would be on record. */
export function mayHaveTrashBelow({ id, records, marks = {} }: SecretVersion): boolean {
  return trashKey in marks || restoringKey in marks || (!records?.recipe && (parseId(id)?.version ?? 0) > 1);
}
