import { type CredentialType, credentialTypes, withLeadingSlash } from "../../secrets/credential.js";
import {
  describeKeys,
  fieldsOfType,
  formatPlacement,
  isOptionalField,
  keyNames,
  type OwnedKeys,
  parseGivenKeys,
  sharedKeys,
} from "../../secrets/owned-keys.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { orMissing, orUnreadable, StoreError } from "../errors.js";
import type { Store } from "../store.js";
import type { Warn } from "./merge.js";
import { ownersOf, requireNoOwners } from "./owners.js";
import { memberOf } from "./projection.js";
import { withOwnedKeys } from "./view.js";

/**
 * A command or an action may be asked to work on some keys alone. With neither member, it works on the whole secret.
 */
export interface KeysRequest {
  key?: string | null | undefined;
  keys?: Record<string, string> | null | undefined;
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
  const owners = await ownersOf(store, name, nextNameOf(name));
  const owner = owners.find(({ owned, keys }) =>
    "key" in given ? keys.includes(given.key) : formatPlacement(owned) === formatPlacement(given),
  );
  if (owner) return owner.owned;
  const rival = owners.find(({ keys, removed }) => !removed && sharedKeys(keys, keyNames(given)).length > 0);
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

/** A request that names keys gets a view of those keys. Any other gets the store itself. */
export async function viewOfRequest(
  store: Store,
  name: string,
  { key, keys }: KeysRequest,
  warn: Warn,
): Promise<Store> {
  const given = key ? { key } : keys && { fields: keys };
  return given ? withOwnedKeys(store, await keysMeantBy(store, name, { type: "json", ...given }), warn) : store;
}

export interface ReplaceRequest extends KeysRequest {
  whole?: boolean | null | undefined;
}

/**
 * A new version of a whole map would undo its owners' keys, and the request is more likely meant for one of them. So a
 * map with owners is replaced only if the request sets `whole`, and `advice` tells the user how to ask for that.
 */
export async function viewToReplace(
  store: Store,
  name: string,
  request: ReplaceRequest,
  { warn, advice }: { warn: Warn; advice: string },
): Promise<Store> {
  if (request.key || request.keys || request.whole) return viewOfRequest(store, name, request, warn);
  await requireNoOwners(store, [name, nextNameOf(name)], advice);
  return store;
}
