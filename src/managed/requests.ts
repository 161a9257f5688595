import { type CredentialType, credentialTypes, withLeadingSlash } from "../secrets/credential.js";
import {
  describeKeys,
  fieldsOfType,
  formatPlacement,
  isOptionalField,
  keyNames,
  type OwnedKeys,
  parseGivenKeys,
  sharedKeys,
  spellImportId,
} from "../secrets/owned-keys.js";
import { isReservedName, nextNameOf } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { readEach } from "../stores/bulk.js";
import { orMissing, orUnreadable, StoreError } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import { commandFor } from "../stores/trash.js";
import { findOwner, ownedByOthers } from "./keys/owners.js";
import { memberOf } from "./keys/projection.js";
import { release } from "./keys/slot.js";
import { allOwnersOf } from "./reading.js";
import { ManagedSecret } from "./secret.js";
import { ownersOf } from "./whole.js";

// Commands, actions and imports name a secret as a person would. This file finds the managed secret that they mean.

/** A request may be for some keys alone. With neither `key` nor `keys`, it is for the whole secret. */
export interface KeysRequest {
  key?: string | null | undefined;
  keys?: Record<string, string> | null | undefined;
  /** The whole map may be replaced, even if resources own some of its keys. */
  whole?: boolean | null | undefined;
}

async function isInUse(store: Store, name: string): Promise<boolean> {
  if (store.rules.nameFault(name)) return false;
  const found = await Promise.all([
    orUnreadable(store.read(name)),
    orUnreadable(store.read(nextNameOf(name))),
    orUnreadable(store.trash.inspect(name)),
  ]);
  return found.some(Boolean);
}

/**
 * The text may be `NAME#KEY` or `NAME#FIELD=KEY,…`. A name on Vault may hold a "#", so the text is not split if a live,
 * staged or trashed secret has all of it as its name. The placement is undefined for a whole secret, and null if it is
 * malformed.
 */
export async function splitKeysFromName(text: string, store: Store) {
  const mark = text.lastIndexOf("#");
  if (mark < 0 || (await isInUse(store, text))) return { name: text, placement: undefined };
  return { name: text.slice(0, mark), placement: parseGivenKeys(text.slice(mark + 1)) ?? null };
}

/**
 * Keys that a person names take the type that their owner gives them. One key of an owner stands for all of its keys,
 * since a key pair only changes as a whole.
 */
export async function keysMeantBy(store: Store, name: string, given: OwnedKeys): Promise<OwnedKeys> {
  const owners = (await allOwnersOf(store, name)).toSorted(
    (a, b) => Number(a.isRemoved ?? false) - Number(b.isRemoved ?? false),
  );
  const owner = owners.find(({ owned, keys }) =>
    "key" in given ? keys.includes(given.key) : formatPlacement(owned) === formatPlacement(given),
  );
  if (owner) return owner.owned;
  const rival = owners.find(({ keys, isRemoved }) => !isRemoved && sharedKeys(keys, keyNames(given)).length > 0);
  if (rival) {
    throw new StoreError(
      "refused",
      `A resource owns ${describeKeys(rival.keys)} of ${quoted(withLeadingSlash(name))} as one value, ` +
        "so nothing was changed. Name just one of them, as key.",
    );
  }
  return { ...given, type: "key" in given ? "password" : await typeOfFields(store, name, given.fields) };
}

async function typeOfFields(store: Store, name: string, fields: Record<string, string>): Promise<CredentialType> {
  const fits = (type: CredentialType) =>
    Object.keys(fields).every((field) => fieldsOfType[type]?.includes(field)) &&
    fieldsOfType[type]?.every((field) => field in fields || isOptionalField(type, field));
  const type = credentialTypes.find(fits) ?? "json";
  if (type !== "rsa") return type;
  // An SSH key has the same fields, but its public key is not in PEM.
  const map = await orMissing(store.read(name));
  const publicKey = map && memberOf(map, fields.public_key ?? "");
  return typeof publicKey === "string" && !publicKey.includes("-----BEGIN") ? "ssh" : "rsa";
}

export async function secretRequested(
  store: Store,
  name: string,
  { key, keys }: KeysRequest = {},
): Promise<ManagedSecret> {
  const given = key ? { key } : keys && { fields: keys };
  const owned = given ? await keysMeantBy(store, withLeadingSlash(name), { type: "json", ...given }) : undefined;
  return new ManagedSecret({ store }, { name, owned });
}

/** People paste a name as `status` prints it, with its keys after a "#". */
export async function secretNamed(store: Store, given: string, request: KeysRequest): Promise<ManagedSecret> {
  const isExact = request.key || request.keys || request.whole;
  const { name, placement } = isExact ? { name: given, placement: undefined } : await splitKeysFromName(given, store);
  if (!placement) return secretRequested(store, given, request);
  return secretRequested(store, name, "key" in placement ? { key: placement.key } : { keys: placement.fields });
}

/**
 * A new version of a whole map would undo its owners' keys, and the request is more likely meant for one of them. So it
 * is refused unless it sets `whole`, and `advice` tells the user how to ask for that.
 */
export async function requireNoOwners(
  { store, name, owned }: ManagedSecret,
  { whole }: KeysRequest,
  advice: string,
): Promise<void> {
  if (owned || whole) return;
  const owners = (await allOwnersOf(store, name)).filter(({ isRemoved }) => !isRemoved);
  if (owners.length > 0) throw ownedByOthers(name, owners, "nothing was written", advice);
}

/**
 * A command that found nothing to do on a whole map may have been meant for some of its keys. The suggestion repeats
 * the command for each owner for which `find` finds something, and is worded as part of a sentence.
 */
export async function suggestKeys(
  { access, name, owned }: ManagedSecret,
  verb: Parameters<typeof commandFor>[0],
  find: (secret: ManagedSecret) => Promise<unknown>,
): Promise<string | undefined> {
  const owners = owned ? [] : await allOwnersOf(access.store, name);
  const commands = await readEach(owners, async (owner) => {
    const found = await orUnreadable(find(new ManagedSecret(access, { name, owned: owner.owned })));
    return found ? [`"${commandFor(verb, name, owner.owned)}"`] : [];
  });
  return commands.flat().sort().join(" or ") || undefined;
}

/** A store's own listing shows reserved names, but a new version under one would bury a pending or trashed value. */
export function requireOrdinaryName(name: string): void {
  if (!isReservedName(name)) return;
  throw new UserError(
    `${quoted(name)} ends in a suffix that is reserved, so nothing was written. Give the name of the secret itself.`,
  );
}

/** Resolves with the keys that were released, as an import id spells them. */
export async function releaseKeys({ store, name, owned }: ManagedSecret): Promise<string> {
  const owners = (await ownersOf(store, name)).filter(({ isRemoved }) => !isRemoved);
  if (owned && findOwner(owners, owned)) return release(store, name, owned).then(() => spellImportId(name, owned));
  const commands = owners.map((owner) => `"${commandFor("release", name, owner.owned)}"`);
  throw new UserError(
    commands.length > 0
      ? `Name the keys of one owner of ${quoted(name)}. Run ${commands.sort().join(" or ")}.`
      : `No resource owns keys of ${quoted(name)}. Check the spelling.`,
  );
}
