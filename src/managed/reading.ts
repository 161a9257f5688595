import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import {
  describeKeys,
  formatPlacement,
  keyNames,
  missingKeys,
  missingKeysOf,
  type OwnedKeys,
  parseOwnedId,
  wholeIdOf,
} from "../secrets/owned-keys.js";
import {
  isReservedName,
  keysRecordNameOf,
  markerNameOf,
  nextNameOf,
  ownerOfMarker,
  ownerOfNext,
  trashNameOf,
} from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { readEach } from "../stores/bulk.js";
import { foreignVersion, hasCode, InTrashError, noSuchKeys, StoreError, tooFarBack } from "../stores/errors.js";
import type { CurrentVersion, Store } from "../stores/store.js";
import { NoVersionsError, readValue } from "../stores/unversioned.js";
import { format2TrashNames } from "./format-2.js";
import { historyOf, MapHistory } from "./keys/history.js";
import type { Owner } from "./keys/owners.js";
import { projectVersion } from "./keys/projection.js";
import { asLogin, parseSharedLoginId } from "./logins.js";
import { format2StagedOwners } from "./migration.js";
import { noRecord, readVisibleRecord, type StoredRecord } from "./record.js";
import { unlessRevoked } from "./revocations.js";
import { knownVersion, ManagedSecret, type Place } from "./secret.js";
import { requireCurrent } from "./snapshot.js";
import { nameInStagedId } from "./stages.js";
import { ownersOf } from "./whole.js";

// How a block or a command that does not manage a secret finds one of its versions.

/** The name's value is still to come. The error has the code of any missing secret, so `allow_missing` covers it. */
export class AwaitedError extends StoreError {
  /** The fact is the message without its advice, which only some readers can take. */
  readonly fact: string;

  constructor(fact: string, advice?: string) {
    super("not_found", advice ? `${fact} ${advice}` : fact);
    this.fact = fact;
  }
}

const unfilled = (name: string) =>
  new AwaitedError(
    `${quoted(withLeadingSlash(name))} is a placeholder that nobody has filled yet.`,
    "Write its value in the store, or set allow_missing.",
  );

const unpublished = (name: string) =>
  new AwaitedError(
    `${quoted(withLeadingSlash(name))} is staged, and has not been published yet. ` +
      "A block that reads it by name must depend on its credhub_promotion.",
  );

const ifFound = (reading: Promise<SecretVersion>) => reading.catch(() => undefined);

async function explainAbsence(store: Store, name: string, error: unknown): Promise<never> {
  if (!hasCode(error, "not_found") || isReservedName(name)) throw error;
  const [marker, staged] = await Promise.all(
    [markerNameOf(name), nextNameOf(name)].map((each) => ifFound(store.read(each))),
  );
  if (marker) throw unfilled(name);
  throw staged ? unpublished(name) : error;
}

/** A marker is no value, and a version that lacks a key would give a consumer an empty password or private key. */
function requireValue<Version extends SecretVersion>(version: Version): Version {
  const placeholder = ownerOfMarker(version.name);
  if (placeholder) throw unfilled(placeholder);
  const missing = missingKeysOf(version.id);
  if (missing.length > 0) throw noSuchKeys(version.name, missing);
  return version;
}

/** Reads the published version, or only some keys of it. On a mount without versions its id is empty. */
export async function readPublished(store: Store, name: string, owned?: OwnedKeys): Promise<CurrentVersion> {
  const [whole, stored] = await Promise.all([
    readValue(store, name).catch((error: unknown) => explainAbsence(store, name, error)),
    owned && readRecordOfKeys(store, name),
  ]);
  if (!owned) return requireValue(whole);
  if (whole.id && stored) return keysIn(historyOf(store, whole, stored), owned);
  const projection = projectVersion(whole, owned);
  const missing = projection ? missingKeys(projection) : keyNames(owned);
  if (!projection || missing.length > 0) throw noSuchKeys(whole.name, missing);
  return { ...whole, ...projection.credential };
}

function readRecordOfKeys(store: Store, name: string): Promise<StoredRecord | undefined> {
  return readVisibleRecord(store, keysRecordNameOf(withLeadingSlash(name)), { afresh: true }).catch(
    (error: unknown) => {
      if (error instanceof NoVersionsError) return undefined;
      throw error;
    },
  );
}

async function keysIn(history: MapHistory, owned: OwnedKeys): Promise<SecretVersion> {
  const version = await history.current(owned);
  if (version) return requireValue(version);
  throw noSuchKeys(history.head?.name ?? "", keyNames(owned));
}

/** `steps` counts back from the current version. For keys, each change of their value is a version. */
export async function readEarlier(
  store: Store,
  name: string,
  steps: number,
  owned?: OwnedKeys,
): Promise<SecretVersion> {
  if (!owned) return unlessRevoked(store, await store.readBack(name, steps));
  const seen = await new ManagedSecret({ store }, { name, owned }).look({ afresh: true });
  const current = requireCurrent(seen);
  let count = 0;
  for await (const version of seen.contents.versions())
    if (count++ === steps) return unlessRevoked(store, requireValue(version));
  throw tooFarBack(current.name, count - 1, steps);
}

/** Finds the secret that an id belongs to. With `name`, it must be that one. */
export async function placeOfId(store: Store, id: string, name?: string): Promise<Place> {
  const { nameKey, nameInId, nameFault } = store.rules;
  const origin = wholeIdOf(id);
  const inId = nameInStagedId(id) ?? nameInId(origin);
  // The name is checked before any request, so that an id from a file cannot steer a read to another path.
  const found =
    knownVersion(store, id)?.name ?? (inId && !nameFault(inId) ? inId : (await readWhole(store, origin, name)).name);
  const owner = ownerOfNext(found) ?? found;
  if (name !== undefined && nameKey(owner) !== nameKey(name) && nameKey(found) !== nameKey(name)) {
    const isMarker = nameKey(found) === nameKey(markerNameOf(name));
    throw isMarker ? unfilled(name) : foreignVersion(owner, name);
  }
  return { name: owner, owned: parseOwnedId(id)?.owned };
}

/** On Vault an id may be a bare version number, which means something only with a name. */
const readWhole = (store: Store, id: string, name: string | undefined) =>
  store.readVersion(id, store.rules.versionLabel(id) === undefined ? name : undefined);

/** The id may name a published or a staged version, whole or only some keys of it. `owned` takes keys from a whole one. */
export async function readVersion(store: Store, id: string, name?: string, owned?: OwnedKeys): Promise<SecretVersion> {
  const shared = parseSharedLoginId(id);
  if (shared) return asLogin(await readVersion(store, shared.id, name, owned), shared.username);
  const place = await placeOfId(store, id, name);
  const isNumber = !nameInStagedId(id) && store.rules.versionLabel(wholeIdOf(id)) === undefined;
  const version = await (isNumber && !place.owned
    ? store.readVersion(id, name)
    : new ManagedSecret({ store }, place).version(id));
  if (!owned || (place.owned && formatPlacement(place.owned) === formatPlacement(owned))) return requireValue(version);
  if (place.owned) {
    throw new StoreError(
      "mismatch",
      `That version is of ${describeKeys(keyNames(place.owned))} of ${quoted(version.name)}, ` +
        "and other keys were asked for. Its id says which keys it has, so leave them out.",
    );
  }
  const stored = (await readRecordOfKeys(store, version.name)) ?? noRecord(version.name);
  return keysIn(new MapHistory(store, requireValue(version), stored), owned);
}

async function isSecret(store: Store, name: string): Promise<boolean> {
  if (store.rules.nameFault(name)) return false;
  return readValue(store, name).then(
    () => true,
    (error: unknown) => {
      if (error instanceof InTrashError || hasCode(error, "deleted", "destroyed")) return true;
      if (hasCode(error, "not_found", "forbidden")) return false;
      throw error;
    },
  );
}

/** A secret's siblings lie in a folder that may not be listed, so their names are worked out instead. */
async function withSiblings(store: Store, name: string): Promise<string[]> {
  const owners = await allOwnersOf(store, name).catch((error: unknown) => {
    if (error instanceof NoVersionsError || hasCode(error, "not_found", "unsupported")) return [];
    throw error;
  });
  const staged = [undefined, ...owners.map(({ owned }) => owned)].map((owned) => nextNameOf(name, owned));
  const candidates = [
    ...[name, ...staged].flatMap((each) => [each, trashNameOf(each)]),
    ...format2TrashNames(name, owners),
  ];
  const found = await readEach(candidates, (candidate) => isSecret(store, candidate));
  return candidates.filter((_, index) => found[index]);
}

/**
 * A --path covers the secrets below it and the secret of that very name, because both stores allow the two side by
 * side. The siblings that hold values of those secrets are included.
 */
export async function namesAt(store: Store, path: string): Promise<string[]> {
  const name = withLeadingSlash(path);
  const below = await store.list(name);
  return [...(store.rules.nameFault(name) ? [] : await withSiblings(store, name)), ...below];
}

/** Lists every owner of a map's keys, and among them those that only format 2 knows. */
export async function allOwnersOf(store: Store, name: string): Promise<Owner[]> {
  const [owners, staged] = await Promise.all([ownersOf(store, name), format2StagedOwners(store, name)]);
  const taken = new Set(owners.flatMap(({ keys }) => keys));
  return [...owners, ...staged.filter(({ keys }) => !keys.some((key) => taken.has(key)))];
}

/** The signer is the name of the stored CA that signed a certificate. It is known only if the store recorded it. */
export async function signerOf(store: Store, { id, name, type, records }: SecretVersion): Promise<string | undefined> {
  if (type !== "certificate") return undefined;
  const isWholeAndPublished = !parseOwnedId(id) && !nameInStagedId(id);
  return (isWholeAndPublished ? await store.generator.signerOf(name) : undefined) ?? records?.recipe?.ca;
}
