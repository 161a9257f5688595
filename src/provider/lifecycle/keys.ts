import { DiagnosticError, Diagnostics } from "../../framework/diagnostics.js";
import { isEmpty } from "../../framework/plan-rules.js";
import { attribute, type Pending, type Schema } from "../../framework/schema.js";
import { unknown, type Value } from "../../framework/values.js";
import { splitKeysFromName } from "../../managed/requests.js";
import type { Place } from "../../managed/secret.js";
import {
  fieldsOfType,
  formatPlacement,
  isOptionalField,
  keyFault,
  type OwnedKeys,
  requiredFields,
} from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import type { Store } from "../../stores/store.js";
import type { ResourceKind } from "./kind.js";
import type { KeyArguments } from "./schema.js";

// The arguments by which a resource owns only some keys of a map, and the import ids that name such keys.

/** The fields are formatted as Markdown, for a reference page. */
export const listFields = (fields: readonly string[]) => fields.map((field) => `\`${field}\``).join(", ");

/** Without `allowed`, a field may have any name that is usable as a key. */
export function validateKeys(
  keys: Record<string, string>,
  { allowed, required = [] }: { allowed: readonly string[] | undefined; required?: string[] },
  report: Diagnostics,
): void {
  const invalid = (detail: string) => report.error("Invalid keys", detail, ["keys"]);
  const entries = Object.entries(keys);
  if (entries.length === 0) invalid("It is empty. Give each field's key, or remove keys.");
  for (const [index, [field, key]] of entries.entries()) {
    const fault = keyFault(key);
    const isField = allowed ? allowed.includes(field) : !keyFault(field);
    if (!isField)
      invalid(`${quoted(field)} is no field here. Write FIELD = "KEY"${allowed ? `, for ${allowed.join(", ")}` : ""}.`);
    else if (fault) invalid(`The key for ${quoted(field)} is not usable. ${fault}`);
    else if (entries.findIndex((entry) => entry[1] === key) < index)
      invalid(`Two fields have the key ${quoted(key)}. Give each its own.`);
  }
  const lacking = required.filter((field) => !Object.hasOwn(keys, field));
  if (entries.length > 0 && lacking.length > 0) invalid(`Give a key for ${lacking.join(" and ")} too.`);
}

/** A resource's `keys` places the fields of this type in a map. A resource that has `key` instead has no such type. */
function placedTypeOf(kind: ResourceKind) {
  const type = kind.isGenerated ? kind.type({}) : undefined;
  return type && fieldsOfType[type] ? type : undefined;
}

export const argumentOf = (kind: ResourceKind) => (placedTypeOf(kind) ? "keys" : "key");

const effect =
  "of a map secret, and create the map if need be. " +
  "Its other keys are never changed, and their changes move neither `id` nor `revision`.";

export function keySchema(kind: ResourceKind): Schema {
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

/** Keys that are not known yet are planned as this empty set, which clashes with no others. */
export const unknownKeys: OwnedKeys = { type: "json", fields: {} };

/** A configuration or a state that has the whole secret owns no keys, and gives undefined. */
export function ownedKeysIn(kind: ResourceKind, values: Pending<KeyArguments>): OwnedKeys | undefined {
  const placement = values.key ?? values.keys;
  if (placement === unknown) return unknownKeys;
  if (!placement) return undefined;
  const stated = kind.type(values) ?? "value";
  // A map does not tell a password from other text, so an import could not rebuild an id that did.
  const type = stated === "password" && !kind.isGenerated ? "value" : stated;
  return typeof placement === "string" ? { type, key: placement } : { type, fields: placement };
}

export function placeOf(kind: ResourceKind, name: string, values: Pending<KeyArguments>): Place {
  return { name, owned: ownedKeysIn(kind, values), isPlaceholder: kind.isPlaceholder };
}

/** Owners of one map have the same name, so their identities differ in this attribute. */
export const identityKeys = attribute.string(
  "The owned keys, as they follow `#` in an import id. Null for a whole secret.",
);

export const placementOf = (owned: OwnedKeys | undefined) => (owned ? formatPlacement(owned) : null);

export const withIdentityKeys = (name: string, keys: Value | undefined) =>
  typeof keys === "string" && keys ? `${name}#${keys}` : name;

function argumentsFor(kind: ResourceKind, owned: OwnedKeys): KeyArguments | undefined {
  const type = placedTypeOf(kind);
  if ("key" in owned) return type ? undefined : { key: owned.key };
  if (!type) return undefined;
  const faults = new Diagnostics();
  validateKeys(owned.fields, { allowed: fieldsOfType[type], required: requiredFields(type) }, faults);
  return faults.failed ? undefined : { keys: owned.fields };
}

/** An import id may name keys after the secret. They become `key` or `keys`, and must fit the resource's kind. */
export async function parseImportId(kind: ResourceKind, id: string, store: Store) {
  const { name, placement } = kind.isPlaceholder
    ? { name: id, placement: undefined }
    : await splitKeysFromName(id, store);
  const keyArguments = placement === undefined ? {} : placement && argumentsFor(kind, placement);
  if (keyArguments) return { name, keyArguments };
  const type = placedTypeOf(kind);
  const placements = type ? requiredFields(type).map((field) => `${field}=KEY`) : ["KEY"];
  throw invalidImportId(id, placements.join(","));
}

export const invalidImportId = (id: string, form: string) =>
  new DiagnosticError(
    "Invalid import id",
    `No secret is named ${quoted(id)}, and it does not name keys for this resource. Write NAME, or NAME#${form}.`,
  );
