import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { attribute } from "../../framework/schema.js";
import { isObject } from "../../framework/values.js";
import { credentialTypes, documentOf, type SecretVersion } from "../../secrets/credential.js";
import { isJsonObject } from "../../secrets/json.js";
import { fieldsOfType, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { listFields, validateKeys } from "../lifecycle/keys.js";
import type { Kind } from "./kinds.js";

export interface KeyArguments {
  key?: unknown;
  keys?: unknown;
}

const typeOf = (kind: Kind) => credentialTypes.find((type) => type === kind.name) ?? "json";
const fieldsOf = (kind: Kind) => (kind.keyed ? [kind.name] : fieldsOfType[typeOf(kind)]);

export function keysSchema(kind: Kind) {
  const fields = fieldsOf(kind);
  const mapping = fields ? `the key that holds ${listFields(fields)}` : "the key for each field of the result";
  return {
    keys: attribute.stringMap(
      `Read only these keys of a map secret: ${mapping}. ` +
        "Changes to its other keys then move neither `id` nor `revision`. " +
        "Not needed with a `cred_id` that came from `key` on a resource, or from `keys`.",
    ),
  };
}

// The cast is sound because the schema has made `keys` a map of strings.
const givenKeys = ({ keys }: KeyArguments) => (isObject(keys) ? (keys as Record<string, string>) : undefined);

export function validateReaderKeys(kind: Kind, config: KeyArguments, report: Diagnostics): void {
  const keys = givenKeys(config);
  if (!keys) return;
  if (typeof config.key === "string") report.error("Two keys chosen", "Set either key or keys.", ["keys"]);
  // A field without a key reads as an empty string, which a consumer would accept as a password.
  validateKeys(keys, { allowed: fieldsOf(kind), required: kind.name === "user" ? ["password"] : [] }, report);
}

/** A map's key can hold any JSON value, such as a number, which a field of text would deliver as an empty string. */
export function requireTextFields(kind: Kind, version: SecretVersion): void {
  const document = documentOf(version);
  if (!isJsonObject(document)) return;
  const field = fieldsOfType[typeOf(kind)]?.find((name) => typeof (document[name] ?? "") !== "string");
  if (!field) return;
  throw new DiagnosticError(
    "A field of the secret is not text",
    `The ${field} in ${quoted(version.name)} is not a string, so credhub_${kind.name} cannot read it. ` +
      "Store it as a string, or read it with credhub_json.",
  );
}

/** A reader without `keys` chooses none, and so reads the whole secret. */
export function chosenKeys(kind: Kind, config: KeyArguments): OwnedKeys | undefined {
  const fields = givenKeys(config);
  if (!fields) return undefined;
  return kind.keyed ? { type: typeOf(kind), key: fields[kind.name] ?? "" } : { type: typeOf(kind), fields };
}

/** A reader would fail if its map lost one of these keys. Undefined means that it takes whichever keys there are. */
export function neededKeys(kind: Kind, config: KeyArguments): string[] | undefined {
  const chosen = chosenKeys(kind, config);
  if (chosen) return keyNames(chosen);
  return typeof config.key === "string" ? [config.key] : fieldsOf(kind)?.slice();
}
