import { isDeepStrictEqual } from "node:util";
import type { SecretVersion } from "../../secrets/credential.js";
import { formatOwner, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { withRecords } from "../../secrets/records.js";
import { keysRecordNameOf } from "../../secrets/reserved-names.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { type Format2Keys, format2Keys } from "../format-2.js";
import {
  type KeysRecord,
  type OwnerEntry,
  type ReadOptions,
  readVisibleRecord,
  recordsToKeep,
  type StoredRecord,
} from "../record.js";
import { settled } from "../slot.js";
import { type FoundNote, findOwner, ownNoteOf, withOwner } from "./owners.js";
import { holdSame, memberOf, membersOf, ownedVersion, projectVersion } from "./projection.js";

// The id of some keys names their origin: the version of the map in which they got their value. The record has the
// origins as of one version, and only keys that differ from that version are traced back through the map's history.
// Where an origin can no longer be known, the oldest version that is known to hold the value takes its place, so an id
// can move but never names two values.

export interface Origin {
  id: string;
  at: string;
  /** A later origin has a higher rank. */
  rank: number;
  before?: string | undefined;
  /** The owner that wrote this version said this of it. */
  note?: FoundNote | undefined;
  isEstimated?: boolean;
}

/** Every recorded origin ranks below those that are traced. */
const recordedRank = -(2 ** 32);

const noKeys: KeysRecord = { through: null, origins: [], owners: [] };

const histories = new WeakMap<SecretVersion, MapHistory>();

/** Reads a map and its record together. All owners that see the same two share one history, and so its requests. */
export async function readMap(store: Store, name: string, options?: ReadOptions) {
  const [found, stored] = await Promise.all([
    settled(store.readOnce(name, options)),
    readVisibleRecord(store, keysRecordNameOf(name), options),
  ]);
  return { history: historyOf(store, found.current, stored), absence: found.absence };
}

export function historyOf(store: Store, head: CurrentVersion | null, stored: StoredRecord): MapHistory {
  const known = head && histories.get(head);
  if (known && known.stored.version === stored.version) return known;
  const history = new MapHistory(store, head, stored);
  if (head) histories.set(head, history);
  return history;
}

/** One version of a map with all that lies behind it, which is fetched only as far as it is needed. */
export class MapHistory {
  readonly recorded: KeysRecord;
  readonly format2: Format2Keys | undefined;
  readonly #recordedOrigins = new Map<string, Origin>();
  readonly #versions: Promise<SecretVersion | undefined>[];
  readonly #earlier: AsyncIterator<SecretVersion> | undefined;
  #base: Promise<SecretVersion | null> | undefined;
  #isPruned = false;

  constructor(
    readonly store: Store,
    readonly head: CurrentVersion | null,
    readonly stored: StoredRecord,
  ) {
    this.format2 = stored.version && !stored.record ? format2Keys(stored.version) : undefined;
    this.recorded = stored.record?.keys ?? this.format2?.record ?? noKeys;
    for (const [place, { keys, ...origin }] of this.recorded.origins.entries())
      for (const key of keys) this.#recordedOrigins.set(key, { ...origin, rank: recordedRank - place });
    this.#versions = [Promise.resolve(head ?? undefined)];
    this.#earlier = head ? store.earlier(head)[Symbol.asyncIterator]() : undefined;
  }

  /** Index 0 is the head. Versions must be asked for in order. */
  #at(index: number): Promise<SecretVersion | undefined> {
    this.#versions[index] ??= Promise.resolve(this.#earlier?.next()).then(
      (next) => (next?.done ? undefined : next?.value),
      (error: unknown) => {
        if (!hasCode(error, "pruned")) throw error;
        this.#isPruned = true;
        return undefined;
      },
    );
    return this.#versions[index];
  }

  async #noteAt(index: number): Promise<FoundNote | undefined> {
    const version = await this.#at(index);
    return version?.records?.merge && ownNoteOf(version, await this.#at(index + 1));
  }

  /** The version that the record is true of, if the store still has it. */
  #readBase(): Promise<SecretVersion | null> {
    const { through } = this.recorded;
    if (through === null || through === this.head?.id) return Promise.resolve(through ? this.head : null);
    this.#base ??= orMissing(this.store.readVersion(through));
    return this.#base;
  }

  async #originOf(key: string, start: SecretVersion, index: number): Promise<Origin> {
    const recorded = this.#recordedOrigins.get(key);
    const mayCompare = recorded && index === 0 && !this.format2;
    const base = mayCompare && (await this.#readBase());
    return base && holdSame(base, start, [key]) ? recorded : this.#trace(key, start, index);
  }

  async #trace(key: string, start: SecretVersion, from: number): Promise<Origin> {
    const holderOf = (version: SecretVersion | undefined) =>
      version && memberOf(version, key) !== undefined ? version.id : undefined;
    let origin: Origin = { id: start.id, at: start.createdAt, rank: -from };
    for (let index = from; ; index++) {
      const version = await this.#at(index);
      if (!version) return this.#isPruned ? this.#beyondReach(key, start, origin) : origin;
      const note = await this.#noteAt(index);
      if (!holdSame(version, start, [key])) {
        // Without check-and-set, a neighbour's write can undo a key until it is repaired. That is no change of the key.
        if (note?.base !== undefined && !note.keys.includes(key)) continue;
        return { ...origin, before: holderOf(version) };
      }
      origin = { id: version.id, at: version.createdAt, rank: -index };
      const recorded = version.id === this.recorded.through && this.#recordedOrigins.get(key);
      if (recorded) return recorded;
      // An owner's write makes a version even if the value is the same, as it does for a whole secret.
      if (note?.keys.includes(key)) return { ...origin, note, before: holderOf(await this.#at(index + 1)) };
    }
  }

  #beyondReach(key: string, start: SecretVersion, oldest: Origin): Origin {
    const recorded = this.format2?.originOf(key, start, oldest.id);
    return recorded ? { ...recorded, rank: recordedRank - recorded.place } : { ...oldest, isEstimated: true };
  }

  /** The origin of several keys is the version since which the map has held them all as it does in `start`. */
  async #originOfAll(keys: string[], start: SecretVersion, index: number): Promise<Origin | undefined> {
    const origins: Origin[] = [];
    for (const key of keys)
      if (memberOf(start, key) !== undefined) origins.push(await this.#originOf(key, start, index));
    const [latest] = origins.sort((one, other) => other.rank - one.rank);
    if (!latest || this.store.rules.hasCheckAndSet || origins.every(({ id }) => id === latest.id)) return latest;
    if (holdSame(await this.store.readVersion(latest.id), start, keys)) return latest;
    // The write that gave one key its value undid another, so the origin is the repair.
    let origin = latest;
    for (let place = index; ; place++) {
      const version = await this.#at(place);
      if (!version || version.id === latest.id) return origin;
      if (holdSame(version, start, keys)) origin = { id: version.id, at: version.createdAt, rank: -place };
    }
  }

  async #ownedAt(owned: OwnedKeys, start: SecretVersion, index: number) {
    const projection = projectVersion(start, owned);
    const origin = projection && (await this.#originOfAll(keyNames(owned), start, index));
    if (!projection || !origin) return undefined;
    const owner = findOwner(this.recorded.owners, owned);
    const note = isDeepStrictEqual(origin.note?.keys, keyNames(owned)) ? origin.note : undefined;
    // The record says what an interrupted command was about to write.
    const isAnnounced = owner?.writing && origin.rank > recordedRank && owner.writing.base === origin.before;
    const recorded = isAnnounced ? owner.writing?.records : owner?.origin === origin.id ? owner.records : undefined;
    const version: SecretVersion = {
      ...ownedVersion(projection, origin, start),
      ...withRecords(recorded ?? note?.records),
      ...(origin.isEstimated && { mayBeOlder: true }),
    };
    return { version, origin };
  }

  /** The keys as the head has them, or null if it has none of them. */
  async current(owned: OwnedKeys): Promise<SecretVersion | null> {
    return (this.head && (await this.#ownedAt(owned, this.head, 0))?.version) ?? null;
  }

  /** Each value that the keys have had counts as one version. The newest comes first. */
  async *versions(owned: OwnedKeys): AsyncGenerator<SecretVersion> {
    const keys = keyNames(owned);
    const yielded = new Set<string>();
    const current = this.head && (await this.#ownedAt(owned, this.head, 0));
    if (current) yield current.version;
    // The record leads straight to the previous value, however much the neighbours have written since.
    const owner = findOwner(this.recorded.owners, owned);
    const { before } = (owner?.origin === current?.origin.id && current?.origin) || {};
    const holder = before && owner?.previous ? await orMissing(this.store.readVersion(before)) : null;
    const projection = holder && projectVersion(holder, owned);
    if (projection && owner?.previous) {
      const previous = ownedVersion(projection, owner.previous, holder);
      yielded.add(previous.id);
      yield previous;
    }

    if (current) yielded.add(current.version.id);
    let last = current && this.head && { version: this.head, since: current.origin.rank };
    for (let index = 1; ; index++) {
      const version = await this.#at(index);
      if (!version) return;
      if (version.id === holder?.id) last = { version, since: recordedRank };
      if (last && -index >= last.since && holdSame(version, last.version, keys)) continue;
      const found = await this.#ownedAt(owned, version, index);
      if (!found) continue;
      last = { version, since: found.origin.rank };
      if (!yielded.has(found.version.id)) yield found.version;
      yielded.add(found.version.id);
    }
  }

  /** The owners, with what the versions since the record say of them. */
  async owners(): Promise<OwnerEntry[]> {
    const { head, store } = this;
    // A store with check-and-set has no notes in its versions.
    if (!head || store.rules.hasCheckAndSet || head.id === this.recorded.through) return this.recorded.owners;
    const base = await this.#readBase();
    const noted: Origin[] = [];
    if (base) {
      const changed = [...membersOf(head).keys(), ...membersOf(base).keys()].filter(
        (key) => !holdSame(head, base, [key]),
      );
      for (const key of new Set(changed)) noted.push(await this.#trace(key, head, 0));
    } else {
      for (let index = 0, version = await this.#at(0); version; version = await this.#at(++index))
        noted.push({ id: version.id, at: version.createdAt, rank: -index, note: await this.#noteAt(index) });
    }
    return noted.sort((one, other) => one.rank - other.rank).reduce(withNote, this.recorded.owners);
  }

  /** The record as it should be for the head. */
  async upToDate(): Promise<KeysRecord> {
    const { head } = this;
    const origins = new Map<string, Origin & { keys: string[] }>();
    for (const key of head ? membersOf(head).keys() : []) {
      if (!head || memberOf(head, key) === undefined) continue;
      const origin = await this.#originOf(key, head, 0);
      const same = origins.get(origin.id);
      origins.set(origin.id, { ...origin, before: same?.before ?? origin.before, keys: [...(same?.keys ?? []), key] });
    }
    const newestFirst = [...origins.values()].sort((one, other) => other.rank - one.rank);
    return {
      through: head?.id ?? null,
      origins: newestFirst.map(({ id, at, keys, before }) => ({ id, at, keys, before })),
      owners: await this.owners(),
    };
  }
}

function withNote(owners: OwnerEntry[], { id, at, note }: Origin): OwnerEntry[] {
  if (!note?.owned) return owners;
  const { owned, trashedFrom } = note;
  const records = recordsToKeep(note.records);
  if (!note.removed) return withOwner(owners, owned, { origin: id, records, isRemoved: undefined });
  const { trashed = [], origin = id } = findOwner(owners, owned) ?? {};
  const isMissing = trashedFrom !== undefined && trashed.length === 0;
  const change = { isRemoved: true, trashed: isMissing ? [{ id: trashedFrom, at, origin, records }] : trashed };
  // Format 2 kept trashed keys elsewhere, and only the note tells whose they were.
  const changed = withOwner(owners, owned, change);
  return findOwner(changed, owned) ? changed : [...changed, { owner: formatOwner(owned), isRemoved: true, records }];
}
