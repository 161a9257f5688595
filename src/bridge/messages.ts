import protobuf from "protobufjs/minimal.js";
import { DiagnosticError } from "../framework/diagnostics.js";
import { bridge as wire } from "../framework/tfplugin6/generated/bridge.js";
import type { Path } from "../framework/values.js";
import { decodeValue, encodeValue, type Value } from "./values.js";

export { wire };

export type Diagnostic = wire.Diagnostic.$Properties;
export type WireValue = wire.DynamicValue.$Properties | null | undefined;

/**
 * The message keeps the fields that proto/bridge.proto leaves out. They are not enumerable, so change a message in
 * place: a copy made by spreading would lose them.
 */
export function decodeMessage<Message>(type: { decode(reader: protobuf.Reader): Message }, bytes: Uint8Array): Message {
  const reader = protobuf.Reader.create(bytes);
  reader.discardUnknown = false;
  return type.decode(reader);
}

export function fromWire(value: WireValue): Value {
  if (value?.msgpack?.length) return decodeValue(value.msgpack);
  if (!value?.json?.length) return null;
  throw new DiagnosticError(
    "The provider cannot be bridged",
    "It encodes values as JSON, and the bridge reads only MessagePack. Use the provider without the bridge.",
  );
}

export const toWire = (value: Value) => ({ msgpack: encodeValue(value) });

export function pathFromWire({ steps }: wire.AttributePath.$Properties): Path {
  return (steps ?? []).map(({ attributeName, elementKeyString, elementKeyInt }) => {
    return attributeName ?? (typeof elementKeyString === "string" ? { key: elementKeyString } : Number(elementKeyInt));
  });
}

export function pathToWire(path: Path): wire.AttributePath.$Properties {
  const steps = path.map((step) => {
    if (typeof step === "string") return { attributeName: step };
    return typeof step === "number" ? { elementKeyInt: step } : { elementKeyString: step.key };
  });
  return { steps };
}

const severities = { error: 1, warning: 2 };

export function diagnostic(severity: "error" | "warning", summary: string, detail: string, path?: Path): Diagnostic {
  return { severity: severities[severity], summary, detail, attribute: path ? pathToWire(path) : null };
}

export const hasFailed = ({ diagnostics }: { diagnostics: Diagnostic[] }) =>
  diagnostics.some(({ severity }) => severity === severities.error);
