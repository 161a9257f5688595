import { parse } from "lossless-json";
import { type Format, malformed, readValue } from "./codec.js";
import { Decimal, isObject, numberFromText, type Type, type Value } from "./values.js";

const format: Format = {
  absent: (raw) => (raw === null ? null : undefined),
  text: (raw) => (typeof raw === "string" ? raw : undefined),
  number: (raw) => (typeof raw === "number" || raw instanceof Decimal ? raw : undefined),
  dynamic: (raw) => (isObject(raw) ? { type: raw.type, value: raw.value } : undefined),
  escapeKey: (key) => key,
  unescapeKey: (held) => held,
};

/** Hosts hand over stored state as JSON, and not as MessagePack. */
export function decodeJson(type: Type, bytes: Uint8Array): Value {
  let raw: unknown;
  try {
    raw = parse(new TextDecoder().decode(bytes), null, { parseNumber: numberFromText });
  } catch {
    throw malformed("JSON", []);
  }
  return readValue(format, type, raw);
}
