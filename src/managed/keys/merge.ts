import { documentOf, type SecretVersion } from "../../secrets/credential.js";
import { isJsonObject } from "../../secrets/json.js";
import {
  describeKeys,
  formatOwner,
  keyNames,
  type OwnedKeys,
  sharedKeys,
  wholeIdOf,
} from "../../secrets/owned-keys.js";
import { Queue } from "../../secrets/queue.js";
import type { VersionRecords } from "../../secrets/records.js";
import { keysRecordNameOf } from "../../secrets/reserved-names.js";
import { quoted, timestamp } from "../../secrets/text.js";
import { causeOf, orForbidden, StoreError } from "../../stores/errors.js";
import { requireNoStateKey } from "../../stores/safeguards.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import {
  type KeysRecord,
  LastingConflict,
  noRecord,
  type OwnerEntry,
  recordsToKeep,
  type StoredRecord,
  saveRecord,
  untilWritten,
} from "../record.js";
import type { Access, Ownership } from "../slot.js";
import { type MapHistory, readMap } from "./history.js";
import {
  adviceToRelease,
  findOwner,
  givenUp,
  mergeRecords,
  type Owner,
  ownedByOthers,
  parseOwners,
  withOwner,
} from "./owners.js";
import { asCredential, holdSame, isSameMember, type Members, memberOf, membersOf } from "./projection.js";
import { repairRace } from "./repair.js";

export interface Merge {
  owned: OwnedKeys;
  /** Each owned key is to hold the value given here. If all values are undefined, the keys are removed. */
  members: Members;
  /** The keys must still be as this version of the map has them. */
  seen: SecretVersion | null;
  records?: VersionRecords | undefined;
  ownership?: Ownership | undefined;
  /** The keys that are removed go to the trash. */
  trashes?: boolean;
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

/** Keys may be changed one by one only in a map that is neither a state key nor a CA that is being rotated. */
export function requireMergeable(store: Store, head: CurrentVersion | null): void {
  if (!head) return;
  requireNoStateKey(head.name, { versions: [head] });
  requireMap(store, head);
  // A rotation of a CA knows its two versions by their ids, and a third would come between its steps.
  if (!head.transitional) return;
  throw new StoreError(
    "refused",
    `${quoted(head.name)} is a CA that is being rotated, so its keys were left as they are. ` +
      'Finish the rotation with "credhub-tf rotate-ca" first.',
  );
}

/** Finds the other resources that own any of these keys. A command gives no `ownership`, and acts for whoever owns them. */
export function rivalsOf(
  { head }: MapHistory,
  entries: OwnerEntry[],
  owned: OwnedKeys,
  ownership: Ownership | undefined,
): Owner[] {
  if (!ownership || !head) return [];
  const keys = keyNames(owned);
  const own = findOwner(entries, owned);
  return parseOwners(entries).filter((owner) => {
    const isContested =
      !owner.isRemoved && sharedKeys(owner.keys, keys).some((key) => memberOf(head, key) !== undefined);
    return (
      isContested &&
      (owner !== own || (!ownership.isNew && owner.token !== undefined && owner.token !== ownership.token))
    );
  });
}

export function requireNoRivals(name: string, rivals: Owner[]): void {
  if (rivals.length === 0) return;
  const advice = `If this resource is to give them up, drop it with "state rm". ${adviceToRelease(name, rivals)}`;
  throw ownedByOthers(name, rivals, "this one changed nothing", advice);
}

/** A rollback needs each owner's previous value, and a restore its trashed ones. */
function versionsToKeep({ origins, owners }: KeysRecord): string[] {
  const owned = new Set(parseOwners(owners).flatMap(({ keys, isRemoved }) => (isRemoved ? [] : keys)));
  return [
    ...origins.flatMap(({ keys, before }) => (before && keys.some((key) => owned.has(key)) ? [before] : [])),
    ...owners.flatMap(({ trashed = [] }) => trashed.map(({ id }) => id)),
  ];
}

/** The first record after format 2 takes the place of all earlier versions, because those hold digests of the keys. */
async function saveKeys(history: MapHistory, keys: KeysRecord, seen = history.stored): Promise<StoredRecord> {
  const { store, format2 } = history;
  if (!format2 || seen.record) return saveRecord(store, seen, { keys });
  const isErased = (await orForbidden(store.erase(seen.name))) !== null;
  return saveRecord(store, isErased ? noRecord(seen.name) : { ...seen, record: {} }, { keys });
}

/** Changes the record without writing to the map. */
export function updateKeys(
  store: Store,
  name: string,
  change: (keys: KeysRecord, history: MapHistory) => KeysRecord | Promise<KeysRecord>,
) {
  return inTurn(store, name, () =>
    untilWritten(keysRecordNameOf(name), async (afresh) => {
      const { history } = await readMap(store, name, { afresh });
      await saveKeys(history, await change(await history.upToDate(), history));
    }),
  );
}

const queues = new WeakMap<Store["server"], Queue>();

/** The owners in one process write to a map one after another, so only other processes can collide with them. */
function inTurn<T>(store: Store, name: string, work: () => Promise<T>): Promise<T> {
  const queue = queues.get(store.server) ?? new Queue();
  queues.set(store.server, queue);
  return queue.run(work, store.rules.nameKey(name));
}

/** A merge changes the owned keys and no others. It resolves with the new version of the whole map. */
export function mergeKeys({ store, warn, onMerge }: Access, name: string, merge: Merge): Promise<SecretVersion> {
  const { owned, members } = merge;
  const keys = keyNames(owned);
  const isRemoval = [...members.values()].every((member) => member === undefined);
  const records = recordsToKeep(merge.records);
  const holdsMembers = (map: SecretVersion | null) =>
    map !== null && [...members].every(([key, member]) => isSameMember(memberOf(map, key), member));

  async function attempt(isRepeat: boolean) {
    const { history } = await readMap(store, name, { afresh: isRepeat });
    const { head } = history;
    requireMergeable(store, head);
    // A write whose reply was lost looks like a conflict if a neighbour has written on top of it. It is sent again.
    if (!holdSame(head, merge.seen, keys) && !(isRepeat && holdsMembers(head))) throw keysConflict(name, merge);
    const old = await history.current(owned);
    let record = await history.upToDate();
    requireNoRivals(name, rivalsOf(history, record.owners, owned, merge.ownership));

    // What must not be lost if the run stops after the write is recorded ahead of it.
    const ahead = entryAhead(record, head, old);
    if (ahead) record = { ...record, owners: withOwner(record.owners, owned, ahead) };
    const stored = ahead ? await unlessNoted(saveKeys(history, record)) : undefined;

    const base = head?.id ?? null;
    const replaced = { before: old && !isRemoval ? head?.id : undefined, old };
    const note = { owner: formatOwner(owned), records, removed: isRemoval || undefined };
    const written = await store.write(name, asCredential(new Map([...(head ? membersOf(head) : []), ...members])), {
      replaces: base,
      seen: head,
      metadata: head?.metadata ?? null,
      records: mergeRecords(base, { ...note, trashedFrom: merge.trashes ? head?.id : undefined }),
      keeps: versionsToKeep(afterWrite(record, { id: "", createdAt: "" }, replaced)),
    });
    if (base) onMerge?.(base, written.id);
    return { history, record, stored, written, replaced };
  }

  function entryAhead({ owners }: KeysRecord, head: SecretVersion | null, old: SecretVersion | null) {
    if (merge.trashes && head && old) {
      const entry = {
        id: head.id,
        at: timestamp(Date.now()),
        origin: wholeIdOf(old.id),
        records: recordsToKeep(old.records),
      };
      const earlier = findOwner(owners, owned)?.trashed?.filter(({ origin }) => origin !== entry.origin) ?? [];
      return { ...givenUp, trashed: [...earlier, entry] };
    }
    // A resource mends a missing record in its next apply, but a command has no next apply.
    const isAnnounced = !warn && !isRemoval && store.rules.hasCheckAndSet;
    return isAnnounced ? { writing: { base: head?.id ?? null, records } } : undefined;
  }

  /** Where each version has its owner's note, the record only saves reading them, so its grant is optional. */
  const unlessNoted = <T>(saving: Promise<T>) => (store.rules.hasCheckAndSet ? saving : orForbidden(saving));

  function afterWrite(
    { through, origins, owners }: KeysRecord,
    { id, createdAt }: Pick<SecretVersion, "id" | "createdAt">,
    { before, old }: { before: string | undefined; old: SecretVersion | null },
  ): KeysRecord {
    const others = origins
      .map((origin) => ({ ...origin, keys: origin.keys.filter((key) => !keys.includes(key)) }))
      .filter((origin) => origin.keys.length > 0);
    if (isRemoval) return { through, origins: others, owners: withOwner(owners, owned, givenUp) };
    const entry = {
      ...(merge.ownership?.token && { token: merge.ownership.token }),
      origin: id,
      records,
      previous: old ? { id: wholeIdOf(old.id), at: old.createdAt } : undefined,
      isRemoved: undefined,
      writing: undefined,
    };
    const present = keys.filter((key) => members.get(key) !== undefined);
    return {
      through,
      origins: [{ id, at: createdAt, keys: present, before }, ...others],
      owners: withOwner(owners, owned, entry),
    };
  }

  async function finish({ history, record, stored, written, replaced }: Awaited<ReturnType<typeof attempt>>) {
    const hasRaced = !store.rules.hasCheckAndSet && (await repairRace(store, name, history.head?.id ?? null));
    if (merge.trashes) return;
    const saving = untilWritten(keysRecordNameOf(name), async (isRepeat) => {
      if (!isRepeat && !hasRaced)
        return saveKeys(
          history,
          { ...afterWrite(record, written, replaced), through: written.id },
          stored ?? undefined,
        );
      const now = (await readMap(store, name, { afresh: true })).history;
      const caughtUp = await now.upToDate();
      return saveKeys(now, holdsMembers(now.head) ? afterWrite(caughtUp, written, replaced) : caughtUp);
    });
    await unlessNoted(saving);
  }

  return inTurn(store, name, async () => {
    const result = await untilWritten(name, attempt);
    await finish(result).catch((error: unknown) => {
      const caveat = `${quoted(name)} was written, but its record was not. The next write mends that. ${causeOf(error)}`;
      if (!warn) throw new StoreError("unavailable", caveat);
      warn(caveat);
    });
    return result.written;
  });
}

function keysConflict(name: string, { owned, seen }: Merge): StoreError {
  const keys = describeKeys(keyNames(owned));
  const cause = holdSame(seen, null, keyNames(owned))
    ? `${quoted(name)} already has ${keys}`
    : `Someone else changed ${keys} of ${quoted(name)} after it was read`;
  return new LastingConflict(`${cause}, so nothing was written. Plan again to see the current version.`);
}
