import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { deliveryKey, resourceKey } from "../../secrets/records.js";
import { quoted, timestamp } from "../../secrets/text.js";
import { readEach } from "../bulk.js";
import { hasCode, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { Store } from "../store.js";
import {
  changedSinceRead,
  nameInUse,
  nothingInTrash,
  otherNameInUse,
  restoreUnfinished,
  type Trash,
  type TrashContents,
} from "../trash.js";
import type { VaultClient } from "./client.js";
import { hasValue } from "./documents.js";
import { cliPathOf, type Locate } from "./mounts.js";
import { type Entry, foundIn, readableVersion } from "./reads.js";
import {
  decodeRecords,
  encodeRecords,
  restoringKey,
  splitMetadata,
  stateKeyMark,
  trashKey,
  withRoomFor,
} from "./records.js";
import { encodeTrashRecord, mayHaveTrashBelow, type Removal, type VersionStatus, versionsIn } from "./removals.js";
import { roomFor } from "./retention.js";
import { KvSecret } from "./secret.js";
import { versionInfo } from "./versions.js";

/** The type `json` makes a write keep exactly the keys that a version has, whatever type they suggest. */
const exactValueOf = ({ data }: Entry): Credential => ({ type: "json", value: new Plaintext(data) });

/** Opening these versions changes their times, so the record must list their removals, besides those that it has. */
const toRecord = (removals: Removal[], opened: VersionStatus[]) =>
  removals.filter(({ isRecorded, versions }) => isRecorded || opened.includes(versions[0]));

/** Undeletes and reads versions, oldest first. The record goes first, so they still count as trashed if we are stopped. */
async function open(secret: KvSecret, recorded: Removal[], wanted: VersionStatus[]): Promise<Entry[]> {
  if (recorded.length > 0) await secret.mark({ [trashKey]: encodeTrashRecord(recorded, { open: true }) });
  await secret.change("undelete", wanted);
  const entries = await readEach(wanted.toReversed(), ({ version }) => secret.entry(version));
  return entries.filter((entry) => entry !== undefined);
}

/** Vault shows a deleted version only once it is undeleted, so each is brought back, read and deleted again. */
export async function readDeleted(secret: KvSecret, removals: Removal[], wanted: VersionStatus[]): Promise<Entry[]> {
  const recorded = toRecord(removals, wanted);
  const trashed = versionsIn(recorded);
  const others = wanted.filter((status) => !trashed.includes(status));
  // This proves that what is undeleted can be deleted again.
  await secret.change("delete", wanted);
  try {
    return await open(secret, recorded, wanted);
  } finally {
    // In this order, the times of deletion keep the other versions out of the trash even if the record is lost.
    await secret.change("delete", [...others, ...trashed]).catch((error: unknown) => {
      throw error instanceof StoreError ? mayBeLeftReadable(secret, wanted, error) : error;
    });
    if (recorded.length > 0) await secret.mark({ [trashKey]: encodeTrashRecord(recorded) });
  }
}

function mayBeLeftReadable({ location: { name } }: KvSecret, opened: VersionStatus[], cause: StoreError): StoreError {
  const versions = opened.map(({ version }) => version).join(",");
  return new StoreError(
    cause.code,
    `${cause.message} Deleted versions of ${quoted(name)} were undeleted in order to be read, and may still be readable. ` +
      `To delete them again, run: vault kv delete -versions=${versions} ${cliPathOf(name)}`,
  );
}

async function discard(secret: KvSecret, newest: string): Promise<void> {
  const { name } = secret.location;
  const { history, custom, removals } = await secret.overview();
  const [current] = history;
  if (!current?.isReadable) return;
  requireNoStateKey(name, { versions: [], isMarkedAsStateKey: stateKeyMark in custom });
  if (versionInfo(name, current.version, current.created_time).id !== newest) throw changedSinceRead(name);

  const taking = history.filter(({ isReadable }) => isReadable);
  const earlier = toRecord(removals, []).map(({ versions, isOurs }) => ({
    versions: versions.filter(({ isReadable }) => !isReadable),
    isOurs,
  }));
  try {
    await secret.mark({ [trashKey]: encodeTrashRecord(earlier, { taking }) }, custom);
    const found = foundIn(secret.location, [await secret.entry()]);
    requireNoStateKey(name, found);
    if (found.versions[0]?.id !== newest) throw changedSinceRead(name);
    await secret.change("delete", taking);
  } catch (error) {
    if (!hasCode(error, "forbidden")) throw error;
    const paths = [secret.location.at("metadata"), secret.location.at("delete")].map((path) => quoted(path.join("/")));
    throw new StoreError(
      "forbidden",
      `${quoted(name)} was not moved to the trash, and stays as it is. ` +
        `Grant this identity "update" on ${paths.join(" and ")}.`,
    );
  }
}

export function vaultTrash(client: VaultClient, locate: Locate, store: Pick<Store, "write">): Trash {
  /** A restore undoes `last`: what we have trashed, or else the newest of the other removals. */
  async function observe(name: string) {
    const secret = new KvSecret(client, await locate(name));
    const overview = await secret.overview();
    const [newest] = overview.history;
    const last = overview.removals.find(({ isOurs }) => isOurs) ?? overview.removals[0];
    const isNewestTrashed = newest !== undefined && last?.versions[0] === newest;
    return { ...overview, secret, name: secret.location.name, newest, last, isNewestTrashed };
  }
  type Observed = Awaited<ReturnType<typeof observe>>;

  /**
   * A restore under another name that stopped halfway leaves the name of its source on the copy. That no longer counts
   * once the source's trash is gone, or the copy has more versions than that trash.
   */
  async function unfinishedSource({ custom, newest }: Observed) {
    const name = custom[restoringKey];
    const last = name && newest?.isReadable ? (await observe(name)).last : undefined;
    return name && last && newest && newest.version <= last.versions.length ? { name, last } : undefined;
  }

  const readCurrent = async ({ secret }: Observed) => readableVersion(secret.location, await secret.entry());
  const copy = (name: string, entry: Entry, replaces: string | null) =>
    store.write(name, exactValueOf(entry), { replaces, metadata: null });

  async function inspect(name: string): Promise<TrashContents | null> {
    const observed = await observe(name);
    const { newest, isNewestTrashed } = observed;
    const source = await unfinishedSource(observed);
    const last = source?.last ?? observed.last;
    if (!last) return null;
    const [{ version, created_time, deletion_time }] = last.versions;
    const settled = newest?.isReadable ? "superseded" : "trashed";
    return {
      state: source || (isNewestTrashed && newest?.isReadable) ? "restoring" : settled,
      versions: source ? last.versions.length : versionsIn(observed.removals).length,
      trashedAt: timestamp(Date.parse(deletion_time) || Date.now()),
      formerId: versionInfo(observed.name, version, created_time).id,
      mayBeForeign: !last.isOurs,
      includesForeign: [last, ...observed.removals].some(({ isOurs }) => !isOurs),
    };
  }

  async function restoreAs(name: string, otherName: string): Promise<SecretVersion> {
    const source = await observe(name);
    const { secret, last } = source;
    if (!last) throw nothingInTrash(source.name);
    requireNoStateKey(source.name, { versions: [], isMarkedAsStateKey: stateKeyMark in source.custom });
    const other = await observe(otherName);
    if (other.newest && (await unfinishedSource(other))?.name !== source.name) throw otherNameInUse(other.name);
    const settings = await roomFor(other.secret, other, { oldest: 1, newest: last.versions.length });

    const entries = await readDeleted(secret, source.removals, last.versions);
    const written = other.newest?.version ?? 0;
    let current = other.newest && (await readCurrent(other));
    const lastWritten = entries[written - 1];
    if (current && !(lastWritten && hasValue(current, exactValueOf(lastWritten)))) {
      await other.secret.mark({ [restoringKey]: undefined });
      throw otherNameInUse(other.name);
    }
    const { users, records } = splitMetadata(source.custom);
    await other.secret.changeMetadata({ to: () => withRoomFor(users, { [restoringKey]: source.name }), settings });
    for (const entry of entries.slice(written)) current = await copy(other.name, entry, current?.id ?? null);
    const recorded = encodeRecords(decodeRecords(records, last.versions[0].version), entries.length);
    await other.secret.changeMetadata({ to: () => withRoomFor(users, recorded) });
    return readCurrent(other);
  }

  async function restoreOnTop(observed: Observed, last: Removal, overwrite: boolean): Promise<void> {
    const { secret, name, newest, removals } = observed;
    const current = newest?.isReadable ? await readCurrent(observed) : undefined;
    const isCurrent = (entry?: Entry) => current && entry?.data && hasValue(current, exactValueOf(entry));
    // An interrupted restore leaves the trashed versions readable, so its copy can be told from a live secret.
    if (current && !overwrite && !isCurrent(await secret.entry(last.versions[0].version))) throw nameInUse(name);
    const trashed = (await open(secret, toRecord(removals, last.versions), last.versions)).at(-1);
    if (trashed && !isCurrent(trashed)) await copy(name, trashed, current?.id ?? null);
  }

  return {
    mayLieBelow: mayHaveTrashBelow,
    inspect,
    restoreAs,
    discard: async (name, newest) => discard(new KvSecret(client, await locate(name)), newest),

    async restore(name, { overwrite = false } = {}) {
      const observed = await observe(name);
      const { secret, newest, last, removals, custom } = observed;
      const source = await unfinishedSource(observed);
      if (source) return restoreAs(source.name, name);
      if (!last && !newest?.isReadable) throw nothingInTrash(observed.name);

      if (last && observed.isNewestTrashed) await secret.change("undelete", last.versions);
      else if (last) await restoreOnTop(observed, last, overwrite);
      const remaining = removals.filter((removal) => removal !== last);
      const record = remaining.length > 0 ? encodeTrashRecord(toRecord(remaining, [])) : undefined;
      // What we trashed has lost its resource, and with it its schedule and its consumers.
      const ofResource = last?.isOurs &&
        observed.isNewestTrashed && { [resourceKey]: undefined, [deliveryKey]: undefined };
      if (last || trashKey in custom) await secret.mark({ [trashKey]: record, ...ofResource });
      return readCurrent(observed);
    },

    async purge(name) {
      const observed = await observe(name);
      const { secret, history, newest, removals } = observed;
      const isRestoring = (await unfinishedSource(observed)) || (observed.isNewestTrashed && newest?.isReadable);
      if (isRestoring) throw restoreUnfinished(observed.name);
      if (removals.length === 0) return;
      // We never trash a state key, but a person can soft-delete one.
      requireNoStateKey(observed.name, foundIn(secret.location, await secret.entries()));
      if (!history.some(({ isReadable }) => isReadable)) return secret.erase();
      await secret.change("destroy", versionsIn(removals));
      await secret.mark({ [trashKey]: undefined });
    },
  };
}
