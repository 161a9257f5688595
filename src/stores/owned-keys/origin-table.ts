import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { canonicalJson } from "../../secrets/canonical.js";
import { documentOf, type VersionInfo } from "../../secrets/credential.js";
import type { Json } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { type WriteNote, writeNoteSchema } from "../../secrets/records.js";
import { originTableNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orMissing, StoreError } from "../errors.js";
import type { Store } from "../store.js";
import { untilWritten } from "./turns.js";

// Once a store has pruned the version in which a key got its value, comparing versions can no longer tell which that
// was. So owners write it down, with a digest that shows whether the key still has that value. A guess can be checked
// against a digest, so the table is a secret of its own and not metadata, which often has more readers than the map.

// This is a stored format. Both lists are newest first, and ids are those of the whole map.
const tableSchema = v.object({
  /** The table is complete through this version, which is the newest whose keys are all in `origins`. */
  through: v.string(),
  origins: v.array(v.object({ key: v.string(), id: v.string(), createdAt: v.string(), digest: v.string() })),
  writes: v.array(v.object({ id: v.string(), note: writeNoteSchema })),
});

export type OriginTable = v.InferOutput<typeof tableSchema>;
type OriginEntry = OriginTable["origins"][number];

/** A pin has to outlast rotations of its own keys for as long as the store has a version that holds its value. */
const entriesKept = 10;

const emptyTable: OriginTable = { through: "", origins: [], writes: [] };

export const numberOf = (store: Store, id: string) => store.rules.numbering?.(id)?.version ?? 0;

export function originEntry(key: string, member: Json, { id, createdAt }: Omit<VersionInfo, "name">): OriginEntry {
  const subject = `credhub-tf key 1\n${canonicalJson([id, key, member])}`;
  return { key, id, createdAt, digest: createHash("sha256").update(subject).digest("hex") };
}

export const isOriginOf = (origin: OriginEntry, member: Json) =>
  originEntry(origin.key, member, origin).digest === origin.digest;

async function fetchTable(store: Store, name: string) {
  const stored = await orMissing(store.read(originTableNameOf(name)));
  const parsed = v.safeParse(tableSchema, stored ? documentOf(stored) : emptyTable);
  return { id: stored?.id ?? null, table: parsed.success ? parsed.output : undefined };
}

/** A reader that is granted only the map does without the table. */
export async function readTable(store: Store, name: string): Promise<OriginTable> {
  const fetched = await fetchTable(store, name).catch((error: unknown) => {
    if (!hasCode(error, "forbidden", "refused")) throw error;
  });
  return fetched?.table ?? emptyTable;
}

/** Each group keeps its newest few entries. Of two for the same version, the one that is given first stays. */
function newestOfEach<Entry extends { id: string }>(store: Store, entries: Entry[], groupOf: (entry: Entry) => string) {
  const groups = new Map<string, Set<string>>();
  return entries
    .toSorted((one, other) => numberOf(store, other.id) - numberOf(store, one.id))
    .filter((entry) => {
      const ids = groups.get(groupOf(entry)) ?? new Set();
      const isKept = !ids.has(entry.id) && ids.size < entriesKept;
      groups.set(groupOf(entry), ids.add(entry.id));
      return isKept;
    });
}

/** Version numbers start again after a map is deleted, and a table that is left over would hide the new entries. */
async function isLeftOver(store: Store, { through }: OriginTable, newest: string): Promise<boolean> {
  if (through === newest || numberOf(store, through) < numberOf(store, newest)) return false;
  return store.readVersion(through).then(
    () => false,
    (error: unknown) => hasCode(error, "not_found"),
  );
}

/** An owner's entries are merged with those of the others, so owners may reach the table in any order. */
export function addToTable(
  store: Store,
  name: string,
  added: { through: string; origins: OriginEntry[]; write: { id: string; note: WriteNote } },
): Promise<void> {
  const tableName = originTableNameOf(name);
  return untilWritten(tableName, async () => {
    const { id, table: found } = await fetchTable(store, name);
    if (!found)
      throw new StoreError("refused", `${quoted(tableName)} holds something else. Move that to another name.`);
    const table = (await isLeftOver(store, found, added.through)) ? emptyTable : found;
    const isNewest = numberOf(store, added.through) >= numberOf(store, table.through);
    const liveKeys = new Set((isNewest ? added : table).origins.map(({ key }) => key));
    const origins = [...added.origins, ...table.origins].filter(({ key }) => liveKeys.has(key));
    const merged: OriginTable = {
      through: isNewest ? added.through : table.through,
      origins: newestOfEach(store, origins, ({ key }) => key),
      writes: newestOfEach(store, [added.write, ...table.writes], ({ note }) => note.owner ?? ""),
    };
    // The round trip drops the members that are undefined.
    const document: Json = JSON.parse(JSON.stringify(merged));
    if (isDeepStrictEqual(document, found)) return;
    await store.write(tableName, { type: "json", value: new Plaintext(document) }, { replaces: id, metadata: null });
  });
}
