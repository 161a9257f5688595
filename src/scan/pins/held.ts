import { credentialTypes, withLeadingSlash } from "../../secrets/credential.js";
import { type OwnedKeys, parseOwnedId } from "../../secrets/owned-keys.js";
import { type Block, fieldsOf } from "./blocks.js";

/** A pin is a version that a block holds. */
export interface Pin {
  address: string;
  provider: string | null;
  secret: string;
  /** The id is null if the block allows a missing secret, and found none. */
  id: string | null;
  /** The keys are set if the block holds only that part of a map. */
  keys?: OwnedKeys | undefined;
  /** A pin is staged if its resource has `staged = true`. */
  isStaged?: boolean;
  /** The choice is set if the configuration asks for a version other than the current one. */
  choice?: { by: "cred_id" } | { by: "versions_back"; steps: number } | undefined;
}

const singleSecretTypes = new Set([...credentialTypes, "generic"].map((type) => `credhub_${type}`));

/** An empty string counts as unset, because orange-cloudfoundry/credhub saves an unset argument that way. */
const textOf = (value: unknown) => (typeof value === "string" && value !== "" ? value : null);

function choiceIn({ cred_id, versions_back }: Block["attributes"]): Pin["choice"] {
  if (textOf(cred_id)) return { by: "cred_id" };
  return Number(versions_back) > 0 ? { by: "versions_back", steps: Number(versions_back) } : undefined;
}

/**
 * The id normally says which keys a block holds. If the secret was missing or has no versions, the `keys` argument has
 * to say it instead.
 */
function keysIn(blockType: string, { id, keys }: Block["attributes"]): OwnedKeys | undefined {
  const owned = parseOwnedId(textOf(id) ?? "")?.owned;
  const fields = Object.fromEntries(Object.entries(fieldsOf(keys)).map(([field, key]) => [field, String(key)]));
  if (owned || Object.keys(fields).length === 0) return owned;
  const type = credentialTypes.find((candidate) => blockType === `credhub_${candidate}`) ?? "json";
  return type === "value" || type === "password" ? { type, key: fields[type] ?? "" } : { type, fields };
}

/** A block's attributes may hold secrets, so only what identifies a version is copied into its pins. */
export function pinsOf({ address, type, provider, attributes }: Block): Pin[] {
  function pinIn(fields: Block["attributes"]): Pin[] {
    const name = textOf(fields.name);
    if (!name) return [];
    const held = { secret: withLeadingSlash(name), id: textOf(fields.id), keys: keysIn(type, fields) };
    return [
      {
        address,
        provider,
        ...held,
        isStaged: fields.staged === true || Array.isArray(fields.usernames),
        choice: choiceIn(fields),
      },
    ];
  }
  if (type === "credhub_secrets") return Object.values(fieldsOf(attributes.secrets)).map(fieldsOf).flatMap(pinIn);
  if (type === "credhub_template") {
    const ids = fieldsOf(attributes.ids);
    // A template may spell one secret's name in several ways.
    const idsByName = new Map(Object.entries(fieldsOf(attributes.names)).map(([key, name]) => [name, ids[key]]));
    return [...idsByName].flatMap(([name, id]) => pinIn({ name, id }));
  }
  // An unfilled placeholder holds no version, only the id of its marker.
  if (type === "credhub_placeholder") return attributes.filled === true ? pinIn(attributes) : [];
  return singleSecretTypes.has(type) ? pinIn(attributes) : [];
}
