// The host's objects have the twins, and the provider's do not. This file finds them, and converts between the two.
import type { Path } from "../framework/values.js";
import { type Shape, type Twin, twinName, versionName } from "./manifest.js";
import { at, copy, isUnknown, pathText, put, unknown, type Value } from "./values.js";

interface Located {
  object: Map<string, Value>;
  shape: Shape;
  path: Path;
  /** The elements of a set have no order, so their paths mean nothing in another value. */
  isInSet: boolean;
}

/** Lists a resource's own object, and those of its nested blocks and attributes. */
export function objectsIn(shape: Shape, object: Value, path: Path = [], isInSet = false): Located[] {
  if (!(object instanceof Map)) return [];
  const inner = Object.entries(shape.nested ?? {}).flatMap(([name, nested]) => {
    const value = object.get(name) ?? null;
    const within = (item: Value, ...steps: Path) =>
      objectsIn(nested, item, [...path, name, ...steps], isInSet || nested.nesting === "set");
    if (nested.nesting === "single") return within(value);
    if (value instanceof Map) return [...value].flatMap(([key, item]) => within(item, { key }));
    return Array.isArray(value) ? value.flatMap((item, index) => within(item, index)) : [];
  });
  return [{ object, shape, path, isInSet }, ...inner];
}

/** The name leaves out indexes and keys, so it is the same in every element of a list: `block.name`. */
export const schemaName = (path: Path) => path.filter((step) => typeof step === "string").join(".");

/** Does the same for a path that is written as text. */
export const schemaNameOfAddress = (address: string) => address.replace(/\[(\d+|"(?:[^"\\]|\\.)*")\]/g, "");

/** An argument that has a twin. In a list of blocks, each block has one of its own. */
export interface Argument extends Twin {
  path: Path;
  twinPath: Path;
  versionPath: Path;
  /** The path as text, which identifies the argument in private state and in messages. */
  address: string;
}

/** Lists the arguments that occur in any of the values, each once. */
export function argumentsIn(shape: Shape, ...values: Value[]): Argument[] {
  const found = values
    .flatMap((value) => objectsIn(shape, value))
    .flatMap(({ shape: { twins = {} }, path }) =>
      Object.entries(twins).map(([name, twin]) => ({
        ...twin,
        path: [...path, name],
        twinPath: [...path, twinName(name)],
        versionPath: [...path, versionName(name)],
        address: pathText([...path, name]),
      })),
    );
  return [...new Map(found.map((argument) => [argument.address, argument])).values()];
}

export function withoutTwins(shape: Shape, value: Value): Value {
  const result = copy(value);
  for (const { object, shape: inner } of objectsIn(shape, result)) {
    for (const name of Object.keys(inner.twins ?? {})) {
      object.delete(twinName(name));
      object.delete(versionName(name));
    }
  }
  return result;
}

/** The twins are null, as hosts demand, and their versions are those in `versioned`. */
export function withTwins(shape: Shape, value: Value, versioned: Value = null): Value {
  const result = copy(value);
  for (const { twinPath, versionPath } of argumentsIn(shape, result)) {
    put(result, twinPath, null);
    put(result, versionPath, at(versioned, versionPath));
  }
  return result;
}

/** Gives the argument as the provider sees it. A map has the keys of both forms; anything else has only one form. */
export function combine({ kind }: Twin, twin: Value, plain: Value): Value {
  if (twin === null || plain === null) return twin ?? plain;
  if (kind !== "map") return isUnknown(plain) ? twin : plain;
  return twin instanceof Map && plain instanceof Map ? new Map([...twin, ...plain]) : unknown;
}

/** Gives the configuration as the provider sees it. */
export function providerConfig(shape: Shape, config: Value): Value {
  const result = withoutTwins(shape, config);
  for (const argument of argumentsIn(shape, config))
    put(result, argument.path, combine(argument, at(config, argument.twinPath), at(config, argument.path)));
  return result;
}

/** Takes from the provider's value only what the host has too: the plain keys of a map, and nothing else. */
export function plainPart({ kind }: Twin, ofProvider: Value, ofHost: Value): Value {
  if (kind !== "map" || !(ofProvider instanceof Map && ofHost instanceof Map)) return ofHost;
  return new Map([...ofProvider].filter(([key]) => ofHost.has(key)));
}

/** Takes `other` out of `value`. A map loses the keys of `other`, and anything else is gone whole if `other` is set. */
export function without({ kind }: Twin, value: Value, other: Value): Value {
  if (kind !== "map") return other === null ? value : null;
  if (!(value instanceof Map && other instanceof Map)) return value;
  return new Map([...value].filter(([key]) => !other.has(key)));
}

/**
 * Removes the secret part of the named arguments from a provider's `state`, and returns those parts. Every element of a
 * list is treated so, because a provider may return the elements in another order than `ofHost` has them.
 */
export function conceal(shape: Shape, state: Value, ofHost: Value, names: string[]): Map<string, Value> {
  const removed = new Map<string, Value>();
  for (const argument of argumentsIn(shape, state)) {
    const [given, known] = [at(state, argument.path), at(ofHost, argument.path)];
    if (!names.includes(schemaName(argument.path)) || isUnknown(known)) continue;
    removed.set(argument.address, without(argument, given, known));
    put(state, argument.path, plainPart(argument, given, known));
  }
  return removed;
}
