import { isSafeNumber } from "lossless-json";

/** Terraform types are held in the JSON form that the protocol uses. */
export type Type =
  | "string"
  | "number"
  | "bool"
  | "dynamic"
  | readonly ["list" | "set" | "map", Type]
  | readonly ["object", { readonly [name: string]: Type }]
  | readonly ["tuple", readonly Type[]];

/** An unknown is a value that the host will only know at apply. Null is different: it is known to be unset. */
export const unknown: unique symbol = Symbol("unknown");
export type Unknown = typeof unknown;

/** A number that a double would round is kept as text. */
export class Decimal {
  constructor(readonly text: string) {}
}

/** The value of a `dynamic` attribute brings its own type, since the schema gives none. */
export class Dynamic {
  constructor(
    readonly type: Type,
    readonly value: Value,
  ) {}
}

export type Value = null | Unknown | string | boolean | number | Decimal | Dynamic | readonly Value[] | ObjectValue;
export type ObjectValue = { readonly [name: string]: Value };

/** A step is an attribute's name, a map's key or a list's index. */
export type Step = string | { key: string } | number;
export type Path = readonly Step[];

export function numberFromText(text: string): number | Decimal {
  return isSafeNumber(text) ? Number(text) : new Decimal(text);
}

export function isList(value: unknown): value is readonly Value[] {
  return Array.isArray(value);
}

export function isObject(value: unknown): value is ObjectValue {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function isWhollyKnown(value: Value): boolean {
  if (value instanceof Dynamic) return isWhollyKnown(value.value);
  if (isList(value) || isObject(value)) return Object.values(value).every(isWhollyKnown);
  return value !== unknown;
}

/** Any key is safe here, `__proto__` included. */
export function mapValues<In, Out>(
  record: { readonly [key: string]: In },
  convert: (value: In, key: string) => Out,
): { [key: string]: Out } {
  // Every attribute of every call passes through here, and a loop is faster than Object.fromEntries.
  const mapped: { [key: string]: Out } = {};
  for (const key of Object.keys(record)) {
    // The key is the record's own, so the value is there.
    const value = convert(record[key] as In, key);
    if (key === "__proto__")
      Object.defineProperty(mapped, key, { value, enumerable: true, writable: true, configurable: true });
    else mapped[key] = value;
  }
  return mapped;
}
