import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { quoted, timestamp } from "../../secrets/text.js";
import { readEach } from "../bulk.js";
import { hasCode, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import type { Store } from "../store.js";
import type { Trash, TrashContents } from "../trash.js";
import { changedSinceRead, nameInUse, nothingInTrash, otherNameInUse, restoreUnfinished } from "../trash.js";
import type { VaultClient } from "./client.js";
import { hasValue } from "./documents.js";
import type { Locate } from "./mounts.js";
import type { Entry } from "./reads.js";
import { foundIn, readableVersion } from "./reads.js";
import {
  decodeRecords,
  encodeRecords,
  restoringKey,
  splitMetadata,
  stateKeyMark,
  trashKey,
  withRoomFor,
} from "./records.js";
import type { Removal } from "./removals.js";
import { encodeTrashRecord, mayHaveTrashBelow, versionsIn } from "./removals.js";
import { roomFor } from "./retention.js";
import { KvSecret } from "./secret.js";
import { versionInfo } from "./versions.js";

/** The type `json` makes a write keep exactly the keys that a version has, whatever type they suggest. */
const exactValueOf = ({ data }: Entry): Credential => ({ type: "json", value: new Plaintext(data) });

/** Reads trashed versions, oldest first. The record is opened first, so they still count as trashed if we are stopped. */
async function open(secret: KvSecret, { versions }: Removal): Promise<Entry[]> {
  await secret.mark(trashKey, encodeTrashRecord({ taken: versions, open: true }));
  await secret.change("undelete", versions);
  const entries = await readEach(versions.toReversed(), ({ version }) => secret.entry(version));
  return entries.filter((entry) => entry !== undefined);
}

async function discard(secret: KvSecret, newest: string): Promise<void> {
  const { name } = secret.location;
  const { lives, custom, removals } = await secret.overview();
  const [current] = lives;
  if (!current?.isReadable) return;
  requireNoStateKey(name, { versions: [], isMarkedAsStateKey: stateKeyMark in custom });
  if (versionInfo(name, current.version, current.created_time).id !== newest) throw changedSinceRead(name);

  const taking = lives.filter(({ isReadable }) => isReadable);
  const taken = versionsIn(removals.filter(({ isOurs }) => isOurs)).filter(({ isReadable }) => !isReadable);
  try {
    await secret.mark(trashKey, encodeTrashRecord({ taken, taking }), custom);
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
    const [newest] = overview.lives;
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
    };
  }

  async function restoreAs(name: string, otherName: string): Promise<SecretVersion> {
    const source = await observe(name);
    const { secret, last } = source;
    if (!last) throw nothingInTrash(source.name);
    const other = await observe(otherName);
    if (other.newest && (await unfinishedSource(other))?.name !== source.name) throw otherNameInUse(other.name);
    const settings = await roomFor(other.secret, other, { oldest: 1, newest: last.versions.length });

    const entries = await open(secret, last);
    await secret.change("delete", last.versions);
    await secret.mark(trashKey, encodeTrashRecord({ taken: last.versions }));

    const written = other.newest?.version ?? 0;
    let current = other.newest && (await readCurrent(other));
    const lastWritten = entries[written - 1];
    if (current && !(lastWritten && hasValue(current, exactValueOf(lastWritten)))) {
      await other.secret.mark(restoringKey, undefined);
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
    const { secret, name, newest } = observed;
    const current = newest?.isReadable ? await readCurrent(observed) : undefined;
    const isCurrent = (entry?: Entry) => current && entry?.data && hasValue(current, exactValueOf(entry));
    // An interrupted restore leaves the trashed versions readable, so its copy can be told from a live secret.
    if (current && !overwrite && !isCurrent(await secret.entry(last.versions[0].version))) throw nameInUse(name);
    const trashed = (await open(secret, last)).at(-1);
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
      const remains = removals.length > 1 ? encodeTrashRecord({}) : undefined;
      if (last || trashKey in custom) await secret.mark(trashKey, remains);
      return readCurrent(observed);
    },

    async purge(name) {
      const observed = await observe(name);
      const { secret, lives, newest, removals } = observed;
      const isRestoring = (await unfinishedSource(observed)) || (observed.isNewestTrashed && newest?.isReadable);
      if (isRestoring) throw restoreUnfinished(observed.name);
      if (removals.length === 0) return;
      if (!lives.some(({ isReadable }) => isReadable)) return secret.erase();
      await secret.change("destroy", versionsIn(removals));
      await secret.mark(trashKey, undefined);
    },
  };
}
