import * as v from "valibot";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isJsonObject, type JsonObject } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { readEach, requireBulkSize } from "../bulk.js";
import { foreignVersion, InTrashError, StoreError, tooFarBack } from "../errors.js";
import { anyJson } from "../replies.js";
import type { Found } from "../safeguards.js";
import type { Store } from "../store.js";
import { commandFor } from "../trash.js";
import type { VaultClient } from "./client.js";
import { fromData } from "./documents.js";
import { isAbsence } from "./failures.js";
import { keyLister } from "./listing.js";
import { type Locate, type Location, nameFault } from "./mounts.js";
import { stateKeyMark } from "./records.js";
import { isRecordedAsTrashed } from "./removals.js";
import { parseId, statusSchema, toVersion, type VersionMetadata, versionInfo, versionMetadata } from "./versions.js";

const dataReply = v.object({ data: v.object({ data: anyJson, metadata: versionMetadata }) });
const version1Reply = v.object({ data: anyJson });
const metadataReply = v.object({
  data: v.object({
    current_version: v.number(),
    current_metadata_version: v.optional(v.number()),
    max_versions: v.number(),
    custom_metadata: versionMetadata.entries.custom_metadata,
    delete_version_after: v.string(),
    versions: v.record(v.string(), statusSchema),
  }),
});

/** `data` is null if the version is deleted or destroyed. */
export interface Entry {
  data: JsonObject | null;
  metadata: VersionMetadata;
}

/** A deletion time that is still to come is only an expiry date, so the version is not lost yet. */
export function lossOf({
  destroyed,
  deletion_time,
}: v.InferOutput<typeof statusSchema>): "destroyed" | "deleted" | undefined {
  if (destroyed) return "destroyed";
  return Date.parse(deletion_time) <= Date.now() ? "deleted" : undefined;
}

async function requestEntry(client: VaultClient, location: Location, version?: number): Promise<Entry | undefined> {
  const call = {
    path: location.at("data"),
    readsSecret: true,
    ...(version ? { query: { version: String(version) } } : {}),
  };
  const reply = await client.send(call);
  if (isAbsence(reply)) return undefined;
  // Vault answers 404 for a deleted version too, but then sends its metadata.
  const isDeletedVersion = reply.status === 404 && reply.body.includes('"deletion_time"');
  if (!isDeletedVersion) client.check(reply, call);
  const { data, metadata } = client.parse(dataReply, reply).data;
  return { data: isJsonObject(data) ? data : null, metadata };
}

async function requestMetadata(client: VaultClient, location: Location) {
  const call = { path: location.at("metadata") };
  const reply = await client.send(call);
  return isAbsence(reply) ? undefined : client.parse(metadataReply, client.check(reply, call)).data;
}

export function fetchEntry(client: VaultClient, location: Location, version?: number): Promise<Entry | undefined> {
  return client.ownWrites.read(
    location.name,
    version,
    () => requestEntry(client, location, version),
    (entry) => entry && { metadata: entry.metadata, isReadable: entry.data !== null },
  );
}

export function fetchMetadata(client: VaultClient, location: Location) {
  return client.ownWrites.read(
    location.name,
    undefined,
    () => requestMetadata(client, location),
    (secret) => {
      const status = secret?.versions[secret.current_version];
      if (!status) return undefined;
      const metadata = { ...status, version: secret.current_version, custom_metadata: secret.custom_metadata };
      return { metadata, isReadable: lossOf(status) === undefined };
    },
  );
}

/** A KV version 1 mount has one value for a name, and keeps neither a time nor metadata. */
export async function readVersion1(client: VaultClient, { name, plainPath }: Location): Promise<SecretVersion> {
  const call = { path: plainPath, readsSecret: true };
  const reply = await client.send(call);
  if (isAbsence(reply))
    throw new StoreError("not_found", `The secret ${quoted(name)} does not exist. Check the spelling.`);
  const { data } = client.parse(version1Reply, client.check(reply, call));
  return { ...fromData(isJsonObject(data) ? data : {}), id: "", name, createdAt: "", metadata: null };
}

const absent = (name: string) =>
  new StoreError(
    "not_found",
    `The secret ${quoted(name)} does not exist. Check the spelling; the name has no "data" segment after the mount.`,
  );

/** If the entry has no value, the error says what became of it. */
export function readableVersion({ name }: Location, entry: Entry | undefined): SecretVersion {
  if (!entry) throw absent(name);
  const { data, metadata } = entry;
  if (data) return toVersion(name, data, metadata);
  const subject = `Version ${metadata.version} of ${quoted(name)}`;
  if (!metadata.destroyed && isRecordedAsTrashed(metadata)) {
    const command = commandFor("restore", name);
    throw new InTrashError("not_found", `${subject} is in the trash. To bring it back, run: ${command}`);
  }
  throw metadata.destroyed
    ? new StoreError(
        "destroyed",
        `${subject} was destroyed, and cannot be restored. Write a new version, or choose another.`,
      )
    : new StoreError(
        "deleted",
        `${subject} was deleted, or has expired. ` +
          `Restore it with "vault kv undelete -versions=${metadata.version}", or write a new version.`,
      );
}

/** The entries must come newest first, as the checks that every store shares expect. */
export function foundIn(location: Location, entries: (Entry | undefined)[]): Found {
  return {
    versions: entries.flatMap((entry) => (entry?.data ? [readableVersion(location, entry)] : [])),
    isMarkedAsStateKey: entries.some((entry) => entry?.metadata.custom_metadata?.[stateKeyMark]),
  };
}

export function vaultReads(
  client: VaultClient,
  locate: Locate,
): Pick<Store, "readVersion" | "readBack" | "history" | "earlier" | "list"> {
  async function numbered(location: Location, version: number): Promise<Entry> {
    const entry = await fetchEntry(client, location, version);
    if (entry) return entry;
    // A pruned version looks as if it never was; only a later one tells.
    const newest = (await fetchEntry(client, location))?.metadata.version;
    if (!newest) throw absent(location.name);
    const subject = `Version ${version} of ${quoted(location.name)}`;
    throw newest > version
      ? new StoreError(
          "pruned",
          `${subject} was pruned: Vault keeps only max_versions versions, 10 by default. ` +
            "Choose a later version, and raise max_versions to keep more.",
        )
      : new StoreError("not_found", `${subject} does not exist; the newest is ${newest}. Choose an existing version.`);
  }

  const listKeys = keyLister(client);

  async function folder(path: string): Promise<string[]> {
    const location = await locate(path);
    const listed = location.keepsVersions ? location.at("metadata") : location.plainPath;
    const keys = await client.ownWrites.list(path, () => listKeys(listed));
    return keys.map((key) => path + key);
  }

  return {
    async readVersion(id, name) {
      const isNumber = /^[1-9]\d{0,14}$/.test(id);
      const wanted = isNumber && name ? { name, version: Number(id) } : parseId(id);
      // The message does not quote the id, because what is wired into cred_id by mistake may be a secret.
      if (!wanted || nameFault(wanted.name)) {
        throw new StoreError(
          "refused",
          "That is no Vault version id. " +
            "Use the id attribute of a data source or resource, or a version number together with name.",
        );
      }
      // The name is checked before any request, so that an id from a file cannot steer a read to another path.
      if (name !== undefined && withLeadingSlash(name) !== withLeadingSlash(wanted.name))
        throw foreignVersion(wanted.name, name);
      const location = await locate(wanted.name);
      const entry = await numbered(location, wanted.version);
      if (!isNumber && versionInfo(location.name, wanted.version, entry.metadata.created_time).id !== id) {
        throw new StoreError(
          "not_found",
          `Version ${wanted.version} of ${quoted(location.name)} is not the one that this id names: ` +
            "the secret was deleted and written again. That version is gone.",
        );
      }
      return readableVersion(location, entry);
    },

    async readBack(name, steps) {
      const location = await locate(name);
      const newest = (await fetchEntry(client, location))?.metadata.version;
      if (!newest) throw absent(location.name);
      if (newest <= steps) throw tooFarBack(location.name, newest - 1, steps);
      return readableVersion(location, await numbered(location, newest - steps));
    },

    async history(name, limit) {
      const location = await locate(name);
      const metadata = await fetchMetadata(client, location);
      if (!metadata?.current_version) throw absent(location.name);
      // An object lists its integer keys in ascending order.
      const newestFirst = Object.entries(metadata.versions).reverse().slice(0, limit);
      return newestFirst.map(([number, status]) => ({
        ...versionInfo(location.name, Number(number), status.created_time),
        status: lossOf(status) ?? (Number(number) === metadata.current_version ? "current" : "previous"),
      }));
    },

    async *earlier({ id, name }) {
      const location = await locate(name);
      for (let version = (parseId(id)?.version ?? 1) - 1; version > 0; version--) {
        const entry = await fetchEntry(client, location, version);
        if (!entry) throw new StoreError("pruned", `Version ${version} of ${quoted(location.name)} was pruned.`);
        if (entry.data) yield readableVersion(location, entry);
      }
    },

    async list(path) {
      const top = path.replace(/^\/?/, "/").replace(/\/?$/, "/");
      if (top === "/")
        throw new StoreError("refused", "On Vault a path starts with the mount. Give one, such as /secret.");
      let names: string[] = [];
      for (let folders = [top]; folders.length > 0; ) {
        const entries = (await readEach(folders, folder)).flat();
        folders = entries.filter((entry) => entry.endsWith("/"));
        names = names.concat(entries.filter((entry) => !entry.endsWith("/")));
        requireBulkSize(names.length);
      }
      return names.sort();
    },
  };
}
