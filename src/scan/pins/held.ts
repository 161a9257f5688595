import { credentialTypes, withLeadingSlash } from "../../secrets/credential.js";
import { type Block, fieldsOf } from "./blocks.js";

/** A version that a block holds. */
export interface Pin {
  address: string;
  provider: string | null;
  secret: string;
  /** Null if the block allows a missing secret, and found none. */
  id: string | null;
  /** Set if the configuration asks for a version other than the current one. */
  choice?: { by: "cred_id" } | { by: "versions_back"; steps: number } | undefined;
}

const singleSecretTypes = new Set([...credentialTypes, "generic"].map((type) => `credhub_${type}`));

/** The provider that we replace saves an unset argument as an empty string. */
const textOf = (value: unknown) => (typeof value === "string" && value !== "" ? value : null);

function choiceIn({ cred_id, versions_back }: Block["attributes"]): Pin["choice"] {
  if (textOf(cred_id)) return { by: "cred_id" };
  return Number(versions_back) > 0 ? { by: "versions_back", steps: Number(versions_back) } : undefined;
}

/** Takes the names and ids out of a block, and nothing else. */
export function pinsOf({ address, type, provider, attributes }: Block): Pin[] {
  function pinIn(fields: Block["attributes"]): Pin[] {
    const name = textOf(fields.name);
    if (!name) return [];
    return [{ address, provider, secret: withLeadingSlash(name), id: textOf(fields.id), choice: choiceIn(fields) }];
  }
  if (type === "credhub_secrets") return Object.values(fieldsOf(attributes.secrets)).map(fieldsOf).flatMap(pinIn);
  if (type === "credhub_template") {
    const ids = fieldsOf(attributes.ids);
    // A template may spell one secret's name in several ways.
    const idsByName = new Map(Object.entries(fieldsOf(attributes.names)).map(([key, name]) => [name, ids[key]]));
    return [...idsByName].flatMap(([name, id]) => pinIn({ name, id }));
  }
  return singleSecretTypes.has(type) ? pinIn(attributes) : [];
}
