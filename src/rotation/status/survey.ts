import { readAdvisory, undeliveredSince } from "../../managed/advisory.js";
import { keysInFormat2Trash } from "../../managed/format-2.js";
import { findOwner } from "../../managed/keys/owners.js";
import { allOwnersOf, namesAt, signerOf } from "../../managed/reading.js";
import type { Snapshot } from "../../managed/secret.js";
import { ManagedSecret } from "../../managed/secret.js";
import { settled } from "../../managed/slot.js";
import type { ManagedTrash } from "../../managed/trash.js";
import { inspectTrash } from "../../managed/trash.js";
import { ownersOf } from "../../managed/whole.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import type { OwnedKeys } from "../../secrets/owned-keys.js";
import { digestOfKeys, formatPlacement, keyNames } from "../../secrets/owned-keys.js";
import {
  isReservedName,
  ownerOfKeysTrash,
  ownerOfMarker,
  ownerOfNext,
  ownerOfTrash,
  secretBeside,
} from "../../secrets/reserved-names.js";
import { readEach } from "../../stores/bulk.js";
import { orForbidden, orUnreadable } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { findChains } from "./chains.js";
import type { Row, Surveyed } from "./row.js";
import { rowOf } from "./row.js";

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
}

/** What the names under some paths say of one secret, so that most secrets take a single request. */
interface Listed {
  name: string;
  mayBeStaged?: boolean;
  mayHaveOwners?: boolean;
  mayBeInTrash?: boolean;
  /** Format 2 kept trashed keys under these names. */
  keysTrashes: string[];
}

/** A secret, or one owner's keys of it, as it was read. */
interface Read {
  secret: ManagedSecret;
  seen: Snapshot;
  mayBeInTrash: boolean;
}

async function listSecrets(store: Store, paths: string[]): Promise<Listed[]> {
  const { nameKey, nameFault } = store.rules;
  const secrets = new Map<string, Listed>();
  for (const sibling of (await Promise.all(paths.map((path) => namesAt(store, path)))).flat()) {
    const { name, hasOwners } = secretBeside(sibling);
    const listed = secrets.get(nameKey(name)) ?? { name, keysTrashes: [] };
    secrets.set(nameKey(name), listed);
    if (name === sibling) listed.name = name;
    const isOwnSibling = name !== sibling && !hasOwners && !ownerOfMarker(sibling);
    listed.mayHaveOwners ||= hasOwners || ownerOfNext(sibling) !== undefined;
    listed.mayBeStaged ||= isOwnSibling && !ownerOfTrash(sibling);
    listed.mayBeInTrash ||= isOwnSibling;
    if (ownerOfKeysTrash(sibling)) listed.keysTrashes.push(sibling);
  }
  // The siblings of a secret that is named exactly lie in a folder that was not listed.
  for (const name of paths.map(withLeadingSlash).filter((path) => !nameFault(path) && !isReservedName(path))) {
    const listed = secrets.get(nameKey(name));
    if (listed) Object.assign(listed, { mayBeStaged: true, mayHaveOwners: true, mayBeInTrash: true });
  }
  return [...secrets.values()];
}

async function ownedKeysOf(store: Store, { name, keysTrashes }: Listed): Promise<OwnedKeys[]> {
  const trashes = await readEach(keysTrashes, (trashName) => orUnreadable(store.read(trashName)));
  const candidates = [
    ...trashes.flatMap((version) => (version && keysInFormat2Trash(version)) ?? []),
    ...(await allOwnersOf(store, name)).map(({ owned }) => owned),
  ];
  // Where an owner has the same keys as a trash, it comes later and wins, because it knows their type.
  return [...new Map(candidates.map((owned) => [digestOfKeys(keyNames(owned)), owned])).values()];
}

async function readSecret(store: Store, listed: Listed): Promise<Read[]> {
  const { name, mayBeStaged, mayHaveOwners } = listed;
  const secret = new ManagedSecret({ store }, { name });
  const seen = await secret.look({ staged: mayBeStaged });
  const { published } = seen;
  const whole = {
    secret,
    seen,
    mayBeInTrash: listed.mayBeInTrash === true || !published || store.trash.mayLieBelow(published),
  };
  // Where owners leave their notes in the map itself, any map may have some.
  if (!mayHaveOwners && !published?.records?.merge && (store.rules.hasCheckAndSet || published?.type !== "json"))
    return [whole];
  const parts = await readEach(await ownedKeysOf(store, listed), async (owned) => {
    const keys = new ManagedSecret({ store }, { name, owned });
    return { secret: keys, seen: await keys.look({ staged: true }), mayBeInTrash: true };
  });
  return [whole, ...parts];
}

async function readAll(store: Store, paths: string[], startProgress: StartProgress) {
  const listed = await listSecrets(store, paths);
  const unreadable: string[] = [];
  const progress = startProgress("Reading secrets", listed.length);
  const found = await readEach(listed, async (each) => {
    const read = await orForbidden(readSecret(store, each));
    if (!read) unreadable.push(each.name);
    progress.step();
    return read ?? [];
  }).finally(progress.done);
  return { read: found.flat(), unreadable };
}

/** The result is sorted by name. */
async function trashOf(read: Read[]): Promise<Trashed[]> {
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

export async function surveyAllTrash(store: Store, paths: string[], startProgress: StartProgress) {
  const { read, unreadable } = await readAll(store, paths, startProgress);
  return { trashed: await trashOf(read), unreadable: unreadable.sort() };
}

/** Only the secrets under these paths get rows, but the CAs above them are read too, wherever those are. */
export async function survey(store: Store, paths: string[], startProgress: StartProgress): Promise<Survey> {
  const { nameKey } = store.rules;
  const { read, unreadable } = await readAll(store, paths, startProgress);
  const found = await readEach(read, async ({ secret, seen }): Promise<Surveyed[]> => {
    const { published, pending } = seen;
    const version = published ?? pending;
    const owner = secret.owned && findOwner(await ownersOf(store, secret.name), secret.owned);
    if (!version || owner?.isRemoved) return [];
    const advisory = await readAdvisory(secret, seen);
    return [
      {
        version,
        pending,
        undeliveredSince: undeliveredSince(advisory, seen),
        signer: await signerOf(store, version),
        ...(secret.owned && { keys: formatPlacement(secret.owned) }),
      },
    ];
  });
  const surveyed = found.flat();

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

  const stored = [...wholes.values(), ...surveyed.map(({ version, keys }) => (keys ? version : null))];
  const chains = await findChains(
    store,
    stored.filter((version) => version !== null),
  );
  const storedSpelling = (name: string) => wholes.get(nameKey(name))?.name ?? name;
  const rows = surveyed.map((entry) =>
    rowOf({ ...entry, signer: entry.signer && storedSpelling(entry.signer) }, chains.get(entry.version), store.rules),
  );
  const soonest = (row: Row) => (row.expires_at ? Date.parse(row.expires_at) : Number.MAX_SAFE_INTEGER);
  rows.sort((a, b) => soonest(a) - soonest(b) || Date.parse(a.created_at) - Date.parse(b.created_at));
  return { rows, trash: (await trashOf(read)).map(trashRowOf), unreadable: unreadable.sort() };
}
