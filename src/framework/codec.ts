import { DiagnosticError } from "./diagnostics.js";
import { Dynamic, isList, isObject, mapValues, type Path, type Type, type Value } from "./values.js";

/** A format holds what still differs between MessagePack and JSON once each is parsed into plain data. */
export interface Format {
  /** Only null and unknown count as absent. Anything else gives undefined. */
  absent(raw: unknown): Value | undefined;
  text(raw: unknown): string | undefined;
  number(raw: unknown): Value | undefined;
  dynamic(raw: unknown): { type: unknown; value: unknown } | undefined;
  /** A parser may hold a key in escaped form, as the MessagePack one does with `__proto__`. */
  escapeKey(key: string): string;
  unescapeKey(held: string): string;
}

export function malformed(expected: string, path: Path): DiagnosticError {
  const detail = `Expected ${expected}. If this comes from a state file, restore the file from a backup; otherwise report it as a bug in the provider.`;
  return new DiagnosticError("Malformed value", detail, path);
}

export function notOfType(type: Type, path: Path): DiagnosticError {
  return malformed(`a value of type ${typeof type === "string" ? type : type[0]}`, path);
}

/** Attributes that an object lacks are read as null, and those that its type does not declare are dropped. */
export function readValue(format: Format, type: Type, raw: unknown, path: Path = []): Value {
  const absent = format.absent(raw);
  if (absent !== undefined) return absent;
  const value = readPresent(format, type, raw, path);
  if (value === undefined) throw notOfType(type, path);
  return value;
}

function readPresent(format: Format, type: Type, raw: unknown, path: Path): Value | undefined {
  if (type === "string") return format.text(raw);
  if (type === "bool") return typeof raw === "boolean" ? raw : undefined;
  if (type === "number") return format.number(raw);
  if (type === "dynamic") {
    // The keys inside a dynamic value are the user's data, so errors point at the attribute alone.
    try {
      const wrapped = format.dynamic(raw);
      if (!wrapped || !isType(wrapped.type)) return undefined;
      return new Dynamic(wrapped.type, readValue(format, wrapped.type, wrapped.value));
    } catch {
      return undefined;
    }
  }
  switch (type[0]) {
    case "list":
    case "set":
      return isList(raw) ? raw.map((item, index) => readValue(format, type[1], item, [...path, index])) : undefined;
    case "tuple":
      return isList(raw) && raw.length === type[1].length
        ? type[1].map((itemType, index) => readValue(format, itemType, raw[index], [...path, index]))
        : undefined;
    case "map": {
      if (!isObject(raw)) return undefined;
      const members = Object.entries(raw).map(([key, item]): [string, unknown] => [format.unescapeKey(key), item]);
      return mapValues(Object.fromEntries(members), (item, key) =>
        readValue(format, type[1], item, [...path, { key }]),
      );
    }
    case "object":
      if (!isObject(raw)) return undefined;
      return mapValues(type[1], (itemType, name) => {
        const key = format.escapeKey(name);
        const item = Object.hasOwn(raw, key) ? raw[key] : null;
        return item === null ? null : readValue(format, itemType, item, [...path, name]);
      });
  }
}

function isType(raw: unknown): raw is Type {
  if (!isList(raw)) return raw === "string" || raw === "number" || raw === "bool" || raw === "dynamic";
  const [kind, inner] = raw;
  if (kind === "object") return isObject(inner) && Object.values(inner).every(isType);
  if (kind === "tuple") return isList(inner) && inner.every(isType);
  return (kind === "list" || kind === "set" || kind === "map") && isType(inner);
}
