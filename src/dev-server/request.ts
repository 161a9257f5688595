import type { IncomingMessage } from "node:http";
import * as v from "valibot";
import { isJsonObject, type Json, parseJson } from "../secrets/json.js";
import type { OpenCall } from "./call.js";
import { errors } from "./errors.js";

const maxBodyBytes = 1024 * 1024;

export async function readBody(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  // The excess is read and dropped, since a client that is cut off while sending never sees the 413.
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= maxBodyBytes) chunks.push(chunk);
  }
  if (size > maxBodyBytes) throw errors.tooLarge();
  return Buffer.concat(chunks);
}

export function mediaType({ request }: OpenCall): string | undefined {
  return request.headers["content-type"]?.split(";")[0]?.trim().toLowerCase();
}

export function jsonBody(call: OpenCall): Json {
  if (mediaType(call) !== "application/json") throw errors.contentType();
  try {
    return parseJson(new TextDecoder("utf-8", { fatal: true }).decode(call.body), 1);
  } catch {
    throw errors.malformed();
  }
}

export function requiredQuery({ query }: OpenCall, name: string): string {
  const value = query.get(name);
  if (!value) throw errors.missingQuery(name);
  return value;
}

export function flagQuery({ query }: OpenCall, name: string): boolean {
  return query.get(name)?.toLowerCase() === "true";
}

export function integerQuery({ query }: OpenCall, name: string): number | undefined {
  const value = query.get(name);
  if (!value) return undefined;
  // CredHub has no handler for a number that does not parse.
  if (!/^-?\d+$/.test(value)) throw errors.internal();
  return Number(value);
}

/** CredHub reads null as absent, everywhere. */
export function optional<Schema extends v.GenericSchema>(schema: Schema) {
  return v.optional(
    v.pipe(
      v.nullable(schema),
      v.transform((value) => value ?? undefined),
    ),
  );
}

export const text = optional(v.string());
export const flag = optional(v.boolean());
export const integer = optional(v.pipe(v.number(), v.integer(), v.minValue(-(2 ** 31)), v.maxValue(2 ** 31 - 1)));
export const textList = optional(v.array(v.string()));
export const anyJson = optional(v.custom<Json>(() => true));

/**
 * Every member is optional here, because each required one has its own error text, which the caller gives. An unknown
 * key is a 422, except on the one route that answers 400.
 */
export function readObject<Members extends v.ObjectEntries>(
  members: Members,
  input: Json | undefined,
  unknownKeyStatus = 422,
) {
  if (!isJsonObject(input)) throw errors.malformed();
  const unknownKey = Object.keys(input).find((key) => !Object.hasOwn(members, key));
  if (unknownKey !== undefined) throw errors.unknownKey(unknownKey, unknownKeyStatus);

  const result = v.safeParse(v.object(members), input);
  if (!result.success) throw errors.malformed();
  return result.output;
}
