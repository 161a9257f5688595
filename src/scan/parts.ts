import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import type { Credential, CredentialType } from "../secrets/credential.js";
import { goJson } from "../secrets/go-format.js";
import {
  ExactNumber,
  isJsonObject,
  type Json,
  JsonError,
  type JsonObject,
  mapExactNumbers,
  parseJson,
} from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { publicParts } from "../secrets/public-parts.js";
import { parseSshKeys } from "../secrets/ssh-public-key.js";
import type { Step } from "./places.js";

/**
 * A part is something secret in a credential. A `key` is the base64 of a private key, which may be laid out in any way.
 */
export interface Part {
  field: Step[];
  kind: "text" | "key" | "signature";
  text: string;
}

const publicFields: Partial<Record<CredentialType, string[]>> = {
  certificate: ["certificate", "ca"],
  rsa: ["public_key"],
  ssh: ["public_key"],
};
const namingField = /^(user(_?name)?|ca_name|public_key_fingerprint)$/i;
const pemBlock = /-----BEGIN ([A-Z\d ]+)-----((?:(?!-----).)*)(?:-----END \1-----)?/gs;
const publicLabel = /REQUEST|CRL|PARAMETERS|PGP PUBLIC/;

export function secretParts({ type, value }: Credential): Part[] {
  const stored = value.reveal();
  const parts = leaves(stored, []).flatMap(([field, text]) => {
    const last = String(field.at(-1));
    if (namingField.test(last)) return keysIn(text, field);
    return publicFields[type]?.includes(last) ? pastedInPublic(text, field) : partsOfText(text, field);
  });
  if (parts.length === 0) return [];
  return [...parts, ...signatures(stored).map((text): Part => ({ field: [], kind: "signature", text }))];
}

function leaves(value: Json, field: Step[]): [Step[], string][] {
  if (value === null || typeof value === "boolean") return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => leaves(item, [...field, index]));
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, item]) => leaves(item, [...field, key]));
  // A long number is rounded when a state is parsed, and by providers that pass it through a float.
  if (value instanceof ExactNumber) return [value.text, String(Number(value.text))].map((text) => [field, text]);
  // Configurations often trim what they read.
  const text = String(value).trim();
  if (!text) return [];
  return [[field, text], ...leaves(documentIn(text) ?? textInBase64(text), field)];
}

/** A value that is stored in base64 reaches state through `base64decode`, which gives only UTF-8. */
function textInBase64(text: string): string | null {
  if (!/^[\w+/\r\n-]{8,}={0,2}$/.test(text)) return null;
  const bytes = Buffer.from(text, "base64");
  const decoded = bytes.toString();
  return isUtf8(bytes) && !/[^\P{Cc}\t\r\n]/u.test(decoded) ? decoded : null;
}

/** JSON that is stored as a string reaches state in pieces, through `jsondecode`. */
function documentIn(text: string): Json {
  try {
    return /^[{[]/.test(text) ? parseJson(text) : null;
  } catch (error) {
    if (error instanceof JsonError) return null;
    throw error;
  }
}

function isPublic(text: string): boolean {
  const parses = (type: CredentialType, document: JsonObject) =>
    publicParts({ type, value: new Plaintext(document) }).withheld.length === 0;
  if (text.startsWith("-----BEGIN CERTIFICATE-----")) return parses("certificate", { certificate: text });
  return /^(-----BEGIN (RSA )?PUBLIC|ssh-|ecdsa-|sk-)/.test(text) && parses("ssh", { public_key: text });
}

function partsOfText(text: string, field: Step[]): Part[] {
  return isPublic(text) ? [] : [{ field, kind: "text", text }, ...keysIn(text, field)];
}

/**
 * The body of a key is looked for whole, since a piece of it may be the modulus, which the public key and the
 * certificate hold too.
 */
function bodiesIn(text: string, field: Step[]): Part[] {
  const joined = text.replace(/\\[rn]/g, "\n").replace(/^[ \t]*[\w-]+: .*$|\s/gm, "");
  return joined
    .split(/[^A-Za-z\d+/]+/)
    .filter((run) => run.length >= 64)
    .map((run) => ({ field, kind: "key", text: run }));
}

function keysIn(text: string, field: Step[]): Part[] {
  return [...text.matchAll(pemBlock)].flatMap(([block, label = "", body = ""]) =>
    publicLabel.test(label) || isPublic(block.replace(/\\[rn]/g, "\n")) ? [] : bodiesIn(body, field),
  );
}

/** Remarks beside a certificate are harmless, but a private key there is a secret, with or without its BEGIN line. */
function pastedInPublic(text: string, field: Step[]): Part[] {
  if (isPublic(text)) return [];
  const outsidePem = text.replace(pemBlock, "\n.\n");
  const rest = parseSshKeys(text).reduce((left, { blob }) => left.replace(blob.toString("base64"), "."), outsidePem);
  return rest === text ? partsOfText(text, field) : [...keysIn(text, field), ...bodiesIn(rest, field)];
}

/**
 * orange-cloudfoundry/credhub saves an unsalted `signature` of the value, in which every number is read as a float. A
 * value may have two signatures, because Go before 1.22 wrote two escapes differently.
 */
function signatures(value: Json): string[] {
  const json = goJson(mapExactNumbers(value, ({ text }) => Number(text)));
  const older: Record<string, string> = { "\\b": "\\u0008", "\\f": "\\u000c" };
  const spellings = new Set([json, json.replace(/\\./g, (sequence) => older[sequence] ?? sequence)]);
  return [...spellings].map((text) => createHash("sha512").update(text).digest("hex"));
}
