import { attribute } from "../../framework/schema.js";
import type { Value } from "../../framework/values.js";
import { formatPlacement, type OwnedKeys } from "../../secrets/owned-keys.js";

/** Owners of one map have the same name, so their identities differ in this attribute. */
export const identityKeys = attribute.string(
  "The owned keys, as they follow `#` in an import id. Null for a whole secret.",
);

export const placementOf = (owned: OwnedKeys | undefined) => (owned ? formatPlacement(owned) : null);

export const withIdentityKeys = (name: string, keys: Value | undefined) =>
  typeof keys === "string" && keys ? `${name}#${keys}` : name;
