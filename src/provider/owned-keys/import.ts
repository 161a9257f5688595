import { Diagnostics } from "../../framework/diagnostics.js";
import { fieldsOfType, type OwnedKeys, parseGivenKeys } from "../../secrets/owned-keys.js";
import { orUnreadable } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { type KeyArguments, placedTypeOf } from "./arguments.js";
import { invalidImportId } from "./messages.js";
import { requiredFields, validateKeys } from "./validate.js";

function argumentsFor(kind: ResourceKind, owned: OwnedKeys): KeyArguments | undefined {
  const type = placedTypeOf(kind);
  if ("key" in owned) return type ? undefined : { key: owned.key };
  if (!type) return undefined;
  const faults = new Diagnostics();
  validateKeys(owned.fields, { allowed: fieldsOfType[type], required: requiredFields(type) }, faults);
  return faults.failed ? undefined : { keys: owned.fields };
}

/**
 * Splits `NAME#KEY` or `NAME#FIELD=KEY,…`. A name on Vault may hold a "#", so a secret of the whole id comes first.
 * The placement is undefined for a whole secret, and null if it is malformed.
 */
export async function splitImportId(id: string, store: Store) {
  const mark = id.lastIndexOf("#");
  const isName = mark < 0 || (!store.rules.nameFault(id) && (await orUnreadable(store.read(id))));
  if (isName) return { name: id, placement: undefined };
  return { name: id.slice(0, mark), placement: parseGivenKeys(id.slice(mark + 1)) ?? null };
}

/** The name in an import id, and the `key` or `keys` that it gives a resource of this kind. */
export async function parseImportId(kind: ResourceKind, id: string, store: Store) {
  const { name, placement } = await splitImportId(id, store);
  const keyArguments = placement === undefined ? {} : placement && argumentsFor(kind, placement);
  if (keyArguments) return { name, keyArguments };
  const type = placedTypeOf(kind);
  throw invalidImportId(
    id,
    type
      ? requiredFields(type)
          .map((field) => `${field}=KEY`)
          .join(",")
      : "KEY",
  );
}
