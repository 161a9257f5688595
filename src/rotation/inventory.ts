import { keysInFormat2Trash } from "../managed/format-2.js";
import { findOwner } from "../managed/keys/owners.js";
import { allOwnersOf, namesAt } from "../managed/reading.js";
import { readRecord } from "../managed/record.js";
import { ManagedSecret } from "../managed/secret.js";
import type { Snapshot } from "../managed/snapshot.js";
import { ownersOf } from "../managed/whole.js";
import { withLeadingSlash } from "../secrets/credential.js";
import { digestOfKeys, keyNames, type OwnedKeys } from "../secrets/owned-keys.js";
import { resourceKey } from "../secrets/records.js";
import {
  isBookkeepingName,
  isReservedName,
  ownerOfKeysTrash,
  ownerOfMarker,
  ownerOfNext,
  ownerOfTrash,
  secretBeside,
} from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { readEach } from "../stores/bulk.js";
import { orForbidden, orUnreadable } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { CurrentVersion, Store } from "../stores/store.js";

// The commands that take a --path find and read its secrets here, each owner's keys as a secret of their own.

/** What the names under some paths say of one secret, so that most secrets take a single request. */
interface Listed {
  name: string;
  mayHaveRecord?: boolean;
  mayBeStaged?: boolean;
  mayHaveOwners?: boolean;
  mayBeInTrash?: boolean;
  /** Format 2 kept trashed keys under these names. */
  keysTrashes: string[];
}

/** A secret, or one owner's keys of it, as it was read. */
export interface Read {
  secret: ManagedSecret;
  seen: Snapshot;
  /** This is the published version, or else the pending one. Keys that their owner has given up have none. */
  version: CurrentVersion | null;
  /** Resources own these keys of a whole map, and are read by themselves. */
  othersKeys: string[];
  mayBeInTrash: boolean;
  /** The secret may have a record that this identity may not read. */
  hidesRecord: boolean;
  /** This is false where the listing shows that there is no record to read. */
  mayHaveRecord: boolean;
}

export type LiveRead = Read & { version: CurrentVersion };
export const isLive = (read: Read): read is LiveRead => read.version !== null;

/** A misspelt path must not pass for one where there is nothing to find. */
export const emptyPath = (path: string) =>
  new UserError(`No secret is at or below ${quoted(path)}. Check --path and this identity's permissions.`);

async function listPaths(store: Store, paths: string[]) {
  const listings = await readEach(paths, (path) => namesAt(store, path));
  return { names: listings.flat(), emptyPaths: paths.filter((_, index) => listings[index]?.length === 0) };
}

export async function namesToSearch(store: Store, paths: string[]): Promise<string[]> {
  const { names, emptyPaths } = await listPaths(store, paths);
  if (emptyPaths[0]) throw emptyPath(emptyPaths[0]);
  return names;
}

function secretsAmong(store: Store, names: string[], paths: string[]): Listed[] {
  const { nameKey, nameFault } = store.rules;
  const secrets = new Map<string, Listed>();
  for (const sibling of names) {
    const { name, hasOwners } = secretBeside(sibling);
    const listed = secrets.get(nameKey(name)) ?? { name, keysTrashes: [] };
    secrets.set(nameKey(name), listed);
    if (name === sibling) listed.name = name;
    const isOwnSibling = name !== sibling && !hasOwners && !ownerOfMarker(sibling);
    const holdsValues = isOwnSibling && !isBookkeepingName(sibling);
    listed.mayHaveOwners ||= hasOwners || ownerOfNext(sibling) !== undefined;
    listed.mayHaveRecord ||= isOwnSibling && !ownerOfTrash(sibling);
    listed.mayBeStaged ||= holdsValues && !ownerOfTrash(sibling);
    listed.mayBeInTrash ||= holdsValues;
    if (ownerOfKeysTrash(sibling)) listed.keysTrashes.push(sibling);
  }
  // The siblings of a secret that is named exactly lie in a folder that was not listed.
  for (const name of paths.map(withLeadingSlash).filter((path) => !nameFault(path) && !isReservedName(path))) {
    const listed = secrets.get(nameKey(name));
    if (listed)
      Object.assign(listed, { mayHaveRecord: true, mayBeStaged: true, mayHaveOwners: true, mayBeInTrash: true });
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

async function readOne(secret: ManagedSecret, listed: Omit<Listed, "name" | "keysTrashes">): Promise<Read> {
  const { store, name, owned, recordName } = secret;
  const { mayHaveRecord = false, mayBeStaged, mayBeInTrash } = listed;
  const stored = mayHaveRecord ? await orForbidden(readRecord(store, recordName)) : undefined;
  const seen = await secret.look({ staged: mayBeStaged || stored?.record?.staging !== undefined });
  const { published, pending } = seen;
  const isGivenUp = owned && findOwner(await ownersOf(store, name), owned)?.isRemoved;
  return {
    secret,
    seen,
    version: isGivenUp ? null : (published ?? pending),
    othersKeys: [],
    mayBeInTrash: mayBeInTrash || !published || store.trash.mayLieBelow(published),
    hidesRecord: stored === null && !published?.marks?.[resourceKey],
    mayHaveRecord,
  };
}

async function readSecret(store: Store, listed: Listed): Promise<Read[]> {
  const { name, mayHaveOwners } = listed;
  const whole = await readOne(new ManagedSecret({ store }, { name }), listed);
  const { published } = whole.seen;
  // Where owners leave their notes in the map itself, any map may have some.
  if (!mayHaveOwners && !published?.records?.merge && (store.rules.hasCheckAndSet || published?.type !== "json"))
    return [whole];
  const parts = await readEach(await ownedKeysOf(store, listed), (owned) =>
    readOne(new ManagedSecret({ store }, { name, owned }), {
      mayHaveRecord: true,
      mayBeStaged: true,
      mayBeInTrash: true,
    }),
  );
  const othersKeys = parts.filter(isLive).flatMap(({ secret: { owned } }) => (owned ? keyNames(owned) : []));
  return [{ ...whole, othersKeys }, ...parts];
}

export async function readAll(store: Store, paths: string[], startProgress: StartProgress) {
  const { names, emptyPaths } = await listPaths(store, paths);
  const listed = secretsAmong(store, names, paths);
  const unreadable: string[] = [];
  const progress = startProgress("Reading secrets", listed.length);
  const found = await readEach(listed, async (each) => {
    const read = await orForbidden(readSecret(store, each));
    if (!read) unreadable.push(each.name);
    progress.step();
    return read ?? [];
  }).finally(progress.done);
  return { read: found.flat(), unreadable, emptyPaths };
}
