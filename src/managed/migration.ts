import { isDeepStrictEqual } from "node:util";
import { documentOf } from "../secrets/credential.js";
import { isJsonObject } from "../secrets/json.js";
import { formatOwner, keyNames, type OwnedKeys, wholeIdOf } from "../secrets/owned-keys.js";
import type { VersionRecords } from "../secrets/records.js";
import { nextNameOf, recordNameOf, secretBeside } from "../secrets/reserved-names.js";
import { orForbidden } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import type { TrashContents } from "../stores/trash.js";
import { format2KeysTrash } from "./format-2.js";
import { type MapHistory, readMap } from "./keys/history.js";
import { findOwner, mergeRecords, type Owner, ownNoteOf, parseOwners } from "./keys/owners.js";
import { asCredential, membersOf } from "./keys/projection.js";
import { keysSlot } from "./keys/slot.js";
import {
  type ReadOptions,
  readRecord,
  readSibling,
  recordsToKeep,
  type Staged,
  type Staging,
  type StoredRecord,
  saveRecord,
} from "./record.js";
import type { Access } from "./slot.js";
import { judgeStages, markOf, nameInStagedId, noStages, type Stages } from "./stages.js";

// Format 2 kept every staged version under `<name>.credhub-tf-next` for good, where all owners of keys shared one map,
// and said in each version which published one it was to replace. Plans read that as it is. A secret's first write moves
// it into the record, and destroys the copies that were left behind. `format-2.ts` reads the stored forms.

/** The shared sibling of a map's owners, with its own table of origins. */
async function readSharedSibling(store: Store, name: string, options?: ReadOptions): Promise<MapHistory | undefined> {
  const sibling = await orForbidden(readSibling(store, nextNameOf(name), options));
  if (!sibling || sibling.records?.stagedOver || !isJsonObject(documentOf(sibling))) return undefined;
  return (await readMap(store, sibling.name, { afresh: false })).history;
}

async function stagedKeysIn(shared: MapHistory | undefined, owned: OwnedKeys) {
  const version = await shared?.current(owned);
  const over = version && (version.records?.stagedOver ?? shared?.format2?.stagedOver(owned, wholeIdOf(version.id)));
  return version && over ? { ...version, records: { ...version.records, stagedOver: over } } : null;
}

export function format2Entry(id: string, records: VersionRecords | undefined): Staged {
  return { id, replaces: records?.stagedOver ?? "", siblingBefore: null, records: recordsToKeep(records) };
}

/** Shows a staged version of format 2 as the record would. Without one, the result is undefined. */
export async function format2Stages(store: Store, name: string, owned: OwnedKeys | undefined, options?: ReadOptions) {
  const found = owned
    ? await stagedKeysIn(await readSharedSibling(store, name, options), owned)
    : await orForbidden(readSibling(store, nextNameOf(name), options));
  if (!found?.records?.stagedOver) return undefined;
  const entry = format2Entry(wholeIdOf(found.id), found.records);
  const version = { ...found, name: secretBeside(found.name).name, records: entry.records };
  return { stored: undefined, staging: { waiting: [], published: [] }, newest: { entry, version } } satisfies Stages;
}

/** Owners whose keys were only ever staged are known to the shared sibling alone. */
export async function format2StagedOwners(store: Store, name: string): Promise<Owner[]> {
  return parseOwners((await (await readSharedSibling(store, name))?.owners()) ?? []);
}

/** The newest staged version was written by format 2, so its sibling may still be as that left it. */
export function isFormat2({ newest, staging }: Stages): boolean {
  const id = newest?.entry.id ?? staging?.published[0]?.id;
  return id !== undefined && !nameInStagedId(id);
}

/** A state may hold the id of a staged version of format 2. Once its sibling is gone, the id must lead to the record. */
export const outlivesSibling = (store: Store, id: string) =>
  (nameInStagedId(id) ?? store.rules.nameInId(id)) !== undefined;

/**
 * Deletes the shared sibling once none of its owners needs it. An owner that has not written since does not, if its
 * version is published and its id can be kept in its record.
 */
export async function dropSharedSibling(access: Access, name: string): Promise<void> {
  const { store } = access;
  const shared = await readSharedSibling(store, name, { afresh: true });
  const owners = parseOwners((await shared?.owners()) ?? []);
  if (!shared?.head || (owners.length === 0 && shared.head.records?.merge === undefined)) return;
  const aliases: { stored: StoredRecord; staging: Staging }[] = [];
  for (const { owned } of owners) {
    const [stages, stored] = await Promise.all([
      format2Stages(store, name, owned),
      readRecord(store, recordNameOf(name, owned)),
    ]);
    if (!stages) continue;
    const slot = keysSlot(access, name, owned);
    const { current } = await slot.look({});
    const moved = stored.record?.staging;
    const { pending, alias } = judgeStages(moved ? { ...noStages, staging: moved } : stages, current, slot.rules);
    if (moved?.waiting.length) continue;
    if (pending || (alias && !outlivesSibling(store, alias.id))) return;
    const published = alias && current ? [{ ...alias, copy: current.id, mark: markOf(current) }] : [];
    if (!moved) aliases.push({ stored, staging: { waiting: [], published } });
  }
  for (const { stored, staging } of aliases) await saveRecord(store, stored, { ...stored.record, staging });
  await store.erase(shared.head.name);
  if (shared.stored.version) await store.erase(shared.stored.name);
}

/** Takes one owner's staged keys out of the shared sibling, for when that owner is removed or stops staging. */
export async function leaveSharedSibling(access: Access, name: string, owned: OwnedKeys): Promise<void> {
  const shared = await readSharedSibling(access.store, name);
  if (!shared?.head || !(await shared.current(owned))) return;
  const members = new Map([...membersOf(shared.head)].filter(([key]) => !keyNames(owned).includes(key)));
  const { id, metadata } = shared.head;
  const records = mergeRecords(id, { owner: formatOwner(owned), removed: true });
  await access.store.write(shared.head.name, asCredential(members), { replaces: id, metadata, records });
  await dropSharedSibling(access, name);
}

/**
 * Format 2 moved the sibling to the trash along with its secret. This brings back the version that was newest in it,
 * for the restore to take as it would a trashed version of its own.
 */
export async function format2TrashedStage(store: Store, name: string, owned: OwnedKeys | undefined) {
  if (!owned) {
    const contents = await orForbidden(store.trash.inspect(nextNameOf(name)));
    if (!contents || contents.state === "superseded") return undefined;
    const take = async () => {
      const version = await store.trash.restore(nextNameOf(name));
      return { records: version.records, value: undefined };
    };
    return { contents, take, purge: () => store.trash.purge(nextNameOf(name)) };
  }

  const copies = await format2KeysTrash(store, nextNameOf(name), owned);
  if (!copies) return undefined;
  const contents: TrashContents = {
    state: "trashed",
    versions: copies.count,
    type: owned.type,
    trashedAt: copies.trashedAt,
  };
  const take = async () => ({
    records: await recordsOfRemoved(store, name, owned),
    value: asCredential(copies.newest),
  });
  return { contents, take, purge: copies.purge };
}

/** The note of the removal kept the recipe of the staged keys, and what they were staged over. */
async function recordsOfRemoved(store: Store, name: string, owned: OwnedKeys): Promise<VersionRecords | undefined> {
  const shared = await readSharedSibling(store, name);
  if (!shared?.head) return undefined;
  if (shared.format2)
    return {
      recipe: findOwner(shared.recorded.owners, owned)?.records?.recipe,
      stagedOver: shared.format2.stagedOver(owned),
    };
  const history = await store.history(shared.head.name);
  const notes = history.flatMap(({ version }) => (version && ownNoteOf(version, undefined)) ?? []);
  return notes.find(({ keys }) => isDeepStrictEqual(keys, keyNames(owned)))?.records;
}
