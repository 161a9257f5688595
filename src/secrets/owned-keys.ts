import { createHash } from "node:crypto";
import { type CredentialType, credentialTypes } from "./credential.js";
import { quoted } from "./text.js";

/** Owned keys are the part of a map secret that counts as a secret of its own. */
export type OwnedKeys =
  /** One key holds the whole value. */
  | { type: CredentialType; key: string }
  /** Each field of the value has a key, as in `{ certificate: "tls.crt" }`. */
  | { type: CredentialType; fields: Record<string, string> };

/** This table lists the fields that `keys` can place, for each type that has a fixed set. */
export const fieldsOfType: Partial<Record<CredentialType, readonly string[]>> = {
  user: ["username", "password"],
  certificate: ["certificate", "private_key", "ca"],
  rsa: ["public_key", "private_key"],
  ssh: ["public_key", "private_key"],
};

/** A certificate is complete without its signer's. */
export const isOptionalField = (type: CredentialType, field: string) => type === "certificate" && field === "ca";

const maxKeyLength = 256;

/** The fault says why a key cannot be owned. A usable key has none. */
export function keyFault(key: string): string | undefined {
  if (key === "") return "It must not be empty.";
  if (key.length > maxKeyLength) return `It must have at most ${maxKeyLength} characters.`;
  return /\p{Cc}|^\s|\s$/u.test(key) ? "It must be one line, with no space at either end." : undefined;
}

export const keyNames = (owned: OwnedKeys): string[] =>
  "key" in owned ? [owned.key] : Object.values(owned.fields).toSorted();

export const sharedKeys = (one: string[], other: string[]) => one.filter((key) => other.includes(key));

/** The digest is short, and has only characters that any store allows in a name. It is a stored format. */
export const digestOfKeys = (keys: string[]) =>
  createHash("sha256").update(JSON.stringify(keys.toSorted())).digest("hex").slice(0, 16);

/** The description is worded as part of a sentence, such as `the keys "a", "b"`. */
export const describeKeys = (keys: string[]) => `the key${keys.length === 1 ? "" : "s"} ${keys.map(quoted).join(", ")}`;

/** An owned id names the keys, and as `origin` the version of the whole map in which they got their value. */
export interface OwnedId {
  origin: string;
  owned: OwnedKeys;
  /** A field is absent if the map lacks its key. */
  absent: string[];
}

// These are stored formats: `password:token`, or `certificate:ca=ca.crt?,certificate=tls.crt`, where the question mark
// says that the key is absent. Names are percent-encoded, so the text holds no "#" and none of the "@" of Vault's ids.

/** A placement is the keys without their type, as an import takes them after `#`. */
export function formatPlacement(owned: OwnedKeys, absent: string[] = []): string {
  if ("key" in owned) return encodeURIComponent(owned.key);
  return Object.entries(owned.fields)
    .map(
      ([field, key]) => `${encodeURIComponent(field)}=${encodeURIComponent(key)}${absent.includes(field) ? "?" : ""}`,
    )
    .sort()
    .join(",");
}

/** Messages name owned keys by their import id too, so that a person can paste it into a command. */
export const spellImportId = (name: string, owned: OwnedKeys | undefined) =>
  owned ? `${name}#${formatPlacement(owned)}` : name;

export const formatOwner = (owned: OwnedKeys, absent?: string[]) => `${owned.type}:${formatPlacement(owned, absent)}`;

export const formatOwnedId = ({ origin, owned, absent }: OwnedId) => `${origin}#${formatOwner(owned, absent)}`;

/** A placement is one key, or a list of `field=key`. Any other text gives undefined. */
function parsePlacement(type: CredentialType, text: string): Omit<OwnedId, "origin"> | undefined {
  try {
    if (/^[^=,]+$/.test(text)) return { owned: { type, key: decodeURIComponent(text) }, absent: [] };
    const placed: [field: string, key: string][] = [];
    const absent: string[] = [];
    for (const pair of text.split(",")) {
      const [, field, key, absentMark] = /^([^=]+)=([^=?]+)(\?)?$/.exec(pair) ?? [];
      if (!field || !key) return undefined;
      placed.push([decodeURIComponent(field), decodeURIComponent(key)]);
      if (absentMark) absent.push(decodeURIComponent(field));
    }
    return { owned: { type, fields: Object.fromEntries(placed) }, absent };
  } catch {
    // Decoding throws on a malformed percent escape.
    return undefined;
  }
}

/** A person writes keys without their type, in an import id or an option. Malformed text gives undefined. */
export function parseGivenKeys(text: string): OwnedKeys | undefined {
  const parsed = parsePlacement("json", text.trim().replace(/\s*([,=])\s*/g, "$1"));
  if (!parsed || parsed.absent.length > 0) return undefined;
  const keys = keyNames(parsed.owned);
  const isEachUsable = new Set(keys).size === text.split(",").length && !keys.some(keyFault);
  return isEachUsable ? parsed.owned : undefined;
}

export function parseOwner(text: string): Omit<OwnedId, "origin"> | undefined {
  const type = credentialTypes.find((candidate) => text.startsWith(`${candidate}:`));
  return type && !text.includes("@") ? parsePlacement(type, text.slice(type.length + 1)) : undefined;
}

/** The id of a whole secret names no keys, and gives undefined. */
export function parseOwnedId(id: string): OwnedId | undefined {
  const mark = id.lastIndexOf("#");
  const owner = mark > 0 ? parseOwner(id.slice(mark + 1)) : undefined;
  return owner && { origin: id.slice(0, mark), ...owner };
}

/** An absent key counts as missing only if the others are no whole value of their type without it. */
export function missingKeys({ owned, absent }: Omit<OwnedId, "origin">): string[] {
  if ("key" in owned) return [];
  return absent.filter((field) => !isOptionalField(owned.type, field)).map((field) => owned.fields[field] ?? field);
}

export function missingKeysOf(id: string): string[] {
  const parsed = parseOwnedId(id);
  return parsed ? missingKeys(parsed) : [];
}

/** An id of owned keys leads to the version of the whole map in which they got their value. Any other id is kept. */
export const wholeIdOf = (id: string) => parseOwnedId(id)?.origin ?? id;

/** An id of owned keys also holds the type that they were read as, which is no part of their version. */
export function isSameVersion(one: string | null | undefined, other: string | null | undefined): boolean {
  const [a, b] = [one, other].map((id) => parseOwnedId(id ?? ""));
  if (!a || !b) return (one ?? null) === (other ?? null);
  return a.origin === b.origin && String(a.absent.toSorted()) === String(b.absent.toSorted());
}

/** A resource that left out a field would generate it and then throw it away. */
export const requiredFields = (type: CredentialType) =>
  (fieldsOfType[type] ?? []).filter((field) => !isOptionalField(type, field));
