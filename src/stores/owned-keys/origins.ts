import { isDeepStrictEqual } from "node:util";
import type { SecretVersion } from "../../secrets/credential.js";
import { formatOwnedId, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { withRecords } from "../../secrets/records.js";
import { isSameMember, memberOf, type Projection, projectVersion } from "./projection.js";
import type { Moment, Origin, Timeline } from "./timeline.js";

// The origin of a value is the version of the map in which it was written. Where that can no longer be known, the
// oldest version that is known to hold the value takes its place, so an id can move but never names two values.

type Traced = Origin & Pick<SecretVersion, "mayBeOlder">;

/** Without check-and-set, a neighbour's write can undo a key until it is repaired. That is no change of the key. */
const isBystander = ({ notes }: Moment, key: string) =>
  notes.some(({ base, keys }) => base !== undefined && !keys.includes(key));

/** The key's value in `start` is traced back to its origin. `start` must be the timeline's moment at `index`. */
export async function originOfKey(timeline: Timeline, index: number, start: Moment, key: string): Promise<Traced> {
  const value = memberOf(start.version, key);
  let origin = start;
  for (let place = index; ; place++) {
    const moment = await timeline.at(place);
    if (!moment) return { ...origin, mayBeOlder: await timeline.isPrunedBefore(place - 1) };
    if (!isSameMember(memberOf(moment.version, key), value)) {
      if (isBystander(moment, key)) continue;
      return origin;
    }
    origin = moment;
    const recorded = await timeline.recordedOrigin(place, key);
    if (recorded) return recorded;
    // An owner's write makes a version even if the value is the same, as it does for a whole secret.
    if (moment.notes.some(({ keys }) => keys.includes(key))) return origin;
  }
}

const isMoment = (origin: Origin): origin is Moment => "version" in origin;

/** The origin of several keys is the version since which the map has held them all as it does in `start`. */
async function originOfKeys(timeline: Timeline, index: number, start: Moment, keys: string[]): Promise<Traced> {
  const origins: Traced[] = [];
  for (const key of keys) origins.push(await originOfKey(timeline, index, start, key));
  const [latest = start] = origins.sort((one, other) => other.rank - one.rank);
  const holdsAll = ({ version }: Moment) =>
    keys.every((key) => isSameMember(memberOf(version, key), memberOf(start.version, key)));
  if (!isMoment(latest) || holdsAll(latest)) return latest;

  // The write that gave one key its value undid another, so the origin is the repair.
  let origin = start;
  for (let place = index + 1; ; place++) {
    const earlier = await timeline.at(place);
    if (!earlier || earlier.rank < latest.rank) return origin;
    if (holdsAll(earlier)) origin = earlier;
  }
}

/** The id, time and records are those of the keys' origin. What belongs to the secret as a whole comes from `whole`. */
export function ownedVersion(
  { credential, owned, absent }: Projection,
  { id, createdAt, notes, mayBeOlder }: Omit<Traced, "rank">,
  whole: SecretVersion,
): SecretVersion {
  const records = notes.find(({ keys, removed }) => !removed && isDeepStrictEqual(keys, keyNames(owned)))?.records;
  return {
    ...credential,
    id: formatOwnedId({ origin: id, owned, absent }),
    name: whole.name,
    createdAt,
    metadata: whole.metadata,
    deletedAt: whole.deletedAt,
    ...withRecords(records),
    ...(mayBeOlder ? { mayBeOlder } : {}),
  };
}

/** The result is undefined if the map had none of the owned keys at `index`. */
export async function ownedAt(timeline: Timeline, index: number, owned: OwnedKeys) {
  const moment = await timeline.at(index);
  const projection = moment && projectVersion(moment.version, owned);
  if (!projection) return undefined;
  const present = keyNames(owned).filter((key) => memberOf(moment.version, key) !== undefined);
  const origin = await originOfKeys(timeline, index, moment, present);
  return { version: ownedVersion(projection, origin, moment.version), origin };
}

/** Each value that the owned keys have had counts as one version, and the newest comes first. */
export async function* ownedVersions(timeline: Timeline, owned: OwnedKeys): AsyncGenerator<SecretVersion> {
  const seen = new Set<string>();
  let last: { moment: Moment; since: number } | undefined;
  for (let index = 0; ; index++) {
    const moment = await timeline.at(index);
    if (!moment) return;
    const newer = last?.moment.version;
    const isUnchanged = (key: string) => newer && isSameMember(memberOf(moment.version, key), memberOf(newer, key));
    if (last && moment.rank >= last.since && keyNames(owned).every(isUnchanged)) continue;
    const found = await ownedAt(timeline, index, owned);
    if (!found) continue;
    last = { moment, since: found.origin.rank };
    if (!seen.has(found.version.id)) yield found.version;
    seen.add(found.version.id);
  }
}
