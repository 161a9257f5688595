import { createHash } from "node:crypto";
import * as v from "valibot";
import { canonicalJson } from "../secrets/canonical.js";
import { documentOf, type SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import {
  digestOfKeys,
  formatOwner,
  formatPlacement,
  keyNames,
  type OwnedKeys,
  parseOwner,
} from "../secrets/owned-keys.js";
import { Plaintext } from "../secrets/plaintext.js";
import { type WriteNote, writeNoteSchema } from "../secrets/records.js";
import { nextNameOf, trashNameOf } from "../secrets/reserved-names.js";
import { orForbidden } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import { type Members, memberOf } from "./keys/projection.js";
import { type KeysRecord, type OwnerEntry, readSibling, recordsToKeep } from "./record.js";

// Everything that knows how format 2 kept staged versions, the origins of keys and trashed keys. A plan only reads it.
// The first write moves it into the record, and destroys the digests and the copies that were left behind.

/** Vault kept this table in `<map>.credhub-tf-keys`. Both lists are newest first. */
const tableSchema = v.object({
  through: v.string(),
  origins: v.array(v.object({ key: v.string(), id: v.string(), createdAt: v.string(), digest: v.string() })),
  writes: v.array(v.object({ id: v.string(), note: writeNoteSchema })),
});

const numberIn = (id: string) => Number(id.split("@").at(-2));

export interface Format2Keys {
  record: KeysRecord;
  /** Finds a pruned origin by its digest. `oldest` is the id of the oldest version that holds the key as `start` does. */
  originOf(key: string, start: SecretVersion, oldest: string): { id: string; at: string; place: number } | undefined;
  /** Says over which published version these keys were last staged. */
  stagedOver(owned: OwnedKeys, origin?: string): string | undefined;
}

export function format2Keys(version: SecretVersion): Format2Keys | undefined {
  const parsed = v.safeParse(tableSchema, documentOf(version));
  if (!parsed.success) return undefined;
  const { through, origins, writes } = parsed.output;

  const current = new Map<string, KeysRecord["origins"][number]>();
  const placed = new Set<string>();
  for (const { key, id, createdAt } of origins) {
    if (placed.has(key)) continue;
    placed.add(key);
    current.set(id, { id, at: createdAt, keys: [...(current.get(id)?.keys ?? []), key] });
  }
  const owners: OwnerEntry[] = [];
  const taken = new Set<string>();
  for (const { id, note } of writes) {
    const owned = parseOwner(note.owner ?? "")?.owned;
    if (!owned || keyNames(owned).some((key) => taken.has(key))) continue;
    for (const key of keyNames(owned)) taken.add(key);
    const records = recordsToKeep(note.records);
    owners.push({ owner: formatOwner(owned), origin: id, records, isRemoved: note.removed });
  }

  return {
    record: { through, origins: [...current.values()], owners },

    originOf(key, start, oldest) {
      const entry = origins.find((origin) => origin.key === key && numberIn(origin.id) <= numberIn(oldest));
      if (!entry) return undefined;
      const subject = `credhub-tf key 1\n${canonicalJson([entry.id, key, memberOf(start, key) ?? null])}`;
      const isSame = createHash("sha256").update(subject).digest("hex") === entry.digest;
      return isSame ? { id: entry.id, at: entry.createdAt, place: origins.indexOf(entry) } : undefined;
    },

    stagedOver(owned, origin) {
      const isOwn = ({ owner = "" }: WriteNote) => owner.replace(/^\w+:/, "") === formatPlacement(owned);
      return writes.find(({ id, note }) => isOwn(note) && (origin ?? id) === id)?.note.records?.stagedOver;
    },
  };
}

/** Trashed keys were copied to a sibling, as `{ "trashed": [{ KEY: VALUE }] }`, oldest first, with the last one's id. */
const copiesSchema = v.object({
  trashed: v.array(v.custom<JsonObject>((copy) => typeof copy === "object")),
  id: v.optional(v.string()),
});

const trashSuffix = trashNameOf("");
const keysTrashNameOf = (map: string, owned: OwnedKeys) => `${map}.keys-${digestOfKeys(keyNames(owned))}${trashSuffix}`;

/** Lists the names under which format 2 may have kept trashed values of a secret. */
export const format2TrashNames = (name: string, owners: { owned: OwnedKeys }[]) => [
  nextNameOf(name) + trashSuffix,
  ...[name, nextNameOf(name)].flatMap((map) => owners.map(({ owned }) => keysTrashNameOf(map, owned))),
];

export async function format2KeysTrash(store: Store, map: string, owned: OwnedKeys) {
  const name = keysTrashNameOf(map, owned);
  const stored = await orForbidden(readSibling(store, name, { afresh: true }));
  const parsed = stored && v.safeParse(copiesSchema, documentOf(stored));
  if (!stored || !parsed?.success) return undefined;
  const { trashed, id } = parsed.output;
  const last = new Map(Object.entries(trashed.at(-1) ?? {}));
  const newest: Members = new Map(keyNames(owned).map((key) => [key, last.get(key)]));
  const purge = () => store.erase(name);
  async function dropNewest(): Promise<void> {
    if (trashed.length <= 1) return purge();
    const value = new Plaintext({ trashed: trashed.slice(0, -1) });
    await store.write(name, { type: "json", value }, { replaces: stored?.id ?? null, metadata: null });
  }
  const values = trashed.map((copy): Members => new Map(Object.entries(copy)));
  /** Earlier versions of the sibling hold the same copies, so they go too. */
  async function keepOnly(isKept: (members: Members) => boolean): Promise<void> {
    const kept = trashed.filter((_, index) => isKept(values[index] ?? new Map()));
    if (kept.length === 0) return purge();
    const earlier = await store.keptVersions(name, { opensTrash: false });
    const value = new Plaintext({ trashed: kept });
    await store.write(name, { type: "json", value }, { replaces: stored?.id ?? null, metadata: null });
    await store.destroy(
      name,
      earlier.map((version) => version.id),
    );
  }
  return {
    values,
    keepOnly,
    count: trashed.length,
    newest,
    formerId: id,
    trashedAt: stored.createdAt,
    purge,
    dropNewest,
  };
}

/** When a map no longer tells who owned its trashed keys, the copies still show which keys they were. */
export function keysInFormat2Trash(version: SecretVersion): OwnedKeys | undefined {
  const parsed = v.safeParse(copiesSchema, documentOf(version));
  const [key, ...others] = Object.keys((parsed.success && parsed.output.trashed.at(-1)) || {});
  if (key === undefined) return undefined;
  if (others.length === 0) return { type: "value", key };
  return { type: "json", fields: Object.fromEntries([key, ...others].map((each) => [each, each])) };
}
