import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { trashNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { orMissing, StoreError } from "../errors.js";
import { withoutCa } from "../linked-copy.js";
import type { Store } from "../store.js";
import { type TrashEntry, type TrashRecord, toEntry, withRecord } from "./entries.js";

/** The copying trash is built on this part of a store. */
export interface CopyingStore
  extends Pick<Store, "rules" | "read" | "readVersion" | "history" | "write" | "delete" | "authorities"> {
  generator: Pick<Store["generator"], "signerOf">;
}

export interface Versions {
  /** The versions come oldest first. */
  all: SecretVersion[];
  currentId: string | null;
  transitionalId: string | null;
}

/** A situation is what a name and its trash hold at one moment. Its lists are oldest first. */
export interface Situation {
  name: string;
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

export async function versionsOf(store: CopyingStore, name: string): Promise<Versions> {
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

export async function observe(store: CopyingStore, givenName: string): Promise<Situation> {
  const name = withLeadingSlash(givenName);
  const stored = await versionsOf(store, trashNameOf(name));
  const live = await versionsOf(store, name);
  const entries = stored.all.flatMap((version) => toEntry(version) ?? []);

  // A failed discard leaves copies of a secret that is still there, or of only its older versions.
  const liveIds = new Set(live.all.map(({ id }) => id));
  const firstAlive = entries.findIndex(({ source }) => source !== undefined && liveIds.has(source));
  const gone = firstAlive < 0 ? entries : entries.slice(0, firstAlive);
  const end = gone.findLastIndex(({ complete }) => complete);
  const trashed = gone.slice(0, end + 1).filter(({ source }) => source !== undefined);

  const restoring = entries.at(-1)?.restoring;
  const restored = restoring && restoredSoFar(live.all, trashed, restoring.onto);
  return { name, live, stored, entries, trashed, transitional: gone[end]?.complete?.transitional ?? null, restored };
}

/** A secret that merely has the reserved name must not be added to, or deleted. */
export function requireOwnTrash({ name, stored, entries }: Situation): void {
  if (entries.length === stored.all.length) return;
  throw new StoreError(
    "refused",
    `${quoted(trashNameOf(name))} is reserved for the trash, but holds a version that something else wrote, ` +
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

/** The current version of the trash must be `after`, so that two runs do not mix their entries unnoticed. */
export async function append(store: CopyingStore, name: string, after: string | null, additions: Addition[]) {
  let replaces = after;
  for (const { version, record } of additions) {
    const metadata = withRecord(version.metadata, record);
    const credential = { type: version.type, value: version.value };
    replaces = (await store.write(trashNameOf(name), credential, { replaces, metadata, records: version.records })).id;
  }
}
