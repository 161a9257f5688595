import { documentOf, type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isJsonObject } from "../../secrets/json.js";
import { describeKeys, formatOwner, keyNames, type OwnedKeys, parseOwnedId } from "../../secrets/owned-keys.js";
import type { VersionRecords, WriteNote } from "../../secrets/records.js";
import { originTableNameOf, ownerOfNext } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { causeOf, orMissing, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { CurrentVersion, Store } from "../store.js";
import { currentOrigins, recordOrigins } from "./bookkeeping.js";
import { ownedAt, ownedVersion } from "./origins.js";
import { asCredential, isSameMember, type Members, memberOf, membersOf, projectVersion } from "./projection.js";
import { repairRace } from "./repair.js";
import { timelineFrom } from "./timeline.js";
import { inTurn, LastingConflict, untilWritten } from "./turns.js";
import { mergeRecords, parseNote } from "./write-notes.js";

/** A caveat tells the user of a step that was left undone after a write had taken effect. */
export type Warn = (caveat: string) => void;

export interface Merge {
  owned: OwnedKeys;
  /** Each owned key is to hold the value given here. If all values are undefined, the keys are removed. */
  members: Members;
  /** This version of the keys must still be current. Null means that the map must have none of them. */
  replaces: string | null;
  records?: VersionRecords | undefined;
  warn: Warn;
}

/**
 * An id also holds the type that the keys were read as. The comparison ignores it, since it is no change of the keys.
 */
function isSameVersion(one: string | null, other: string | null): boolean {
  const [a, b] = [one, other].map((id) => parseOwnedId(id ?? ""));
  if (!a || !b) return one === other;
  return a.origin === b.origin && String(a.absent.toSorted()) === String(b.absent.toSorted());
}

function requireMap(store: Store, version: SecretVersion): void {
  const isMap = isJsonObject(documentOf(version)) && (version.type === "json" || !store.rules.fixesType);
  if (isMap) return;
  const found = version.type === "json" ? "holds no JSON object" : `is of type ${version.type}`;
  throw new StoreError(
    "refused",
    `${quoted(version.name)} ${found}, so it was left as it is: ` +
      "keys can be owned only in a json secret that holds an object. Remove key or keys, or choose another name.",
  );
}

/** A rotation of a CA knows its two versions by their ids, and a third would come between its steps. */
function requireNotRotating({ name, transitional }: CurrentVersion): void {
  if (!transitional) return;
  throw new StoreError(
    "refused",
    `${quoted(name)} is a CA that is being rotated, so its keys were left as they are. ` +
      'Finish the rotation with "credhub-tf rotate-ca" first.',
  );
}

/** Where a CA is a map, its new version waits in the sibling, so keys may not be staged during its rotation either. */
async function requireFreeSibling(store: Store, name: string): Promise<void> {
  const owner = store.rules.fixesType ? undefined : ownerOfNext(name);
  const published = owner && (await orMissing(store.read(owner)));
  if (published) requireNotRotating(published);
}

/** Keys may be changed one by one only in a map that is neither a state key nor a CA that is being rotated. */
export function requireMergeable(store: Store, head: CurrentVersion): void {
  requireNoStateKey(head.name, { versions: [head] });
  requireMap(store, head);
  requireNotRotating(head);
}

function keysConflict(name: string, { owned, replaces }: Merge): StoreError {
  const keys = describeKeys(keyNames(owned));
  const cause =
    replaces === null
      ? `${quoted(name)} already has ${keys}`
      : `Someone else changed ${keys} of ${quoted(name)} after it was read`;
  return new LastingConflict(`${cause}, so nothing was written. Plan again to see the current version.`);
}

/** A merge changes the owned keys and no others. It resolves with their new version, unless they were removed. */
export function mergeKeys(store: Store, givenName: string, merge: Merge): Promise<SecretVersion | undefined> {
  const name = withLeadingSlash(givenName);
  const { owned, members, records, warn } = merge;
  const isRemoval = [...members.values()].every((member) => member === undefined);
  const note: WriteNote = { owner: formatOwner(owned), records, removed: isRemoval || undefined };
  return inTurn(store, name, async () => {
    const { written, finish } = await untilWritten(name, (isRepeat) => tryMerge(store, name, merge, note, isRepeat));
    await finish().catch((error: unknown) => {
      // A staged version counts for nothing without its record. Any other version is in place, so the caller must get
      // it, and the failure is only a warning.
      if (records?.stagedOver && store.rules.numbering) throw error;
      warn(describeUnfinished(store, written, error));
    });
    const projection = projectVersion(written, owned);
    return projection && ownedVersion(projection, { ...written, notes: [parseNote(note)] }, written);
  });
}

/** `written` is a version of the whole map. `finish` does what is left once that version is in place. */
async function tryMerge(store: Store, name: string, merge: Merge, note: WriteNote, isRepeat: boolean) {
  const { owned, members } = merge;
  const head = await orMissing(store.read(name));
  if (head) requireMergeable(store, head);
  await requireFreeSibling(store, name);
  const timeline = head && (await timelineFrom(store, head));
  const current = timeline && (await ownedAt(timeline, 0, owned));
  // A write whose reply was lost looks like a conflict if a neighbour has written on top of it. It is sent again.
  const hasLanded = isRepeat && head && [...members].every(([key, to]) => isSameMember(memberOf(head, key), to));
  if (!hasLanded && !isSameVersion(current?.version.id ?? null, merge.replaces)) throw keysConflict(name, merge);

  const map = asCredential(new Map([...(head ? membersOf(head) : []), ...members]));
  const options = { replaces: head?.id ?? null, metadata: head?.metadata ?? null };
  if (!store.rules.numbering) {
    const records = mergeRecords(options.replaces, note);
    return {
      written: await store.write(name, map, { ...options, records }),
      finish: () => repairRace(store, name, options.replaces),
    };
  }
  const origins = await currentOrigins(timeline);
  for (const key of members.keys()) origins.delete(key);
  const written = await store.write(name, map, options);
  return { written, finish: () => recordOrigins(store, written, origins, written.id, note) };
}

function describeUnfinished(store: Store, { name, id }: SecretVersion, error: unknown): string {
  const cause = causeOf(error);
  return store.rules.numbering
    ? `${quoted(name)} was written, but that could not be recorded in ${quoted(originTableNameOf(name))}. ` +
        "The id of the keys will move when their version is pruned, " +
        `and "credhub-tf rotate" will not know how they were made. ${cause}`
    : `Version ${id} of ${quoted(name)} was written, but could not be checked against writes made at the ` +
        `same moment, whose keys it may have undone. Those would be in the versions just before it. ${cause}`;
}
