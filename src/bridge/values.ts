// The bridge edits values of another provider's types, and whatever it does not edit must arrive as it was sent. A
// MessagePack library would round numbers and drop what is known about an unknown, so only containers and strings are
// taken apart here.
import { isUtf8 } from "node:buffer";
import { decode, encode } from "@msgpack/msgpack";
import type { Path } from "../framework/values.js";

/** A number, an unknown, or the type of a dynamic value stays in its encoded form. */
export class Encoded {
  constructor(
    readonly kind: "number" | "unknown" | "bytes",
    readonly bytes: Uint8Array,
  ) {}
}

/** An object and a map are both a Map, and a list, a set and a tuple are all an array. */
export type Value = null | boolean | string | Encoded | Value[] | Map<string, Value>;

export const unknown = new Encoded("unknown", Uint8Array.of(0xd4, 0, 0));
export const number = (value: number) => new Encoded("number", encode(value));

export function decodeValue(encoded: Uint8Array): Value {
  const bytes = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.byteLength);
  let offset = 0;

  function skip(count: number): number {
    offset += count;
    if (offset > bytes.length) throw new RangeError("The MessagePack value is cut short.");
    return offset - count;
  }
  const size = (width: number) => bytes.readUIntBE(skip(width), width);
  const list = (length: number) => Array.from({ length }, next);
  const map = (length: number) => new Map(Array.from({ length }, () => [String(next()), next()]));

  function next(): Value {
    const start = offset;
    const tag = size(1);
    const kept = (kind: Encoded["kind"], length: number) =>
      new Encoded(kind, bytes.subarray(start, skip(length) + length));
    const text = (length: number) => {
      const content = bytes.subarray(skip(length), offset);
      return isUtf8(content) ? content.toString() : kept("bytes", 0);
    };
    if (tag < 0x80 || tag >= 0xe0) return kept("number", 0);
    if (tag < 0x90) return map(tag - 0x80);
    if (tag < 0xa0) return list(tag - 0x90);
    if (tag < 0xc0) return text(tag - 0xa0);
    if (tag < 0xc4) return tag === 0xc0 ? null : tag === 0xc3;
    if (tag < 0xc7) return kept("bytes", size(1 << (tag - 0xc4)));
    if (tag < 0xca) return kept("unknown", size(1 << (tag - 0xc7)) + 1);
    if (tag < 0xd4) return kept("number", 1 << (tag % 4));
    if (tag < 0xd9) return kept("unknown", (1 << (tag - 0xd4)) + 1);
    if (tag < 0xdc) return text(size(1 << (tag - 0xd9)));
    return (tag < 0xde ? list : map)(size(2 << (tag % 2)));
  }
  return next();
}

export function encodeValue(root: Value): Uint8Array {
  const pieces: Uint8Array[] = [];
  function header(tag: number, length: number): void {
    const bytes = Buffer.allocUnsafe(5);
    bytes.writeUInt32BE(length, bytes.writeUInt8(tag));
    pieces.push(bytes);
  }
  function write(value: Value): void {
    if (value instanceof Encoded) pieces.push(value.bytes);
    else if (value instanceof Map) {
      header(0xdf, value.size);
      for (const entry of value) entry.forEach(write);
    } else if (Array.isArray(value)) {
      header(0xdd, value.length);
      value.forEach(write);
    } else if (typeof value === "string") {
      const bytes = Buffer.from(value);
      header(0xdb, bytes.length);
      pieces.push(bytes);
    } else pieces.push(Buffer.of(value === null ? 0xc0 : value ? 0xc3 : 0xc2));
  }
  write(root);
  return Buffer.concat(pieces);
}

const membersOf = (value: Value) => (value instanceof Map ? [...value.values()] : Array.isArray(value) ? value : []);

export const isUnknown = (value: Value) => value instanceof Encoded && value.kind === "unknown";
export const isWhollyKnown = (value: Value): boolean => !isUnknown(value) && membersOf(value).every(isWhollyKnown);

/** Providers store an unset argument as null, as "" or as an empty collection. */
export const isEmpty = (value: Value): boolean =>
  value === null || value === "" || ((value instanceof Map || Array.isArray(value)) && membersOf(value).length === 0);

/** One number has several encodings, a decimal string among them, so numbers are compared as text. */
function textOf(value: Value): string | undefined {
  if (value instanceof Encoded && value.kind === "number") return String(decode(value.bytes, { useBigInt64: true }));
  return typeof value === "string" ? value : undefined;
}

/** Lists every string and number in a value, at any depth. */
export function textsIn(value: Value): string[] {
  const text = textOf(value);
  return text === undefined ? membersOf(value).flatMap(textsIn) : [text];
}

/** An unknown equals nothing, since it may turn out to be anything. */
export function equal(a: Value, b: Value): boolean {
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && equal(item, b.get(key) ?? null));
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => equal(item, b[index] ?? null));
  if (a instanceof Encoded && a.kind === "bytes") return b instanceof Encoded && Buffer.compare(a.bytes, b.bytes) === 0;
  return !isUnknown(a) && (textOf(a) ?? a) === (textOf(b) ?? b);
}

export function copy(value: Value): Value {
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, copy(item)]));
  return Array.isArray(value) ? value.map(copy) : value;
}

/** A path that leads nowhere gives null. */
export function at(root: Value, path: Path): Value {
  return path.reduce<Value>((value, step) => {
    if (typeof step === "number") return (Array.isArray(value) ? value[step] : null) ?? null;
    return (value instanceof Map ? value.get(typeof step === "string" ? step : step.key) : null) ?? null;
  }, root);
}

/** Sets the attribute at the end of `path`, if the object that has it is there. */
export function put(root: Value, path: Path, value: Value): void {
  const [object, name] = [at(root, path.slice(0, -1)), path.at(-1)];
  if (object instanceof Map && typeof name === "string") object.set(name, value);
}

/** The result is written as in HCL: `block[0].name`. */
export function pathText(path: Path): string {
  return path
    .map((step) =>
      typeof step === "string" ? `.${step}` : `[${JSON.stringify(typeof step === "number" ? step : step.key)}]`,
    )
    .join("")
    .slice(1);
}

export function withUnknownsAsNull(value: Value): Value {
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, withUnknownsAsNull(item)]));
  if (Array.isArray(value)) return value.map(withUnknownsAsNull);
  return isUnknown(value) ? null : value;
}
