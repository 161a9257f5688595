import { createPrivateKey, type KeyObject } from "node:crypto";
import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import { type Credential, type SecretVersion, textMember } from "../../secrets/credential.js";
import { ExactNumber, isJsonObject, type Json, type JsonObject, mapExactNumbers } from "../../secrets/json.js";
import { parseCertificates } from "../../secrets/public-parts.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";

// This file knows what CredHub makes of a value that is set: what it keeps, what it rounds and what it refuses.

const maxNumberLength = 1000;
const isInteger = ({ text }: ExactNumber) => /^-?\d+$/.test(text);

/** CredHub keeps an integer exactly, and any other number as a double. */
const rounded = (document: Json) =>
  mapExactNumbers(document, (number) => (isInteger(number) ? number : Number(number.text)));

function exactNumbersIn(value: Json): ExactNumber[] {
  if (value instanceof ExactNumber) return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(exactNumbersIn) : [];
}

export function hasValue(version: SecretVersion, credential: Credential): boolean {
  const [stored, given] = [givenValue(version), givenValue(credential)];
  if (version.type !== credential.type) return false;
  if (credential.type !== "certificate" || !isJsonObject(stored) || !isJsonObject(given)) {
    return canonicalJson(rounded(stored)) === canonicalJson(rounded(given));
  }
  // `ca_name` goes in and `ca` comes out, to which the server may append the CA's other version.
  const caMatches = typeof given.ca !== "string" || String(stored.ca).startsWith(given.ca.trim());
  return caMatches && stored.certificate === given.certificate && stored.private_key === given.private_key;
}

export function requireStorable(name: string, credential: Credential): void {
  const fault = faultIn(credential.type, givenValue(credential));
  if (fault) throw new StoreError("refused", `CredHub cannot keep this value in ${quoted(name)}. ${fault}`);
}

function faultIn(type: Credential["type"], value: Json): string | undefined {
  if (type === "json") return numberFault(exactNumbersIn(value));
  if (type === "value" || type === "password" || !isJsonObject(value)) return undefined;
  return memberFault(type, value) ?? (type === "certificate" ? certificateFault(value) : undefined);
}

function numberFault(numbers: ExactNumber[]): string | undefined {
  if (!numbers.every(isInteger))
    return "It holds a number that CredHub would round, as it keeps fractions as 64-bit floats. Give that number as a string.";
  if (numbers.some(({ text }) => text.replace(/\D/g, "").length > maxNumberLength))
    return `It holds a number of more than ${maxNumberLength} digits. Give that number as a string.`;
  return undefined;
}

const keyPair = { texts: ["public_key", "private_key"], needsOneOf: ["public_key", "private_key"], ignored: [] };
const shapes = {
  user: { texts: ["username", "password"], needsOneOf: ["password"], ignored: [] },
  rsa: keyPair,
  ssh: keyPair,
  certificate: {
    texts: ["certificate", "private_key", "ca", "ca_name"],
    needsOneOf: ["certificate"],
    ignored: ["transitional", "certificate_authority", "self_signed", "generated", "expiry_date"],
  },
};

// No message quotes a key of the value, since a key may be secret too.
function memberFault(type: keyof typeof shapes, value: JsonObject): string | undefined {
  const { texts, needsOneOf, ignored } = shapes[type];
  if (Object.keys(value).some((key) => ![...texts, ...ignored].includes(key)))
    return `A secret of type ${type} has only the keys ${texts.join(", ")}. Remove the others, or set type = "json".`;
  const notText = texts.find((key) => key in value && typeof value[key] !== "string");
  if (notText) return `Its ${notText} must be a string. Put it in quotes, or use tostring().`;
  return needsOneOf.some((key) => key in value) ? undefined : `Give it a ${needsOneOf.join(" or a ")}.`;
}

function certificateFault(value: JsonObject): string | undefined {
  if ("ca" in value && "ca_name" in value) return "Give either ca or ca_name.";
  const pem = textMember(value, "certificate") ?? "";
  if (!pem.includes("-----BEGIN")) return "Its certificate must be PEM text.";
  const keyPem = textMember(value, "private_key");
  if (!keyPem) return undefined;
  const key = parseKey(keyPem);
  if (!key) return "Its private_key must be PEM text without a passphrase.";
  if (key.asymmetricKeyType !== "rsa" && key.asymmetricKeyType !== "rsa-pss")
    return (
      `Its private_key is of type ${key.asymmetricKeyType}, and CredHub takes only RSA keys in a certificate. ` +
      'Use an RSA key, or set type = "json".'
    );
  const isMismatched = parseCertificates(pem)[0]?.checkPrivateKey(key) === false;
  return isMismatched ? "Its private_key does not belong to its certificate. Check which is out of date." : undefined;
}

function parseKey(pem: string): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
  } catch {
    return undefined;
  }
}
