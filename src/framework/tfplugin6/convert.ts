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

/** Decodes a value to which the call's reply is an answer, such as the configuration of a plan. */
export function receive(definition: Shaped, encoded: WireValue) {
  const typed = decode(definition, encoded);
  const values = typed && mapValues(typed, untypedIfAbsent);
  return {
    values,
    /** Hosts compare an answer with what they have given, types included, so a null or unknown gets its type back. */
    answer(result: ObjectValue | null) {
      const retyped = (value: Value, name: string) =>
        definition.schema[name]?.mode !== "computed" && value === values?.[name] ? (typed?.[name] ?? null) : value;
      return toWire(definition, result && mapValues(result, retyped));
    },
  };
}

export const fromWire = (definition: Shaped, encoded: WireValue) => receive(definition, encoded).values;

/** A host leaves out a configuration that sets nothing. */
export const orUnset = ({ schema }: Shaped, values: ObjectValue | null) => values ?? mapValues(schema, () => null);

export const configFromWire = (definition: Shaped, encoded: WireValue) =>
  orUnset(definition, fromWire(definition, encoded));

export function toWire({ schema }: Shaped, value: ObjectValue | null): wire.DynamicValue.$Properties {
  return { msgpack: encodeMsgpack(objectType(schema), value) };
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
