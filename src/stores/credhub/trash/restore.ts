import type { SecretVersion } from "../../../secrets/credential.js";
import { quoted } from "../../../secrets/text.js";
import { StoreError } from "../../errors.js";
import { linkedCopy } from "../../linked-copy.js";
import { commandFor, nameInUse, nothingInTrash, otherNameInUse, type TrashContents } from "../../trash.js";
import { append, type CopyingStore, note, readLog, requireOwnTrash, type TrashEntry, type TrashLog } from "./log.js";

export function contentsOf({ live, trashed, restored }: TrashLog): TrashContents | null {
  const newest = trashed.at(-1);
  if (!newest) return null;
  const { type, createdAt } = newest.version;
  const settled = live.all.length > 0 ? "superseded" : "trashed";
  const state = restored?.length ? "restoring" : settled;
  return { state, versions: trashed.length, type, trashedAt: createdAt, formerId: newest.source };
}

async function requireRestorable(store: CopyingStore, name: string, newest: TrashEntry, live?: SecretVersion) {
  const { ca, version } = newest;
  if (live && live.type !== version.type) {
    throw new StoreError(
      "refused",
      `${quoted(name)} has the type ${live.type} and the trashed secret has the type ${version.type}, ` +
        "so nothing was restored. Use --as OTHER to bring it back under another name.",
    );
  }
  const authority = ca && contentsOf(await readLog(store, ca));
  if (authority && authority.state !== "superseded") {
    throw new StoreError(
      "refused",
      `${quoted(name)} was signed by ${quoted(ca)}, which is in the trash too. ` +
        `Restore the CA first: ${commandFor("restore", ca)}`,
    );
  }
}

/** The trash is emptied only after the written versions have been checked, and the transitional flag set. */
async function finish(store: CopyingStore, name: string): Promise<void> {
  const { trashName, live, trashed, transitional, restored } = await readLog(store, name);
  if (restored?.length !== trashed.length) {
    throw new StoreError(
      "conflict",
      `${quoted(name)} does not hold what was just restored; someone else may have written to it. ` +
        "The trash still holds every version. Check the secret, then restore it with --overwrite or --as OTHER.",
    );
  }
  const flagged = restored[trashed.findIndex(({ source }) => source === transitional)];
  // With concatenate_cas, every such call gives each child a new version, so a needless one is avoided.
  if (flagged && flagged.id !== live.transitionalId) await store.authorities.markTransitional(name, flagged.id);
  await store.delete(trashName);
}

/** Only the versions that the name still lacks are written. The restore is unfinished until `finish` has run. */
async function writeBack(store: CopyingStore, log: TrashLog, overwrite: boolean): Promise<void> {
  const { name, live, trashed, restored } = log;
  const [newest, newestLive] = [trashed.at(-1), live.all.at(-1)];
  if (!newest) throw nothingInTrash(name);
  if (contentsOf(log)?.state === "superseded" && !overwrite) throw nameInUse(name);
  requireOwnTrash(log);
  await requireRestorable(store, name, newest, newestLive);

  const marker = note(newest.version, { restoring: { onto: newestLive?.id ?? null } });
  if (!restored) await append(store, log, [marker]);
  let replaces = live.currentId;
  for (const entry of trashed.slice(restored?.length)) {
    const options = { replaces, metadata: entry.version.metadata, records: entry.version.records };
    replaces = (await store.write(name, await linkedCopy(store, entry.version, entry.ca), options)).id;
  }
}

export async function restore(store: CopyingStore, givenName: string, overwrite: boolean): Promise<SecretVersion> {
  const log = await readLog(store, givenName);
  const { name, live, trashed } = log;
  if (trashed.length === 0 && live.all.length > 0) return store.read(name);
  await writeBack(store, log, overwrite);
  await finish(store, name);
  return store.read(name);
}

/** The copies pass through the other name's trash, so that an interruption is recognised under that name. */
export async function restoreAs(store: CopyingStore, name: string, otherName: string): Promise<SecretVersion> {
  const log = await readLog(store, name);
  const { trashed, transitional } = log;
  const newest = trashed.at(-1);
  if (!newest) throw nothingInTrash(log.name);
  const other = await readLog(store, otherName);
  const copied = other.entries.filter(({ source }) => source !== undefined);
  // The other name counts as free if all that it and its trash hold comes from an interrupted run of this restore.
  const holdsOnlyRestored = other.live.all.length === (other.restored?.length ?? 0);
  const trashHoldsOnlyCopies =
    other.stored.all.length === other.entries.length &&
    copied.every(({ source }, index) => source === trashed[index]?.source);
  if (!holdsOnlyRestored || !trashHoldsOnlyCopies) throw otherNameInUse(other.name);
  await requireRestorable(store, log.name, newest);

  const additions = trashed.slice(copied.length).map(({ version, source, ca }) => ({
    version,
    record: { source, ca, complete: source === newest.source ? { transitional } : undefined },
  }));
  await append(store, other, additions);
  return restore(store, other.name, false);
}
