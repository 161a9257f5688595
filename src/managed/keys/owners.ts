import { randomUUID } from "node:crypto";
import type { SecretVersion } from "../../secrets/credential.js";
import {
  describeKeys,
  formatOwner,
  keyNames,
  type OwnedKeys,
  parseOwner,
  sharedKeys,
} from "../../secrets/owned-keys.js";
import type { VersionRecords, WriteNote } from "../../secrets/records.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../../stores/errors.js";
import { commandFor } from "../../stores/trash.js";
import type { OwnerEntry } from "../record.js";

/** An owner is a resource that manages some keys of a map. */
export interface Owner extends OwnerEntry {
  owned: OwnedKeys;
  keys: string[];
}

/** A write that only repairs a race has no owner, so its note has no keys. */
export interface FoundNote extends WriteNote {
  owned: OwnedKeys | undefined;
  keys: string[];
}

const ownersByList = new WeakMap<OwnerEntry[], Owner[]>();

export function parseOwners(entries: OwnerEntry[]): Owner[] {
  const owners =
    ownersByList.get(entries) ??
    entries.flatMap((entry) => {
      const owned = parseOwner(entry.owner)?.owned;
      return owned ? [{ ...entry, owned, keys: keyNames(owned) }] : [];
    });
  ownersByList.set(entries, owners);
  return owners;
}

export function findOwner(entries: OwnerEntry[], owned: OwnedKeys): Owner | undefined {
  const keys = JSON.stringify(keyNames(owned));
  return parseOwners(entries).find(
    (owner) => owner.keys[0] === keyNames(owned)[0] && JSON.stringify(owner.keys) === keys,
  );
}

/** The change to an owner's entry when its resource lets go of the keys. */
export const givenUp = { isRemoved: true, token: undefined, delivery: undefined };

/**
 * Changes the entry of one owner. Unless that is removed, it takes the place of any other that has one of its keys.
 * An owner that is removed is forgotten, unless it has something in the trash.
 */
export function withOwner(entries: OwnerEntry[], owned: OwnedKeys, change: Partial<OwnerEntry>): OwnerEntry[] {
  const entryOf = ({ owned: _owned, keys: _keys, ...entry }: Owner): OwnerEntry => entry;
  const old = findOwner(entries, owned);
  const changed = { ...(old && entryOf(old)), owner: formatOwner(owned), ...change };
  const keys = keyNames(owned);
  const others = parseOwners(entries).flatMap((other) => {
    if (other === old) return [];
    const isDisplaced = !changed.isRemoved && !other.isRemoved && sharedKeys(other.keys, keys).length > 0;
    if (!isDisplaced) return [entryOf(other)];
    return other.trashed?.length ? [{ ...entryOf(other), isRemoved: true }] : [];
  });
  return changed.isRemoved && !changed.trashed?.length && !changed.hasTrashedStage ? others : [changed, ...others];
}

/** In a store without check-and-set, each write records the `base` that it was merged into, so a race can be traced. */
export const mergeRecords = (base: string | null, note: WriteNote = {}): VersionRecords => ({
  merge: { ...note, base, nonce: randomUUID() },
});

/** A script that writes back all that it read copies the note too, which then says nothing of the new version. */
export function ownNoteOf(version: SecretVersion, before: SecretVersion | undefined): FoundNote | undefined {
  const [note, earlier] = [version.records?.merge, before?.records?.merge];
  const isCopied = note?.owner === earlier?.owner && note?.base === earlier?.base && note?.nonce === earlier?.nonce;
  if (!note || isCopied) return undefined;
  const owned = parseOwner(note.owner ?? "")?.owned;
  return { ...note, owned, keys: owned ? keyNames(owned) : [] };
}

export const ownedByOthers = (name: string, owners: Owner[], outcome: string, advice: string) =>
  new StoreError(
    "owned",
    `Resources own ${describeKeys(owners.flatMap(({ keys }) => keys).sort())} of ${quoted(name)}, so ${outcome}. ${advice}`,
  );

/** The advice for a resource that would change the keys of these owners. */
export const adviceToRelease = (name: string, [first]: Owner[]) =>
  "Give this resource keys of its own, or destroy the owner first. " +
  `If no state holds that resource any more, run: ${commandFor("release", name, first?.owned)}`;
