import type { Reply } from "../../http/exchange.js";
import type { JsonObject } from "../../secrets/json.js";
import { orForbidden } from "../errors.js";
import type { VaultClient } from "./client.js";
import type { Location } from "./mounts.js";
import { type Entry, fetchEntry, fetchMetadata, lossOf } from "./reads.js";
import { withRoomFor } from "./records.js";
import { isExpiry, type Removal, removalsIn, type VersionStatus } from "./removals.js";

type CustomMetadata = Record<string, string>;

/** Everything that Vault says of a secret besides its values. */
export interface Overview {
  /** The newest version comes first. */
  history: VersionStatus[];
  custom: CustomMetadata;
  removals: Removal[];
  /** The secret's own limit is 0 if it has none, and undefined if its metadata may not be read. */
  maxVersions: number | undefined;
}

interface MetadataChange {
  /** Vault replaces all custom metadata at once, so a change starts from what was last read. */
  from?: CustomMetadata | null | undefined;
  /** Without this, the custom metadata is left alone. */
  to?: ((current: CustomMetadata) => JsonObject) | undefined;
  settings?: Record<string, number> | undefined;
}

const maxMetadataAttempts = 8;
/** Vault refuses a list of more than 10,000 items. */
const maxVersionsInRequest = 10_000;

const needsCurrentVersion = ({ status, body }: Reply) => status === 400 && body.includes("metadata check-and-set");

export function overviewOf(entries: Entry[]): Overview {
  const history = entries.map(({ data, metadata }) => ({ ...metadata, isReadable: data !== null }));
  const custom = entries[0]?.metadata.custom_metadata ?? {};
  return { history, custom, removals: removalsIn(history, custom), maxVersions: undefined };
}

/** One secret's versions and metadata, as the writes and the trash change them. */
export class KvSecret {
  constructor(
    readonly client: VaultClient,
    readonly location: Location,
  ) {}

  entry(version?: number): Promise<Entry | undefined> {
    return fetchEntry(this.client, this.location, version);
  }

  /** Reads the versions one by one, newest first, which needs no grant on metadata/. */
  async entries(): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (let entry = await this.entry(); entry; ) {
      entries.push(entry);
      const { version } = entry.metadata;
      entry = version > 1 ? await this.entry(version - 1) : undefined;
    }
    return entries;
  }

  /** Takes one request, and needs `read` on metadata/. */
  async metadata(): Promise<Overview> {
    const found = await fetchMetadata(this.client, this.location);
    // An object lists its integer keys in ascending order.
    const history = Object.entries(found?.versions ?? {})
      .reverse()
      .map(([version, status]) => ({ ...status, version: Number(version), isReadable: lossOf(status) === undefined }));
    // If Vault's clock is ahead of ours, a version that was just deleted seems to be waiting for its expiry.
    for (const status of history.filter((each) => each.isReadable && each.deletion_time && !isExpiry(each)))
      status.isReadable = Boolean((await this.entry(status.version))?.data);
    const custom = found?.custom_metadata ?? {};
    return { history, custom, removals: removalsIn(history, custom), maxVersions: found?.max_versions ?? 0 };
  }

  async overview(): Promise<Overview> {
    return (await orForbidden(this.metadata())) ?? overviewOf(await this.entries());
  }

  /** The versions are sent in their given order, which the times of deletion then show. */
  async change(action: "delete" | "undelete" | "destroy", chosen: VersionStatus[]): Promise<void> {
    for (let start = 0; start < chosen.length; start += maxVersionsInRequest) {
      const versions = chosen.slice(start, start + maxVersionsInRequest).map(({ version }) => version);
      await this.client.expect({
        method: "POST",
        path: this.location.at(action),
        body: { versions },
        capability: '"update"',
      });
      const readable = Object.fromEntries(versions.map((version) => [version, action === "undelete"]));
      this.client.ownWrites.note(this.location.name, { readable });
    }
  }

  /** Erasing removes the metadata and every version, even those in the trash. */
  async erase(): Promise<void> {
    await this.client.expect({ method: "DELETE", path: this.location.at("metadata") });
    this.client.ownWrites.note(this.location.name, { erased: true });
  }

  /**
   * Under `metadata_cas_required`, OpenBao takes a change only with the metadata's current version. Reading that needs a
   * grant of its own, so it is read only when the server asks for it.
   */
  async changeMetadata({ from, to, settings }: MetadataChange): Promise<void> {
    const { client, location } = this;
    let customMetadata = to?.(from ?? {});
    let condition = {};
    for (let attempt = 1; ; attempt++) {
      const body = { ...settings, ...condition, ...(customMetadata && { custom_metadata: customMetadata }) };
      const call = {
        method: "POST",
        path: location.at("metadata"),
        body,
        capability: from ? '"update"' : '"create" and "update"',
      };
      const reply = await client.send(call);
      if (!needsCurrentVersion(reply) || attempt === maxMetadataAttempts) {
        client.check(reply, call);
        if (customMetadata) client.ownWrites.note(location.name, { customMetadata });
        return;
      }
      const current = await fetchMetadata(client, location);
      customMetadata = to?.(current?.custom_metadata ?? {});
      condition = { metadata_cas: current?.current_metadata_version ?? 0 };
    }
  }

  /** Sets our records, and removes those that are undefined. The metadata is read first, unless `from` gives it. */
  async mark(records: Record<string, string | undefined>, from?: CustomMetadata): Promise<void> {
    await this.changeMetadata({
      from: from ?? (await this.entry())?.metadata.custom_metadata ?? {},
      to: (current) => withRoomFor(current, records),
    });
  }
}
