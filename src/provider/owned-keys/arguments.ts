import type { Diagnostics } from "../../framework/diagnostics.js";
import { isEmpty } from "../../framework/plan-rules.js";
import { attribute, type Pending } from "../../framework/schema.js";
import { type Unknown, unknown } from "../../framework/values.js";
import { fieldsOfType, isOptionalField, keyFault, type OwnedKeys } from "../../secrets/owned-keys.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { listFields, requiredFields, validateKeys } from "./validate.js";

/** A resource has either `key` or `keys`. */
export interface KeyArguments {
  type?: string | null;
  key?: string | null;
  keys?: Record<string, string> | null;
}

/** A resource's `keys` places the fields of this type in a map. A resource that has `key` instead has no such type. */
export function placedTypeOf(kind: ResourceKind) {
  const type = kind.isGenerated ? kind.type({}) : undefined;
  return type && fieldsOfType[type] ? type : undefined;
}

export const argumentOf = (kind: ResourceKind) => (placedTypeOf(kind) ? "keys" : "key");

const effect =
  "of a map secret, and create the map if need be. " +
  "Its other keys are never changed, and their changes move neither `id` nor `revision`.";

export function keySchema(kind: ResourceKind) {
  const type = placedTypeOf(kind);
  if (!type) return { key: attribute.string(`Own only this key ${effect}`, { check: keyFault }) };
  const optional = (fieldsOfType[type] ?? []).filter((field) => isOptionalField(type, field));
  const fields =
    listFields(requiredFields(type)) + (optional.length > 0 ? ` and optionally ${listFields(optional)}` : "");
  return { keys: attribute.stringMap(`The key for each of ${fields}. Own only those keys ${effect}`) };
}

export function validateKeyArguments(
  kind: ResourceKind,
  { key, keys, metadata }: Pending<KeyArguments & { metadata: object | null }>,
  report: Diagnostics,
): void {
  const type = placedTypeOf(kind);
  if (type && keys && keys !== unknown)
    validateKeys(keys, { allowed: fieldsOfType[type], required: requiredFields(type) }, report);
  const isSet = (value: unknown) => value !== unknown && !isEmpty(value);
  if (!isSet(key ?? keys) || !isSet(metadata)) return;
  report.error(
    "Metadata belongs to the whole secret",
    `A resource with ${argumentOf(kind)} leaves the map's metadata as it is. Remove metadata.`,
    ["metadata"],
  );
}

/** A configuration or a state that has the whole secret owns no keys, and gives undefined. */
export function ownedKeysIn(kind: ResourceKind, values: Pending<KeyArguments>): OwnedKeys | Unknown | undefined {
  const placement = values.key ?? values.keys;
  if (placement === unknown) return unknown;
  if (!placement) return undefined;
  const stated = kind.type(values) ?? "value";
  // A map does not tell a password from other text, so an import could not rebuild an id that did.
  const type = stated === "password" && !kind.isGenerated ? "value" : stated;
  return typeof placement === "string" ? { type, key: placement } : { type, fields: placement };
}
