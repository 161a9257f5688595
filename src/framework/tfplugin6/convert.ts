import { malformed } from "../codec.js";
import type { Described } from "../definitions.js";
import type { Diagnostic } from "../diagnostics.js";
import { decodeJson } from "../json-codec.js";
import { decodeMsgpack, encodeMsgpack } from "../msgpack.js";
import { objectType } from "../schema.js";
import { isObject, mapValues, type ObjectValue, type Path, unknown } from "../values.js";
import { tfplugin6 as wire } from "./generated/responses.js";

type WireValue = wire.DynamicValue.$Properties | null | undefined;

export function fromWire({ schema }: Described, encoded: WireValue): ObjectValue | null {
  const type = objectType(schema);
  const { msgpack, json } = encoded ?? {};
  const value = msgpack?.length ? decodeMsgpack(type, msgpack) : json?.length ? decodeJson(type, json) : null;
  if (value === unknown) return mapValues(schema, () => unknown);
  return isObject(value) ? value : null;
}

export function configFromWire(definition: Described, encoded: WireValue): ObjectValue {
  return fromWire(definition, encoded) ?? mapValues(definition.schema, () => null);
}

export function toWire({ schema }: Described, value: ObjectValue | null): wire.DynamicValue.$Properties {
  return { msgpack: encodeMsgpack(objectType(schema), value) };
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
