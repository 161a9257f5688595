import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import type { Store } from "../store.js";
import { nameInUse, nothingInTrash, otherNameInUse, restoreUnfinished } from "../trash/errors.js";
import type { Trash, TrashContents } from "../trash/trash.js";
import type { VaultClient } from "./client.js";
import { hasValue } from "./documents.js";
import { changeMetadata } from "./metadata-writes.js";
import type { Locate } from "./mounts.js";
import { type Entry, fetchEntry, readableVersion } from "./reads.js";
import { discard } from "./trash-discard.js";
import { trashRecordOf } from "./trash-record.js";
import { numbersOf, recordOf, TrashVersions } from "./trash-versions.js";
import { restoringKey, transitionalKey } from "./versions.js";

/** The type `json` makes a write keep exactly the keys that a version has, whatever type they suggest. */
const exactValueOf = ({ data }: Entry): Credential => ({ type: "json", value: new Plaintext(data) });

/**
 * The record is opened before the versions are undeleted, so that they still count as trashed if we are interrupted.
 */
async function openTrashed(secret: TrashVersions, trashed: Entry[]): Promise<Entry[]> {
  await secret.record({ ...recordOf(trashed), open: true });
  await secret.change("undelete", trashed);
  const entries: Entry[] = [];
  for (const version of numbersOf(trashed)) {
    const entry = await fetchEntry(secret.client, secret.location, version);
    if (entry) entries.push(entry);
  }
  return entries;
}

/** On Vault the trash soft-deletes versions, and notes in the secret's custom metadata which ones. */
export function vaultTrash(client: VaultClient, locate: Locate, store: Pick<Store, "write">): Trash {
  async function observe(name: string) {
    const secret = new TrashVersions(client, await locate(name));
    const newest = await secret.newest();
    const trashed = newest ? await secret.trashed(newest) : [];
    const isNewestTrashed = newest !== undefined && numbersOf(trashed).includes(newest.metadata.version);
    return { secret, location: secret.location, newest, trashed, isNewestTrashed };
  }

  /**
   * A restore under another name that stopped halfway leaves the name of its source on the copy. That no longer counts
   * once the source's trash is gone, or the copy has more versions than that trash.
   */
  async function unfinishedSource(newest: Entry | undefined) {
    const name = newest?.metadata.custom_metadata?.[restoringKey];
    if (!name || !newest.data) return undefined;
    const versions = (await observe(name)).trashed.length;
    return newest.metadata.version <= versions ? { name, versions } : undefined;
  }

  const copy = (name: string, entry: Entry, replaces: string | null) =>
    store.write(name, exactValueOf(entry), { replaces, metadata: null });

  async function inspect(name: string): Promise<TrashContents | null> {
    const { newest, trashed, isNewestTrashed } = await observe(name);
    const source = await unfinishedSource(newest);
    if (source) return { state: "restoring", versions: source.versions };
    if (trashed.length === 0) return null;
    const versions = trashed.length;
    if (!newest?.data) return { state: "trashed", versions };
    return { state: isNewestTrashed ? "restoring" : "superseded", versions };
  }

  async function restoreAs(name: string, otherName: string): Promise<SecretVersion> {
    const { secret, location, newest, trashed } = await observe(name);
    if (!newest || trashed.length === 0) throw nothingInTrash(location.name);
    const other = await observe(otherName);
    const target = other.location;
    if (other.newest && (await unfinishedSource(other.newest))?.name !== location.name)
      throw otherNameInUse(target.name);

    const entries = await openTrashed(secret, trashed);
    await secret.change("delete", entries);
    await secret.confirmRecord();
    const written = other.newest?.metadata.version ?? 0;
    let current = other.newest && readableVersion(target, other.newest);
    const lastWritten = entries[written - 1];
    if (current && !(lastWritten && hasValue(current, exactValueOf(lastWritten)))) {
      await other.secret.annotate(restoringKey, undefined);
      throw otherNameInUse(target.name);
    }
    const metadata = { ...readableVersion(location, entries.at(-1)).metadata, [restoringKey]: location.name };
    await changeMetadata(client, target, { from: null, to: () => metadata });
    for (const entry of entries.slice(written)) current = await copy(target.name, entry, current?.id ?? null);
    await other.secret.annotate(restoringKey, undefined);
    return readableVersion(target, await other.secret.newest());
  }

  return {
    inspect,
    restoreAs,

    async discard(name, newest) {
      const discarded = await discard(new TrashVersions(client, await locate(name)), newest);
      // A CA that is being rotated has its next version, with the private key, under another name.
      if (!discarded?.metadata.custom_metadata?.[transitionalKey]) return;
      const sibling = new TrashVersions(client, await locate(nextNameOf(name)));
      const next = await sibling.newest();
      if (next?.data) await discard(sibling, readableVersion(sibling.location, next).id);
    },

    async awaitingRestore(name) {
      const contents = await inspect(name);
      return contents && contents.state !== "superseded" ? {} : null;
    },

    async restore(name, { overwrite = false } = {}) {
      const { secret, location, newest, trashed, isNewestTrashed } = await observe(name);
      const source = await unfinishedSource(newest);
      if (source) return restoreAs(source.name, name);
      if (!newest || (!newest.data && trashed.length === 0)) throw nothingInTrash(location.name);
      if (isNewestTrashed) await secret.change("undelete", trashed);
      else if (trashed.length > 0) {
        const current = newest.data && readableVersion(location, newest);
        const isCurrent = (entry?: Entry) => current && entry?.data && hasValue(current, exactValueOf(entry));
        // An interrupted restore leaves the trashed versions readable, so its copy can be told from a live secret.
        if (current && !overwrite && !isCurrent(trashed.at(-1))) throw nameInUse(location.name);
        const last = (await openTrashed(secret, trashed)).at(-1);
        if (last && !isCurrent(last)) await copy(name, last, current?.id ?? null);
      }
      if (trashRecordOf(newest.metadata)) await secret.record(undefined);
      return readableVersion(location, await secret.newest());
    },

    async purge(name) {
      const { secret, location, newest, trashed, isNewestTrashed } = await observe(name);
      if ((await unfinishedSource(newest)) || (isNewestTrashed && newest?.data)) throw restoreUnfinished(location.name);
      if (isNewestTrashed) return secret.erase();
      if (trashed.length === 0) return;
      await secret.change("destroy", trashed);
      await secret.record(undefined);
    },
  };
}
