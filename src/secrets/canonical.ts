import { splitNumber } from "lossless-json";
import type { Credential } from "./credential.js";
import { isJsonObject, type Json, type JsonStyle, stringifyJson } from "./json.js";

const canonicalStyle: JsonStyle = {
  exactNumber(text) {
    const { sign, digits, exponent } = splitNumber(text);
    return `${sign}0.${digits}e${exponent + 1}`;
  },
};

/** One text for all spellings of a document: key order, spacing and number notation make no difference. */
export function canonicalJson(value: Json): string {
  return stringifyJson(value, canonicalStyle);
}

const derivedMembers: Record<string, string> = { user: "password_hash", ssh: "public_key_fingerprint" };

/** The value as it would be given to a store: without the parts that CredHub derives, or reports as null. */
export function givenValue({ type, value }: Credential): Json {
  const stored = value.reveal();
  if (type === "json" || !isJsonObject(stored)) return stored;
  return Object.fromEntries(
    Object.entries(stored).filter(([key, member]) => member !== null && member !== "" && key !== derivedMembers[type]),
  );
}
