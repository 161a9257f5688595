import * as v from "valibot";
import { canonicalJson, givenValue } from "../../../secrets/canonical.js";
import { type SecretVersion, withLeadingSlash } from "../../../secrets/credential.js";
import type { JsonObject } from "../../../secrets/json.js";
import { isReservedName, trashNameOf } from "../../../secrets/reserved-names.js";
import { quoted } from "../../../secrets/text.js";
import type { Authorities } from "../../abilities.js";
import { orMissing, StoreError } from "../../errors.js";
import { withoutCa } from "../../linked-copy.js";
import type { Store } from "../../store.js";

// CredHub can only delete for good, so its trash is a log of copies under a sibling's name. The log is only ever added
// to, or deleted whole, so each step can tell from the store alone how far an earlier run came.

/** Each version in the trash says what it is under this key of its metadata. */
const recordKey = "credhub-tf.trash";

// This is a stored format. A version with no `source` is a note, which repeats the value before it.
const recordSchema = v.object({
  /** The source is the id of the version that this is a copy of. */
  source: v.optional(v.string()),
  /** This names the CA that signed the source. */
  ca: v.optional(v.string()),
  /** This mark says that every version of the secret has been copied, and which source was transitional. */
  complete: v.optional(v.object({ transitional: v.nullable(v.string()) })),
  /** This mark says that a restore has begun, and which version was then the newest under the secret's name. */
  restoring: v.optional(v.object({ onto: v.nullable(v.string()) })),
  /** This mark says that the copies of these sources are revoked, and must never be restored. */
  revoked: v.optional(v.array(v.string())),
  /** This keeps what the source's own metadata held under our key, so that a restore gives it back. */
  displaced: v.optional(v.unknown()),
});
type TrashRecord = Omit<v.InferOutput<typeof recordSchema>, "displaced">;

/** An entry is one version of `<name>.credhub-tf-trash`. */
export interface TrashEntry extends TrashRecord {
  /** The version carries the source's metadata, without the record. */
  version: SecretVersion;
}

export function withRecord(metadata: JsonObject | null, record: TrashRecord): JsonObject {
  // The round trip drops the members that are undefined.
  const members: JsonObject = JSON.parse(JSON.stringify(record));
  const displaced = metadata?.[recordKey];
  return { ...metadata, [recordKey]: displaced === undefined ? members : { ...members, displaced } };
}

/** A version that someone else wrote under the reserved name is no entry, and gives undefined. */
function toEntry(version: SecretVersion): TrashEntry | undefined {
  const { [recordKey]: stored, ...metadata } = version.metadata ?? {};
  const parsed = v.safeParse(recordSchema, stored);
  if (!parsed.success) return undefined;
  const { displaced, ...record } = parsed.output;
  // The cast is safe because the member came out of JSON metadata.
  const original = displaced === undefined ? metadata : { ...metadata, [recordKey]: displaced as JsonObject };
  return { ...record, version: { ...version, metadata: Object.keys(original).length > 0 ? original : null } };
}

/** The copying trash is built on this part of a store. */
export interface CopyingStore extends Pick<Store, "rules" | "read" | "readVersion" | "history" | "write" | "delete"> {
  authorities: Authorities;
}

interface Versions {
  /** The versions come oldest first. */
  all: SecretVersion[];
  currentId: string | null;
  transitionalId: string | null;
}

/** What a name and its trash hold at one moment. The lists are oldest first. */
export interface TrashLog {
  name: string;
  trashName: string;
  live: Versions;
  /** These are the versions of the trash's own name, as they are stored. */
  stored: Versions;
  entries: TrashEntry[];
  /** A restore would write these copies. */
  trashed: TrashEntry[];
  /** A restore would make the copy of this source transitional. */
  transitional: string | null;
  /**
   * An unfinished restore has written these versions. This is undefined if none has begun, or someone has written
   * since.
   */
  restored: SecretVersion[] | undefined;
}

async function versionsOf(store: CopyingStore, name: string): Promise<Versions> {
  const history = (await orMissing(store.history(name))) ?? [];
  const idOf = (wanted: string) => history.find(({ status }) => status === wanted)?.id;
  const all: SecretVersion[] = [];
  for (const { id, version } of history.toReversed()) all.push(version ?? (await store.readVersion(id, name)));
  return { all, currentId: idOf("current") ?? history[0]?.id ?? null, transitionalId: idOf("transitional") ?? null };
}

export function isSameContent(one: SecretVersion, other: SecretVersion, compared: typeof withoutCa = givenValue) {
  const content = (version: SecretVersion) => canonicalJson([version.type, compared(version), version.metadata ?? {}]);
  return content(one) === content(other);
}

function restoredSoFar(live: SecretVersion[], trashed: TrashEntry[], onto: string | null) {
  const start = live.findIndex(({ id }) => id === onto) + 1;
  if (onto !== null && start === 0) return undefined;
  const written = live.slice(start);
  const isOurs = (version: SecretVersion, index: number) => {
    const copy = trashed[index];
    return copy !== undefined && isSameContent(version, copy.version, withoutCa);
  };
  return written.every(isOurs) ? written : undefined;
}

/** Format 2 gave a sibling's trash the whole suffix again. Such a trash stays in use until it is empty. */
async function findTrashName(store: CopyingStore, name: string): Promise<string> {
  const nested = name + trashNameOf("");
  return isReservedName(name) && (await orMissing(store.read(nested))) ? nested : trashNameOf(name);
}

export async function readLog(store: CopyingStore, givenName: string): Promise<TrashLog> {
  const name = withLeadingSlash(givenName);
  const trashName = await findTrashName(store, name);
  const stored = await versionsOf(store, trashName);
  const live = await versionsOf(store, name);
  const entries = stored.all.flatMap((version) => toEntry(version) ?? []);

  // A failed discard leaves copies of a secret that is still there, or of only its older versions.
  const liveIds = new Set(live.all.map(({ id }) => id));
  const firstAlive = entries.findIndex(({ source }) => source !== undefined && liveIds.has(source));
  const gone = firstAlive < 0 ? entries : entries.slice(0, firstAlive);
  const end = gone.findLastIndex(({ complete }) => complete);
  const revoked = new Set(entries.flatMap((entry) => entry.revoked ?? []));
  const trashed = gone.slice(0, end + 1).filter(({ source }) => source !== undefined && !revoked.has(source));

  const restoring = entries.at(-1)?.restoring;
  const restored = restoring && restoredSoFar(live.all, trashed, restoring.onto);
  return {
    name,
    trashName,
    live,
    stored,
    entries,
    trashed,
    transitional: gone[end]?.complete?.transitional ?? null,
    restored,
  };
}

/** A secret that merely has the reserved name must not be added to, or deleted. */
export function requireOwnTrash({ trashName, stored, entries }: TrashLog): void {
  if (entries.length === stored.all.length) return;
  throw new StoreError(
    "refused",
    `${quoted(trashName)} is reserved for the trash, but holds a version that something else wrote, ` +
      'so nothing was changed. Save what you need from it, then remove it with "credhub delete".',
  );
}

export interface Addition {
  version: SecretVersion;
  record: TrashRecord;
}

/** A note copies nothing new. It repeats the last value, so that reading the trash by hand still gives that. */
export const note = (last: SecretVersion, record: TrashRecord): Addition => ({
  version: { ...last, metadata: null },
  record,
});

/** The trash must still be as it was read, so that two runs do not mix their entries unnoticed. */
export async function append(store: CopyingStore, { trashName, stored }: TrashLog, additions: Addition[]) {
  let replaces = stored.currentId;
  for (const { version, record } of additions) {
    const metadata = withRecord(version.metadata, record);
    const credential = { type: version.type, value: version.value };
    replaces = (await store.write(trashName, credential, { replaces, metadata, records: version.records })).id;
  }
}
