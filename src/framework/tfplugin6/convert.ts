import { malformed } from "../codec.js";
import type { Diagnostic } from "../diagnostics.js";
import { decodeJson } from "../json-codec.js";
import { decodeMsgpack, encodeMsgpack } from "../msgpack.js";
import { objectType, type Schema } from "../schema.js";
import { Dynamic, isObject, mapValues, type ObjectValue, type Path, unknown, type Value } from "../values.js";
import { tfplugin6 as wire } from "./generated/responses.js";

type WireValue = wire.DynamicValue.$Properties | null | undefined;

/** Both a definition and a resource's identity have this shape. */
interface Shaped {
  schema: Schema;
}

function decode({ schema }: Shaped, encoded: WireValue): ObjectValue | null {
  const type = objectType(schema);
  const { msgpack, json } = encoded ?? {};
  let value: Value = null;
  if (msgpack?.length) value = decodeMsgpack(type, msgpack);
  else if (json?.length) value = decodeJson(type, json);
  if (value === unknown) return mapValues(schema, () => unknown);
  return isObject(value) ? value : null;
}

/**
 * A dynamic attribute can hold a null or an unknown that has a type, such as `tostring(null)`. That type is dropped
 * here, so handlers see a plain null or unknown.
 */
const untypedIfAbsent = (value: Value): Value =>
  value instanceof Dynamic && (value.value === null || value.value === unknown) ? value.value : value;

export function fromWire(definition: Shaped, encoded: WireValue): ObjectValue | null {
  const values = decode(definition, encoded);
  return values && mapValues(values, untypedIfAbsent);
}

export function configFromWire(definition: Shaped, encoded: WireValue): ObjectValue {
  return fromWire(definition, encoded) ?? mapValues(definition.schema, () => null);
}

export function toWire({ schema }: Shaped, value: ObjectValue | null): wire.DynamicValue.$Properties {
  return { msgpack: encodeMsgpack(objectType(schema), value) };
}

/** Hosts compare an answer with what they have `given`, types included, so a null or unknown gets its type back. */
export function answerToWire(definition: Shaped, value: ObjectValue | null, given: WireValue) {
  const echoed = Object.entries(definition.schema).filter(
    ([, { mode, spec }]) => spec.type === "dynamic" && mode !== "computed",
  );
  if (!value || echoed.length === 0) return toWire(definition, value);
  const typed = decode(definition, given) ?? {};
  const unchanged = echoed.filter(([name]) => untypedIfAbsent(typed[name] ?? null) === value[name]);
  return toWire(definition, {
    ...value,
    ...Object.fromEntries(unchanged.map(([name]) => [name, typed[name] ?? null])),
  });
}

export function identityToWire(definition: Shaped, identity: ObjectValue | null) {
  return identity && { identityData: toWire(definition, identity) };
}

export function notesFromWire(bytes: Uint8Array): unknown {
  try {
    return bytes.length > 0 ? JSON.parse(new TextDecoder().decode(bytes)) : undefined;
  } catch {
    throw malformed("JSON in the resource's private state", []);
  }
}

export function notesToWire(notes: unknown): Uint8Array {
  return Buffer.from(JSON.stringify(notes) ?? "");
}

export function wirePath(path: Path): wire.AttributePath.$Properties {
  return {
    steps: path.map((step) => {
      if (typeof step === "string") return { attributeName: step };
      return typeof step === "number" ? { elementKeyInt: step } : { elementKeyString: step.key };
    }),
  };
}

export function wireDiagnostic({ severity, summary, detail, path }: Diagnostic): wire.Diagnostic.$Properties {
  const { ERROR, WARNING } = wire.Diagnostic.Severity;
  return {
    severity: severity === "error" ? ERROR : WARNING,
    summary,
    detail,
    attribute: path?.length ? wirePath(path) : null,
  };
}
