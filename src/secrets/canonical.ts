import { splitNumber } from "lossless-json";
import type { Credential } from "./credential.js";
import { isJsonObject, type Json, type JsonStyle, stringifyJson } from "./json.js";

const canonicalStyle: JsonStyle = {
  exactNumber(text) {
    const { sign, digits, exponent } = splitNumber(text);
    return `${sign}0.${digits}e${exponent + 1}`;
  },
};

/** All spellings of a document give the same text: key order, spacing and number notation make no difference. */
export function canonicalJson(value: Json): string {
  return stringifyJson(value, canonicalStyle);
}

const derivedMembers: Record<string, string> = { user: "password_hash", ssh: "public_key_fingerprint" };

/**
 * The given value is what a writer would send to a store. It lacks the members that CredHub derives, and those that are
 * null or empty. A `json` value is kept whole.
 */
export function givenValue({ type, value }: Credential): Json {
  const stored = value.reveal();
  if (type === "json" || !isJsonObject(stored)) return stored;
  return Object.fromEntries(
    Object.entries(stored).filter(([key, member]) => member !== null && member !== "" && key !== derivedMembers[type]),
  );
}
