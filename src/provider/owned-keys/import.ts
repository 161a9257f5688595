import { Diagnostics } from "../../framework/diagnostics.js";
import { fieldsOfType, type OwnedKeys } from "../../secrets/owned-keys.js";
import { splitKeysFromName } from "../../stores/owned-keys/requests.js";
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

/** An import id may name keys after the secret. They become `key` or `keys`, and must fit the resource's kind. */
export async function parseImportId(kind: ResourceKind, id: string, store: Store) {
  const { name, placement } = await splitKeysFromName(id, store);
  const keyArguments = placement === undefined ? {} : placement && argumentsFor(kind, placement);
  if (keyArguments) return { name, keyArguments };
  const type = placedTypeOf(kind);
  const placements = type ? requiredFields(type).map((field) => `${field}=KEY`) : ["KEY"];
  throw invalidImportId(id, placements.join(","));
}
