import type { Credential, SecretVersion } from "../../secrets/credential.js";
import {
  describeKeys,
  isSameVersion,
  keyNames,
  missingKeys,
  type OwnedKeys,
  parseOwnedId,
  wholeIdOf,
} from "../../secrets/owned-keys.js";
import { recordOfRecipe, type VersionRecords, withRecords } from "../../secrets/records.js";
import { secretBeside } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { noSuchKeys, orForbidden, orMissing, StoreError } from "../../stores/errors.js";
import { generateLocally, requireLocallyGeneratable } from "../../stores/local-generation.js";
import type { Rules, Store } from "../../stores/store.js";
import { commandFor, otherNameInUse } from "../../stores/trash.js";
import { format2KeysTrash } from "../format-2.js";
import type { ReadOptions } from "../record.js";
import {
  type Access,
  type Contents,
  isRecipe,
  type NewValue,
  type Ownership,
  type Slot,
  settled,
  type ValueRules,
} from "../slot.js";
import { type MapHistory, readMap } from "./history.js";
import { type Merge, mergeKeys, requireMergeable, requireNoRivals, rivalsOf, updateKeys } from "./merge.js";
import { findOwner, givenUp, withOwner } from "./owners.js";
import {
  asCredential,
  isSameMember,
  isText,
  type Members,
  memberOf,
  membersHolding,
  ownedVersion,
  project,
  projectVersion,
} from "./projection.js";

function rulesForKeys(rules: Rules, owned: OwnedKeys): ValueRules {
  const asMap = (credential: Credential) => asCredential(membersHolding(credential, owned));
  return {
    fixesType: false,
    hasValue: (version, credential) =>
      (version.type === credential.type || (isText(version.type) && isText(credential.type))) &&
      rules.hasValue({ ...version, ...asMap(version) }, asMap(credential)),
    requireStorable: (name, credential) => rules.requireStorable?.(name, asMap(credential)),
    requireGeneratable: requireLocallyGeneratable,
  };
}

/** The value is just the owned keys of a map, and each change of those is a version. No other key is ever changed. */
export function keysSlot(access: Access, name: string, owned: OwnedKeys): Slot {
  const { store } = access;
  const keys = keyNames(owned);

  function present(whole: SecretVersion, origin: { id: string; at: string }, as = owned) {
    const projection = projectVersion(whole, as);
    return projection && { ...ownedVersion(projection, origin, whole), name: secretBeside(whole.name).name };
  }

  async function membersFor(value: NewValue, records: VersionRecords | undefined) {
    const credential = isRecipe(value) ? await generateLocally(name, value, store.read) : value;
    const members = membersHolding(credential, owned);
    // A merge would take an empty part of the value for the removal of its key.
    const projection = project((key) => members.get(key) ?? undefined, owned);
    const lacking = projection ? missingKeys(projection) : keys;
    if (lacking.length > 0)
      throw new StoreError("refused", `The value for ${quoted(name)} has nothing to put in ${describeKeys(lacking)}.`);
    return {
      owned: { ...owned, type: isText(credential.type) && isText(owned.type) ? owned.type : credential.type },
      members,
      records: isRecipe(value) ? { ...records, recipe: recordOfRecipe(value) } : records,
    };
  }

  async function merged(into: string, merge: Merge): Promise<SecretVersion> {
    const written = await mergeKeys(access, into, merge);
    const version = present(written, { id: written.id, at: written.createdAt }, merge.owned);
    if (version) return { ...version, ...withRecords(merge.records) };
    throw noSuchKeys(into, keys);
  }

  /** Keys that a person wrote have no recorded origin yet, so their id would move once their version was pruned. */
  function takeOver(current: SecretVersion | null, { recipe, ownership }: Parameters<Contents["takeOver"]>[0]) {
    const saving = updateKeys(store, name, async (record, history) => {
      if (history.head) await store.makeRoom?.(history.head);
      const now = await history.current(owned);
      const isUnchanged = now && isSameVersion(now.id, current?.id);
      const records = { recipe: recipe ?? now?.records?.recipe, isRollback: now?.records?.isRollback };
      const entry = {
        isRemoved: undefined,
        hasTrashedStage: undefined,
        ...(ownership?.token && { token: ownership.token }),
      };
      const change = isUnchanged ? { ...entry, origin: wholeIdOf(now.id), records } : entry;
      return { ...record, owners: withOwner(record.owners, owned, change) };
    });
    return store.rules.hasCheckAndSet ? saving : orForbidden(saving).then(() => {});
  }

  async function look(options: ReadOptions): Promise<Contents> {
    const { history, absence } = await readMap(store, name, options);
    const { head: seen } = history;
    const current = await history.current(owned);
    const requireOwn = async (ownership: Ownership | undefined) => {
      requireMergeable(store, seen);
      requireNoRivals(name, rivalsOf(history, await history.owners(), owned, ownership));
    };
    return {
      current,
      absence: current ? undefined : (absence ?? noSuchKeys(seen?.name ?? name, keys)),
      versions: () => history.versions(owned),
      write: async (value, { records, ownership }) =>
        merged(name, { ...(await membersFor(value, records)), seen, ownership }),
      takeOver: (taking) => takeOver(current, taking),
      requireRemovable: requireOwn,

      async stage(next, value, { ownership }) {
        await requireOwn(ownership);
        const { members } = await membersFor(value, undefined);
        store.rules.requireStorable?.(name, asCredential(members));
        // The record must name the owner, and keep the id of the keys that the new version is staged over.
        const owner = findOwner(history.recorded.owners, owned);
        const isRecorded =
          owner && !owner.isRemoved && history.recorded.through === (seen?.id ?? null) && !history.format2;
        if (!isRecorded || ownership?.isNew) await takeOver(current, { ownership });
        await next.announce();
        return store.write(next.name, asCredential(members), {
          replaces: next.seen?.id ?? null,
          seen: next.seen,
          metadata: null,
        });
      },

      async remove(how, ownership) {
        const members = new Map(keys.map((key) => [key, undefined]));
        if (current) await mergeKeys(access, name, { owned, members, seen, ownership, trashes: how === "trash" });
        else if (findOwner(history.recorded.owners, owned))
          await release(store, name, owned, how === "trash" || undefined);
      },
    };
  }

  /** Later versions of the map repeat the keys until they change, so one of them can stand in for a lost origin. */
  async function version(id: string): Promise<SecretVersion> {
    const { origin, absent } = parseOwnedId(id) ?? { origin: id, absent: [] };
    const { current: whole, absence } = await settled(store.readVersion(origin));
    const projection = whole && projectVersion(whole, owned, absent);
    if (projection) return ownedVersion(projection, { id: origin, at: whole.createdAt }, whole);
    if (!whole) for await (const later of (await look({})).versions()) if (later.id === id) return later;
    throw absence ?? noSuchKeys(name, keys);
  }

  /** Lists the trashed values, oldest first. */
  async function readTrash() {
    const { history } = await readMap(store, name, { afresh: true });
    const live = await history.current(owned);
    const owner = findOwner(await history.owners(), owned);
    // An entry is written ahead of its removal, which may never have followed.
    const entries = owner?.trashed?.filter(({ origin }) => origin !== wholeIdOf(live?.id ?? "")) ?? [];
    const copies = await format2KeysTrash(store, name, owned);

    async function newest(): Promise<{ members: Members; records: VersionRecords | undefined }> {
      const entry = entries.at(-1);
      if (entry) return { members: await trashedMembers(history, entry.id), records: { recipe: entry.records.recipe } };
      if (copies) return { members: copies.newest, records: { recipe: owner?.records?.recipe } };
      throw new StoreError(
        "not_found",
        `The trash does not hold ${describeKeys(keys)} of ${quoted(name)}. ` +
          'Give --key or --keys as the resource had them; "credhub-tf status" lists what is in the trash.',
      );
    }
    return { history, live, owner, entries, copies, newest };
  }

  async function trashedMembers(history: MapHistory, id: string): Promise<Members> {
    const holder = await orMissing(store.readVersion(id));
    if (holder) return new Map(keys.map((key) => [key, memberOf(holder, key)]));
    // A map that was itself restored may have other ids.
    const live = await history.current(owned);
    for await (const { id: found, value } of history.versions(owned))
      if (found !== live?.id) return membersHolding({ type: "json", value }, owned);
    throw new StoreError(
      "not_found",
      `The version of ${quoted(name)} that held ${describeKeys(keys)} is gone. ` +
        `If the whole map is in the trash, restore that first: ${commandFor("restore", name)}`,
    );
  }

  async function bringBack(
    into: string,
    value: { members: Members; records: VersionRecords | undefined },
    refusal?: StoreError,
  ) {
    const { history } = await readMap(store, into, { afresh: true });
    const [seen, live] = [history.head, await history.current(owned)];
    if (seen && live && keys.every((key) => isSameMember(memberOf(seen, key), value.members.get(key)))) return live;
    if (live && refusal) throw refusal;
    return merged(into, { owned, ...value, seen });
  }

  function keepInTrash(count: number) {
    return updateKeys(store, name, (record) => {
      const owner = findOwner(record.owners, owned);
      const trashed = owner?.trashed?.slice(0, count);
      return owner
        ? { ...record, owners: withOwner(record.owners, owner.owned, { trashed, hasTrashedStage: undefined }) }
        : record;
    });
  }

  return {
    rules: rulesForKeys(store.rules, owned),
    look,
    version,
    present,
    trash: {
      async inspect() {
        const { live, entries, copies, owner } = await readTrash();
        const last = entries.at(-1);
        const trashedAt = last?.at ?? copies?.trashedAt;
        if (!trashedAt) return null;
        return {
          state: live ? "superseded" : "trashed",
          versions: entries.length + (copies?.count ?? 0),
          type: last ? owner?.owned.type : project((key) => copies?.newest.get(key), owned)?.credential.type,
          trashedAt,
          formerId: last?.origin ?? copies?.formerId,
        };
      },

      async restore(overwrite) {
        const { entries, copies, newest } = await readTrash();
        const inUse = new StoreError(
          "conflict",
          `${quoted(name)} has ${describeKeys(keys)} again, so nothing was restored. Add --overwrite ` +
            "to write the trashed value over the live one, or --as OTHER to bring it back in another secret.",
        );
        const restored = await bringBack(name, await newest(), overwrite ? undefined : inUse);
        await (entries.length > 0 ? keepInTrash(entries.length - 1) : copies?.dropNewest());
        return restored;
      },

      restoreAs: async (otherName) =>
        bringBack(otherName, await (await readTrash()).newest(), otherNameInUse(otherName)),

      async purge() {
        const { owner, copies } = await readTrash();
        await copies?.purge();
        if (owner?.trashed?.length || owner?.isRemoved) await keepInTrash(0);
      },
    },
  };
}

/** Forgets that a resource owns these keys. They stay in the map. */
export function release(store: Store, name: string, owned: OwnedKeys, hasTrashedStage?: true): Promise<void> {
  const change = { ...givenUp, hasTrashedStage };
  return updateKeys(store, name, (record) => ({ ...record, owners: withOwner(record.owners, owned, change) }));
}
