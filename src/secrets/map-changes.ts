import { canonicalJson, givenValue } from "./canonical.js";
import type { Credential, CredentialType } from "./credential.js";
import { isJsonObject, type Json } from "./json.js";
import { fieldsOfType } from "./owned-keys.js";

/** These lists name the keys that differ between two maps, and each is sorted. */
export interface KeyChanges {
  adds: string[];
  changes: string[];
  removes: string[];
}

/** A store that keeps only maps has text under the name of its type. A list has no keys. */
function fieldsOf(credential: Credential): Map<string, Json> {
  const value = givenValue(credential);
  if (typeof value === "string") return new Map([[credential.type, value]]);
  return new Map(isJsonObject(value) ? Object.entries(value) : []);
}

export const keysOfValue = (credential: Credential) => [...fieldsOf(credential).keys()].sort();

/**
 * A generated value has one key for each field of its type. A bare string has one key, which is named after the type.
 */
export const keysOfType = (type: CredentialType) => (fieldsOfType[type] ?? [type]).toSorted();

export function changedKeys(before: Credential, after: Credential): KeyChanges {
  const [had, has] = [fieldsOf(before), fieldsOf(after)];
  const differs = (key: string) => canonicalJson(had.get(key) ?? null) !== canonicalJson(has.get(key) ?? null);
  return {
    adds: keysOfValue(after).filter((key) => !had.has(key)),
    changes: keysOfValue(after).filter((key) => had.has(key) && differs(key)),
    removes: keysOfValue(before).filter((key) => !has.has(key)),
  };
}
