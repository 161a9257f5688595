import { compareNumber, parse } from "lossless-json";

/** A JSON number that a double would round is kept as the text in which it was written. */
export class ExactNumber {
  constructor(readonly text: string) {}
}

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export const maxJsonDepth = 100;

/** The message of this error never quotes the JSON text, which may be a secret. */
export class JsonError extends Error {}

const tooDeep = () => new JsonError(`is nested more than ${maxJsonDepth} levels deep`);

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

export function parseNumber(text: string): number | ExactNumber {
  const double = Number(text);
  return Number.isFinite(double) && compareNumber(text, String(double)) === 0 ? double : new ExactNumber(text);
}

/** No number is rounded. `envelopeDepth` allows for the nesting that a server's reply adds around a secret. */
export function parseJson(text: string, envelopeDepth = 0): Json {
  let value: Json;
  try {
    // The library types its result as unknown; with this number parser it can only build a Json.
    value = parse(text, null, { parseNumber }) as Json;
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep();
    const message = error instanceof Error ? error.message : "";
    const position = /at position (\d+)$/.exec(message)?.[1];
    const fault = message.startsWith("Duplicate key") ? "repeats a key" : "is not valid JSON";
    throw new JsonError(position ? `${fault} (at character ${Number(position) + 1})` : fault);
  }
  if (exceedsDepth(value, maxJsonDepth + envelopeDepth)) throw tooDeep();
  return value;
}

// Fifteen digits always survive a double, so only a longer number or a large exponent may be rounded. A match inside a
// string only costs time.
const mayBeRounded = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/**
 * Text that a program wrote can be large, and the exact parser takes some 30 bytes for each character of a string. That
 * parser is therefore used only if a number may need it.
 */
export function parseLargeJson(text: string, envelopeDepth: number): Json {
  if (mayBeRounded.test(text)) return parseJson(text, envelopeDepth);
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch {
    throw new JsonError("is not valid JSON");
  }
  if (exceedsDepth(value, maxJsonDepth + envelopeDepth)) throw tooDeep();
  return value;
}

export function exceedsDepth(value: Json, allowed: number): boolean {
  if (!Array.isArray(value) && !isJsonObject(value)) return false;
  return allowed === 0 || Object.values(value).some((member) => exceedsDepth(member, allowed - 1));
}

export function mapExactNumbers(value: Json, change: (number: ExactNumber) => Json): Json {
  if (value instanceof ExactNumber) return change(value);
  if (Array.isArray(value)) return value.map((item) => mapExactNumbers(item, change));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapExactNumbers(member, change)]));
}

export interface JsonStyle {
  string?(text: string): string;
  /** A style can respell any number here, but `exactNumber` takes over for those that a double would round. */
  number?(text: string): string;
  exactNumber?(text: string): string;
  indent?: string;
}

/** Keys are sorted by their UTF-8 bytes, so that equal documents give equal text. */
export function stringifyJson(value: Json, style: JsonStyle = {}, margin = "\n"): string {
  const { string = JSON.stringify, number = String, exactNumber = number } = style;
  if (typeof value === "string") return string(value);
  if (typeof value === "number") return number(String(value));
  if (value instanceof ExactNumber) return exactNumber(value.text);
  if (value === null || typeof value !== "object") return String(value);

  const inner = margin + (style.indent ?? "");
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const members = Array.isArray(value)
    ? value.map((item) => stringifyJson(item, style, inner))
    : Object.entries(value)
        .sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
        .map(([key, item]) => `${string(key)}:${style.indent ? " " : ""}${stringifyJson(item, style, inner)}`);
  return style.indent && members.length > 0
    ? `${open}${inner}${members.join(`,${inner}`)}${margin}${close}`
    : `${open}${members.join(",")}${close}`;
}

/** Lists every string in a document, with the keys and indexes that lead to it. */
export function textsIn(value: Json, path: string[] = []): { path: string[]; text: string }[] {
  if (typeof value === "string") return [{ path, text: value }];
  const members = Array.isArray(value) || isJsonObject(value) ? Object.entries(value) : [];
  return members.flatMap(([key, member]) => textsIn(member, [...path, key]));
}
