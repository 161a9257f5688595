import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import { restoringKey, trashKey } from "./records.js";
import { parseId, type statusSchema, type VersionMetadata } from "./versions.js";

// On Vault the trash is its own soft delete. Which versions it holds follows from when each was written and deleted, so
// nothing is lost when the custom metadata is. Our record there only adds which removals were ours.

/** What Vault says of a version besides its value. */
export interface VersionStatus extends v.InferOutput<typeof statusSchema> {
  version: number;
  isReadable: boolean;
}

/** The versions that went to the trash together, newest first. */
export interface Removal {
  versions: [VersionStatus, ...VersionStatus[]];
  isOurs: boolean;
  /** A removal that is on record must stay there, because its times of deletion may no longer show it. */
  isRecorded: boolean;
}

const ranges = v.optional(v.pipe(v.string(), v.regex(/^(\d+(-\d+)?(,\d+(-\d+)?)*)?$/)), "");

// This is a stored format. Version numbers are written as ranges, such as "1-3,5". Even an empty record tells a write to
// look for a trash before it prunes.
const recordSchema = v.object({
  /** Earlier removals deleted these versions. */
  taken: ranges,
  /** The last removal was about to delete these. */
  taking: ranges,
  /** Each of these removals was someone else's. We have undeleted it to read it, which changed its times. */
  others: v.optional(v.array(ranges), []),
  /** The record is open while listed versions are undeleted in order to be read. */
  open: v.optional(v.boolean()),
});

export function encodeTrashRecord(
  removals: { versions: VersionStatus[]; isOurs: boolean }[],
  { taking = [], open }: { taking?: VersionStatus[]; open?: true } = {},
): string {
  const others = removals.filter(({ isOurs }) => !isOurs).map(({ versions }) => toRanges(versions));
  return JSON.stringify({
    taken: toRanges(removals.find(({ isOurs }) => isOurs)?.versions ?? []),
    taking: toRanges(taking),
    others: others.length > 0 ? others : undefined,
    open,
  });
}

function toRanges(listed: VersionStatus[]): string {
  const versions = listed.map(({ version }) => version).sort((a, b) => a - b);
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
export const isExpiry = ({ created_time, deletion_time }: v.InferOutput<typeof statusSchema>) =>
  fractionOf(deletion_time) === fractionOf(created_time);

const wasDeleted = (status: VersionStatus) => !status.isReadable && !status.destroyed && !isExpiry(status);

/** A single reply cannot show whether a deleted version is in the trash, unless our record says so. */
export function isRecordedAsTrashed(metadata: VersionMetadata): boolean {
  const recorded = recordedRemovals([{ ...metadata, isReadable: false }], metadata.custom_metadata?.[trashKey]);
  return recorded.some(({ isOurs }) => isOurs);
}

/** All that we have trashed under a name counts as one removal. */
function recordedRemovals(history: VersionStatus[], text: string | undefined): Removal[] {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), text);
  if (!parsed.success) return [];
  const { taking, taken, others, open } = parsed.output;
  function stillTrashed(range: string): VersionStatus[] {
    const listed = history.filter(({ version, destroyed }) => !destroyed && inRanges(range, version));
    if (open) return listed;
    // If the newest is readable, the request to delete them never arrived, or someone has undeleted them.
    return listed[0]?.isReadable ? [] : listed.filter(({ isReadable }) => !isReadable);
  }
  const removalOf = ([newest, ...older]: VersionStatus[], isOurs: boolean): Removal[] =>
    newest ? [{ versions: [newest, ...older], isOurs, isRecorded: true }] : [];
  const trashedByUs = new Set([taking, taken].flatMap(stillTrashed));
  const ours = history.filter((status) => trashedByUs.has(status));
  return [...removalOf(ours, true), ...others.flatMap((range) => removalOf(stillTrashed(range), false))];
}

/**
 * A removal starts with a version that was deleted while it was the newest. We delete from there downwards in one
 * request, so what was deleted any sooner was not part of it. Both `history` and the result are newest first.
 */
export function removalsIn(history: VersionStatus[], custom: Record<string, string>): Removal[] {
  const removals = recordedRemovals(history, custom[trashKey]);
  const recorded = new Set(versionsIn(removals));
  const left = new Set(history.filter((status) => wasDeleted(status) && !recorded.has(status)));
  for (const [index, status] of history.entries()) {
    if (!left.has(status)) continue;
    const [deleted, successor] = [nanoseconds(status.deletion_time), history[index - 1]];
    if (successor && nanoseconds(successor.created_time) < deleted) continue;
    const older = history
      .slice(index + 1)
      .filter((other) => left.has(other) && nanoseconds(other.deletion_time) >= deleted);
    for (const other of older) left.delete(other);
    removals.push({ versions: [status, ...older], isOurs: false, isRecorded: false });
  }
  return removals.sort((one, other) => other.versions[0].version - one.versions[0].version);
}

export const versionsIn = (removals: Removal[]) => removals.flatMap(({ versions }) => versions);

/** A version that has our recipe was checked when we wrote it, so a trash below that one would be on record. */
export function mayHaveTrashBelow({ id, records, marks = {} }: SecretVersion): boolean {
  return trashKey in marks || restoringKey in marks || (!records?.recipe && (parseId(id)?.version ?? 0) > 1);
}
