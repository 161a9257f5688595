import { isDeepStrictEqual } from "node:util";
import { documentOf, type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isJsonObject, type JsonObject } from "../../secrets/json.js";
import { describeKeys, digestOfKeys, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { keysTrashNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { orForbidden, orMissing, StoreError } from "../errors.js";
import type { Store } from "../store.js";
import { cannotTrash, changedSinceRead, otherNameInUse } from "../trash/errors.js";
import type { Trash, TrashContents } from "../trash/trash.js";
import { mergeKeys, requireMergeable, type Warn } from "./merge.js";
import { ownersOf } from "./owners.js";
import {
  asCredential,
  isSameMember,
  type Members,
  membersHolding,
  membersOf,
  noSuchKeys,
  project,
} from "./projection.js";
import { ownedReads } from "./reads.js";

// Neighbours' writes prune the versions that held a destroyed owner's keys, so its trash is a secret of its own. The
// current version of that lists every trashed value, oldest first, as `{ "trashed": [{ KEY: VALUE }] }`. Its member
// `id`, if it has one, is the id that the last of them had.

/** The result is undefined if the version is not in the trash's format, which means that something else wrote it. */
function trashedValuesIn(version: SecretVersion): JsonObject[] | undefined {
  const copies = membersOf(version).get("trashed");
  return Array.isArray(copies) && copies.every(isJsonObject) ? copies : undefined;
}

/** When a map no longer tells who owned its trashed keys, the newest trashed value still shows which keys they were. */
export function keysInTrash(version: SecretVersion): OwnedKeys | undefined {
  const [key, ...others] = Object.keys(trashedValuesIn(version)?.at(-1) ?? {});
  if (key === undefined) return undefined;
  if (others.length === 0) return { type: "value", key };
  return { type: "json", fields: Object.fromEntries([key, ...others].map((each) => [each, each])) };
}

export function ownedTrash(store: Store, owned: OwnedKeys, warn: Warn): Trash {
  const keys = keyNames(owned);
  const reads = ownedReads(store, owned);
  const trashNameOf = (name: string) => keysTrashNameOf(withLeadingSlash(name), digestOfKeys(keys));
  const membersIn = (copy: JsonObject): Members => {
    const held = new Map(Object.entries(copy));
    return new Map(keys.map((key) => [key, held.get(key)]));
  };
  // The value is taken as plain JSON, because any other type would lose its empty members.
  const membersOfLive = ({ value }: SecretVersion) => membersHolding({ type: "json", value }, owned);
  const isCopyOf = (live: SecretVersion, copy: JsonObject | undefined) =>
    copy !== undefined &&
    [...membersOfLive(live)].every(([key, member]) => isSameMember(membersIn(copy).get(key), member));

  async function readTrash(name: string) {
    const trashName = trashNameOf(name);
    const stored = store.rules.nameFault(trashName) ? null : await orMissing(store.read(trashName));
    const copies = stored ? trashedValuesIn(stored) : [];
    const formerId = stored && membersOf(stored).get("id");
    if (copies)
      return {
        trashName,
        id: stored?.id ?? null,
        copies,
        formerId: typeof formerId === "string" ? formerId : undefined,
      };
    throw new StoreError(
      "refused",
      `${quoted(trashName)} is reserved for the trash, but holds something else, so nothing was changed. ` +
        "Save what you need from it, then delete it.",
    );
  }

  /** An empty trash is deleted, so that none of its earlier versions goes on holding a value. */
  async function writeTrash(
    { trashName, id }: { trashName: string; id: string | null },
    trashed: JsonObject[],
    formerId?: string,
  ) {
    if (trashed.length === 0) return store.delete(trashName);
    const value = new Plaintext({ trashed, ...(formerId && { id: formerId }) });
    await store.write(trashName, { type: "json", value }, { replaces: id, metadata: null });
  }

  async function newestIn(name: string) {
    const trash = await readTrash(name);
    const copy = trash.copies.at(-1);
    if (copy) return { trash, copy };
    throw new StoreError(
      "not_found",
      `The trash does not hold ${describeKeys(keys)} of ${quoted(name)}. ` +
        'Give --key or --keys as the resource had them; "credhub-tf status" lists what is in the trash.',
    );
  }

  async function bringBack(name: string, copy: JsonObject, live: SecretVersion | null, from: string) {
    const note = (await ownersOf(store, from)).find((owner) => isDeepStrictEqual(owner.keys, keys));
    const { recipe, stagedOver } = (note?.removed && note.records) || {};
    // Under another name, a staged value is an ordinary one.
    const records = name === from ? { recipe, stagedOver } : { recipe };
    // An interrupted restore may have written a staged value without its record, and must then write it again.
    const lacksRecord = records.stagedOver !== undefined && live?.records?.stagedOver === undefined;
    if (live && isCopyOf(live, copy) && !lacksRecord) return live;
    const version = await mergeKeys(store, name, {
      owned,
      members: membersIn(copy),
      replaces: live?.id ?? null,
      records,
      warn,
    });
    if (version) return version;
    throw noSuchKeys(name, keys);
  }

  async function inspect(name: string): Promise<TrashContents | null> {
    const { copies } = await readTrash(name);
    const members = membersIn(copies.at(-1) ?? {});
    const type = project((key) => members.get(key), owned)?.credential.type;
    if (!type) return null;
    return { state: (await orMissing(reads.read(name))) ? "superseded" : "trashed", versions: copies.length, type };
  }

  return {
    inspect,
    formerId: async (name) => (await readTrash(name)).formerId,

    async awaitingRestore(name) {
      // An identity that is granted only the map itself has never put anything in its trash.
      const contents = await orForbidden(inspect(name));
      return contents?.type && contents.state === "trashed" ? { type: contents.type } : null;
    },

    async discard(name, newest) {
      const live = await orMissing(reads.read(name));
      if (!live) return;
      if (live.id !== newest) throw changedSinceRead(live.name);
      // Keys that cannot be removed must not be left under a second name, where others may read them.
      requireMergeable(store, await store.read(name));
      const fault = store.rules.nameFault(trashNameOf(name));
      if (fault) throw cannotTrash(live.name, `its name leaves no room for the suffix. ${fault.replace(/\.$/, "")}`);
      const trash = await readTrash(name);
      const copy = documentOf(asCredential(membersOfLive(live)));
      if (isJsonObject(copy) && !isCopyOf(live, trash.copies.at(-1)))
        await writeTrash(trash, [...trash.copies, copy], live.id);
      if (!isCopyOf(live, (await readTrash(name)).copies.at(-1)))
        throw cannotTrash(live.name, `the copy of ${describeKeys(keys)} did not read back as it was written`);
      await mergeKeys(store, name, {
        owned,
        members: membersIn({}),
        replaces: live.id,
        records: { recipe: live.records?.recipe, stagedOver: live.records?.stagedOver },
        warn,
      });
    },

    async restore(name, { overwrite = false } = {}) {
      const { trash, copy } = await newestIn(name);
      const live = await orMissing(reads.read(name));
      if (live && !overwrite && !isCopyOf(live, copy)) {
        throw new StoreError(
          "conflict",
          `${quoted(live.name)} has ${describeKeys(keys)} again, so nothing was restored. Add --overwrite ` +
            "to write the trashed value over the live one, or --as OTHER to bring it back in another secret.",
        );
      }
      const restored = await bringBack(name, copy, live, name);
      await writeTrash(trash, trash.copies.slice(0, -1));
      return restored;
    },

    async restoreAs(name, otherName) {
      const { copy } = await newestIn(name);
      const live = await orMissing(reads.read(otherName));
      if (live && !isCopyOf(live, copy)) throw otherNameInUse(live.name);
      return bringBack(otherName, copy, live, name);
    },

    async purge(name) {
      const trash = await readTrash(name);
      if (trash.id) await writeTrash(trash, []);
    },
  };
}
