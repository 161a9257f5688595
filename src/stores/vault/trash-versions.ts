import { cannotTrash } from "../trash/errors.js";
import type { VaultClient } from "./client.js";
import { changeMetadata } from "./metadata-writes.js";
import type { Location } from "./mounts.js";
import { type Entry, fetchEntry } from "./reads.js";
import { maxRecordBytes } from "./records.js";
import { inRanges, type TrashRecord, toRanges, trashRecordOf, wasTrashed } from "./trash-record.js";
import { trashKey } from "./versions.js";

export const numbersOf = (entries: Entry[]) => entries.map(({ metadata }) => metadata.version);

/**
 * The trash works on one secret at a time. It reads and changes that secret's versions and records here, and learns
 * which versions it holds. Lists are oldest first.
 */
export class TrashVersions {
  constructor(
    readonly client: VaultClient,
    readonly location: Location,
  ) {}

  newest(): Promise<Entry | undefined> {
    return fetchEntry(this.client, this.location);
  }

  /**
   * The versions are read one by one, which needs no grant on metadata/ and does not depend on this machine's clock.
   */
  async all(newest: Entry): Promise<Entry[]> {
    const entries = [newest];
    for (let version = newest.metadata.version - 1; version > 0; version--) {
      const earlier = await fetchEntry(this.client, this.location, version);
      if (!earlier) break;
      entries.push(earlier);
    }
    return entries.reverse();
  }

  async trashed(newest: Entry): Promise<Entry[]> {
    const record = trashRecordOf(newest.metadata);
    if (!record) return [];
    const entries = await this.all(newest);
    const isTaking = ({ metadata }: Entry) => inRanges(record.taking, metadata.version);
    // One request deletes them all, so if one is still readable, that request never arrived.
    const neverTaken = entries.some((entry) => entry.data && isTaking(entry));
    return entries.filter((entry) => {
      if (entry.data) return record.open && inRanges(record.taken, entry.metadata.version);
      return wasTrashed(entry.metadata) && !(neverTaken && isTaking(entry));
    });
  }

  async change(action: "delete" | "undelete" | "destroy", entries: Entry[]): Promise<void> {
    const body = { versions: numbersOf(entries) };
    await this.client.expect({ method: "POST", path: this.location.at(action), body, capability: '"update"' });
    const readable = Object.fromEntries(body.versions.map((version) => [version, action === "undelete"]));
    this.client.ownWrites.note(this.location.name, { readable });
  }

  /** Erasing removes the metadata and every version, even those in the trash. */
  async erase(): Promise<void> {
    await this.client.expect({ method: "DELETE", path: this.location.at("metadata") });
    this.client.ownWrites.note(this.location.name, { erased: true });
  }

  /** Vault replaces the whole custom metadata, so it is read just before. A text of undefined removes the key. */
  async annotate(key: string, text: string | undefined): Promise<void> {
    await changeMetadata(this.client, this.location, {
      from: (await this.newest())?.metadata.custom_metadata,
      to: ({ [key]: _old, ...others }) => (text === undefined ? others : { ...others, [key]: text }),
      capability: '"update"',
    });
  }

  async record(record: TrashRecord | undefined): Promise<void> {
    const text = record && JSON.stringify(record);
    if (text && text.length > maxRecordBytes) {
      const cause = `so many of its versions lie between deleted ones that their list exceeds ${maxRecordBytes} bytes`;
      throw cannotTrash(this.location.name, cause);
    }
    await this.annotate(trashKey, text);
  }

  /**
   * The record is rewritten to say which versions are in the trash, and since when. The result is the newest version.
   */
  async confirmRecord(): Promise<Entry | undefined> {
    const newest = await this.newest();
    if (newest) await this.record(recordOf(await this.trashed(newest)));
    return newest;
  }
}

export function recordOf(trashed: Entry[]): TrashRecord {
  const times = trashed.flatMap(({ data, metadata }) => (data ? [] : [Date.parse(metadata.deletion_time)]));
  const until = times.length > 0 ? new Date(Math.max(...times)).toISOString() : undefined;
  return { taken: toRanges(numbersOf(trashed)), until };
}
