import type { SecretVersion } from "../../secrets/credential.js";
import { formatOwner, type OwnedKeys } from "../../secrets/owned-keys.js";
import { type VersionRecords, type WriteNote, withRecords } from "../../secrets/records.js";
import { orMissing } from "../errors.js";
import type { Store } from "../store.js";
import { addToTable, originEntry } from "./origin-table.js";
import { originOfKey, ownedAt } from "./origins.js";
import { memberOf, membersOf } from "./projection.js";
import { type Origin, type Timeline, timelineFrom } from "./timeline.js";
import { inTurn } from "./turns.js";

// On a store that prunes versions, owners of keys add to the table of origins through these functions.

export type Origins = Map<string, Pick<Origin, "id" | "createdAt">>;

/** The origins must be worked out before the next write, because that write can prune the oldest version. */
export async function currentOrigins(timeline: Timeline | null): Promise<Origins> {
  const origins: Origins = new Map();
  const head = await timeline?.at(0);
  if (!timeline || !head) return origins;
  for (const key of membersOf(head.version).keys()) origins.set(key, await originOfKey(timeline, 0, head, key));
  return origins;
}

/** A key that `origins` lacks got its value in `version`. */
export function recordOrigins(store: Store, version: SecretVersion, origins: Origins, id: string, note: WriteNote) {
  const entries = [...membersOf(version).keys()].flatMap((key) => {
    const member = memberOf(version, key);
    return member === undefined ? [] : [originEntry(key, member, origins.get(key) ?? version)];
  });
  return addToTable(store, version.name, { through: version.id, origins: entries, write: { id, note } });
}

/**
 * An owner that takes keys over does not write them, so only the table learns of it. Nothing is recorded if the keys
 * have changed since the given version.
 */
export function recordAdoption(
  store: Store,
  { id, name }: Pick<SecretVersion, "id" | "name">,
  owned: OwnedKeys,
  added?: VersionRecords,
) {
  return inTurn(store, name, async () => {
    const head = await orMissing(store.read(name));
    if (!head) return;
    const timeline = await timelineFrom(store, head);
    const found = await ownedAt(timeline, 0, owned);
    if (found?.version.id !== id) return;
    const note = { owner: formatOwner(owned), ...withRecords({ ...found.version.records, ...added }) };
    await recordOrigins(store, head, await currentOrigins(timeline), found.origin.id, note);
  });
}
