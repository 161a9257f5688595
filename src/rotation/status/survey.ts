import { signerOf } from "../../managed/reading.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { settled } from "../../managed/slot.js";
import { inspectTrash, type ManagedTrash } from "../../managed/trash.js";
import { formatPlacement, spellImportId } from "../../secrets/owned-keys.js";
import { readEach } from "../../stores/bulk.js";
import { orForbidden } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { isLive, type Read, readAll } from "../inventory.js";
import { certificatesInside, findChains } from "./chains.js";
import { type Row, rowOf, type Surveyed } from "./row.js";
import { timingOf } from "./timing.js";

export interface TrashRow {
  name: string;
  /** A row for only some keys of a map spells those keys as an import id does. */
  keys?: string;
  state: ManagedTrash["state"];
  versions: number;
  /** The type is null where the store does not show the type of what it has deleted. */
  type: string | null;
  trashed_at: string;
}

export interface Trashed {
  secret: ManagedSecret;
  contents: ManagedTrash;
}

export interface Survey {
  rows: Row[];
  trash: TrashRow[];
  unreadable: string[];
  /** These secrets can be read, but not the records that would say when they are due and whether a version waits. */
  hiddenRecords: string[];
  emptyPaths: string[];
}

/** The result is sorted by name. */
export async function trashOf(read: Read[]): Promise<Trashed[]> {
  const found = await readEach(
    read.filter(({ mayBeInTrash }) => mayBeInTrash),
    async ({ secret }) => {
      const contents = await orForbidden(inspectTrash(secret));
      return contents ? [{ secret, contents }] : [];
    },
  );
  return found.flat().sort((a, b) => Number(a.secret.name > b.secret.name) - Number(a.secret.name < b.secret.name));
}

export function trashRowOf({
  secret: { name, owned },
  contents: { state, versions, type, trashedAt },
}: Trashed): TrashRow {
  return {
    name,
    ...(owned && { keys: formatPlacement(owned) }),
    state,
    versions,
    type: type ?? null,
    trashed_at: trashedAt,
  };
}

/** Only the secrets under these paths get rows, but the CAs above them are read too, wherever those are. */
export async function survey(store: Store, paths: string[], startProgress: StartProgress): Promise<Survey> {
  const { nameKey } = store.rules;
  const { read, unreadable, emptyPaths } = await readAll(store, paths, startProgress);
  const live = read.filter(isLive);
  const surveyed = await readEach(live, async (each): Promise<Surveyed> => {
    const { secret, seen, version, othersKeys } = each;
    return {
      version,
      pending: seen.pending,
      timing: await timingOf(each),
      embedded: certificatesInside(version, othersKeys),
      signer: await signerOf(store, version),
      ...(secret.owned && { keys: formatPlacement(secret.owned) }),
    };
  });

  // A CA is null while it is being read, and stays null if it is missing or may not be read.
  const wholes = new Map<string, CurrentVersion | null>(unreadable.map((name) => [nameKey(name), null]));
  for (const { version, keys } of surveyed) if (!keys) wholes.set(nameKey(version.name), version);
  async function visit(name: string | undefined): Promise<void> {
    if (name === undefined || wholes.has(nameKey(name))) return;
    wholes.set(nameKey(name), null);
    const found = await orForbidden(settled(store.read(name)));
    if (!found) unreadable.push(name);
    if (!found?.current) return;
    wholes.set(nameKey(name), found.current);
    await visit(await signerOf(store, found.current));
  }
  await readEach(surveyed, ({ signer }) => visit(signer));

  const stored = [
    ...wholes.values(),
    ...surveyed.map(({ version, keys }) => (keys ? version : null)),
    ...surveyed.flatMap(({ embedded }) => embedded),
  ];
  const chains = await findChains(
    store,
    stored.filter((version) => version !== null),
  );
  const storedSpelling = (name: string) => wholes.get(nameKey(name))?.name ?? name;
  const rows = surveyed.map((entry) =>
    rowOf({ ...entry, signer: entry.signer && storedSpelling(entry.signer) }, chains, store.rules),
  );
  const soonest = (row: Row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);
  rows.sort((a, b) => soonest(a) - soonest(b) || Date.parse(a.created_at) - Date.parse(b.created_at));
  return {
    rows,
    trash: (await trashOf(read)).map(trashRowOf),
    unreadable: unreadable.sort(),
    emptyPaths,
    hiddenRecords: live.flatMap(({ secret, hidesRecord }) =>
      hidesRecord ? spellImportId(secret.name, secret.owned) : [],
    ),
  };
}
