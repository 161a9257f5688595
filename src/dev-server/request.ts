import type { IncomingMessage } from "node:http";
import { type Json, parseJson } from "../secrets/json.js";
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
