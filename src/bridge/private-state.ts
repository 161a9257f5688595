// Hosts keep some private bytes for each resource. The bridge adds its notes to the provider's as one more JSON key, in
// a form that both of HashiCorp's SDKs accept and ignore, so the provider can still read them without the bridge.
import { isLosslessNumber, parse, stringify } from "lossless-json";
import type { Secrets } from "./secrets.js";
import { type Form, isBase64 } from "./stand-in.js";

/** The notes hold names and forms, and never a value or anything that a guess can be checked against. */
export interface Notes {
  /** The form of each value that is not in state, by the argument's address. */
  forms?: Record<string, Form>;
  /** The attributes that are withheld as echoes, by their name in the schema. */
  echoes?: string[];
  /** These arguments are withheld since an import, until a plan shows whether the resource uses their twins. */
  imported?: string[];
  /** What a plan found out, for its apply. */
  plan?: {
    /** The addresses of the arguments in which the provider saw no change. */
    unchanged: string[];
    /** The addresses of the arguments whose block has taken another's place in a list. */
    shifted: string[];
    /** The provider saw no change at all, so only state has to change. */
    isLocal: boolean;
    hasStandIns: boolean;
  };
}

const key = "credhub_bridge";

type JsonObject = Record<string, unknown>;

const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isLosslessNumber(value);

function parseObject(bytes: Uint8Array): JsonObject | undefined {
  try {
    const parsed = parse(Buffer.from(bytes).toString() || "null") ?? {};
    return isJsonObject(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

const encodeObject = (object: JsonObject) => Buffer.from(Object.keys(object).length ? (stringify(object) ?? "") : "");

/** `own` is what the provider gave. */
export function splitPrivate(bytes: Uint8Array): { notes: Notes; own: Uint8Array } {
  const { [key]: ours, ...others } = (Buffer.from(bytes).includes(key) && parseObject(bytes)) || {};
  if (typeof ours !== "string") return { notes: {}, own: bytes };
  const { opaque, ...notes }: Notes & { opaque?: string } = JSON.parse(Buffer.from(ours, "base64").toString());
  return { notes, own: opaque ? Buffer.from(opaque, "base64") : encodeObject(others) };
}

/** Without notes, the result is the provider's own bytes. */
export function joinPrivate(notes: Notes, own: Uint8Array): Uint8Array {
  const filled = Object.entries(notes).filter(([, note]) => Object.keys(note ?? {}).length > 0);
  if (filled.length === 0) return own;
  const object = parseObject(own);
  const opaque = object ? undefined : Buffer.from(own).toString("base64");
  const ours = Buffer.from(JSON.stringify({ ...Object.fromEntries(filled), opaque })).toString("base64");
  return encodeObject({ ...object, [key]: ours });
}

/**
 * Drops what echoes a secret from a provider's private bytes. SDK 2 keeps the raw value of an argument with a
 * `StateFunc` there, and does without it at apply, since the planned state that the bridge sends has the raw value.
 */
export function withoutSecrets(own: Uint8Array, secrets: Secrets): Uint8Array {
  if (secrets.isEmpty) return own;
  let hasDropped = false;
  const echoes = (value: unknown): boolean => {
    if (typeof value !== "string")
      return (
        typeof value === "object" && value !== null && !isLosslessNumber(value) && Object.values(value).some(echoes)
      );
    return (
      secrets.isEchoedBy(value) || (isBase64(value) && secrets.isEchoedBy(Buffer.from(value, "base64").toString()))
    );
  };
  function prune(object: JsonObject): void {
    for (const [name, member] of Object.entries(object)) {
      if (isJsonObject(member)) prune(member);
      else if (echoes(member)) hasDropped = Reflect.deleteProperty(object, name);
    }
  }
  const object = parseObject(own);
  if (!object) return echoes(Buffer.from(own).toString()) ? new Uint8Array() : own;
  prune(object);
  return hasDropped ? encodeObject(object) : own;
}
