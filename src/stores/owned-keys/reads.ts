import type { SecretVersion } from "../../secrets/credential.js";
import {
  describeKeys,
  formatPlacement,
  keyNames,
  type OwnedId,
  type OwnedKeys,
  parseOwnedId,
} from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orMissing, StoreError, tooFarBack } from "../errors.js";
import type { HistoryEntry, Store } from "../store.js";
import { ownedAt, ownedVersion, ownedVersions } from "./origins.js";
import { noSuchKeys, projectVersion } from "./projection.js";
import { timelineFrom } from "./timeline.js";

/** The id may name a whole secret or only some of its keys. */
export function readAnyVersion(store: Store, id: string, name?: string): Promise<SecretVersion> {
  const parsed = parseOwnedId(id);
  return parsed ? readOwnedVersion(store, id, parsed, name) : store.readVersion(id, name);
}

async function readOwnedVersion(store: Store, id: string, { origin, owned, absent }: OwnedId, name?: string) {
  let whole: SecretVersion;
  try {
    whole = await store.readVersion(origin, name);
  } catch (error) {
    const secret = store.rules.numbering?.(origin)?.name;
    const isLost = secret !== undefined && hasCode(error, "pruned", "deleted", "destroyed", "not_found");
    const later = isLost ? await laterCopy(store, secret, id, owned) : undefined;
    if (later) return later;
    throw error;
  }
  const projection = projectVersion(whole, owned, absent);
  if (!projection) throw noSuchKeys(whole.name, keyNames(owned));
  const moment = await (await timelineFrom(store, whole)).at(0);
  return ownedVersion(projection, moment ?? { ...whole, notes: [] }, whole);
}

/** Later versions of the map repeat the keys until they change, so one of them can stand in for a lost origin. */
async function laterCopy(store: Store, name: string, id: string, owned: OwnedKeys) {
  const head = await orMissing(store.read(name));
  if (!head) return undefined;
  for await (const version of ownedVersions(await timelineFrom(store, head), owned))
    if (version.id === id) return version;
  return undefined;
}

export function ownedReads(
  store: Store,
  owned: OwnedKeys,
): Pick<Store, "read" | "readVersion" | "readBack" | "history"> {
  async function ownedFrom(head: SecretVersion): Promise<SecretVersion> {
    const found = projectVersion(head, owned) && (await ownedAt(await timelineFrom(store, head), 0, owned));
    if (found) return found.version;
    throw noSuchKeys(head.name, keyNames(owned));
  }

  async function history(name: string, limit?: number): Promise<(HistoryEntry & { version: SecretVersion })[]> {
    const head = await store.read(name);
    const entries: (HistoryEntry & { version: SecretVersion })[] = [];
    for await (const version of ownedVersions(await timelineFrom(store, head), owned)) {
      const status = entries.length === 0 && projectVersion(head, owned) ? "current" : "previous";
      entries.push({ id: version.id, name: version.name, createdAt: version.createdAt, status, version });
      if (entries.length === limit) break;
    }
    if (entries.length === 0) throw noSuchKeys(head.name, keyNames(owned));
    return entries;
  }

  return {
    history,
    read: async (name) => ownedFrom(await store.read(name)),

    async readVersion(id, name) {
      const parsed = parseOwnedId(id);
      if (!parsed) return ownedFrom(await store.readVersion(id, name));
      const version = await readOwnedVersion(store, id, parsed, name);
      if (formatPlacement(parsed.owned) === formatPlacement(owned)) return version;
      throw new StoreError(
        "mismatch",
        `That version is of ${describeKeys(keyNames(parsed.owned))} of ${quoted(version.name)}, ` +
          "and other keys were asked for. Its id says which keys it has, so leave them out.",
      );
    },

    async readBack(name, steps) {
      const entries = await history(name, steps + 1);
      const [newest] = entries;
      if (newest?.status !== "current") throw noSuchKeys(newest?.name ?? name, keyNames(owned));
      const entry = entries[steps];
      if (entry) return entry.version;
      throw tooFarBack(newest.name, entries.length - 1, steps);
    },
  };
}
