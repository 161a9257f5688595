import { Decoder, Encoder, ExtData, type ExtensionCodecType } from "@msgpack/msgpack";
import { isNumber } from "lossless-json";
import { type Format, malformed, notOfType, readValue } from "./codec.js";
import {
  Decimal,
  Dynamic,
  isList,
  isObject,
  mapValues,
  numberFromText,
  type Path,
  type Type,
  unknown,
  type Value,
} from "./values.js";

const unknownExtension = new ExtData(0, new Uint8Array(1));

// Hosts use several extension types for unknowns, plain and refined, and none for anything else.
const extensionCodec: ExtensionCodecType<undefined> = {
  tryToEncode: (value) => (value === unknownExtension ? unknownExtension : null),
  decode: () => unknown,
};

const utf8 = (bytes: Uint8Array, start = 0, length = bytes.length) =>
  Buffer.from(bytes.buffer, bytes.byteOffset + start, length).toString();

// The library refuses the key `__proto__`, which a secret may hold. Attribute names pass unchanged, which is faster.
const escapeKey = (key: string) => (key.startsWith("__") ? `${key}.` : key);
const unescapeKey = (held: string) => (held.startsWith("__") ? held.slice(0, -1) : held);

const decoder = new Decoder({
  extensionCodec,
  useBigInt64: true,
  // Strings stay bytes here, because the library's text decoder drops a leading byte-order mark from long ones.
  rawStrings: true,
  keyDecoder: { canBeCached: () => true, decode: (bytes, start, length) => escapeKey(utf8(bytes, start, length)) },
});
const encoder = new Encoder({ extensionCodec, maxDepth: 512 });

const format: Format = {
  absent: (raw) => (raw === null || raw === unknown ? raw : undefined),
  text: (raw) => (raw instanceof Uint8Array ? utf8(raw) : undefined),
  number(raw) {
    if (typeof raw === "number") {
      // A large float stands for its exact value, which JavaScript would print rounded.
      return Number.isInteger(raw) && !Number.isSafeInteger(raw) ? numberFromText(BigInt(raw).toString()) : raw;
    }
    const text = typeof raw === "bigint" ? String(raw) : this.text(raw);
    return text !== undefined && isNumber(text) ? numberFromText(text) : undefined;
  },
  dynamic: (raw) =>
    Array.isArray(raw) && raw[0] instanceof Uint8Array ? { type: JSON.parse(utf8(raw[0])), value: raw[1] } : undefined,
  escapeKey,
  unescapeKey,
};

export function decodeMsgpack(type: Type, bytes: Uint8Array): Value {
  let raw: unknown;
  try {
    raw = decoder.decode(bytes);
  } catch {
    throw malformed("MessagePack", []);
  }
  return readValue(format, type, raw);
}

export function encodeMsgpack(type: Type, value: Value): Uint8Array {
  return encoder.encode(toWire(type, value, []));
}

function toWire(type: Type, value: Value, path: Path): unknown {
  if (value === null) return null;
  if (value === unknown) return unknownExtension;
  if (type === "string" && typeof value === "string") return value;
  if (type === "bool" && typeof value === "boolean") return value;
  if (type === "number" && value instanceof Decimal) return value.text;
  // As a float, 0.1 would reach the host as 0.1000000000000000055…, so only integers and infinities stay binary.
  if (type === "number" && typeof value === "number") {
    return Number.isSafeInteger(value) || !Number.isFinite(value) ? value : String(value);
  }
  if (type === "dynamic" && value instanceof Dynamic) {
    return [Buffer.from(JSON.stringify(value.type)), toWire(value.type, value.value, path)];
  }
  if (typeof type !== "string" && isList(value)) {
    if (type[0] === "list" || type[0] === "set") return value.map((item) => toWire(type[1], item, path));
    if (type[0] === "tuple") return type[1].map((itemType, index) => toWire(itemType, value[index] ?? null, path));
  }
  if (typeof type !== "string" && isObject(value)) {
    if (type[0] === "map") return mapValues(value, (item) => toWire(type[1], item, path));
    if (type[0] === "object") {
      return mapValues(type[1], (itemType, name) => toWire(itemType, value[name] ?? null, path.length ? path : [name]));
    }
  }
  throw notOfType(type, path);
}
