import * as v from "valibot";
import { HttpError } from "../http/errors.js";
import type { Reply } from "../http/exchange.js";
import { type Json, JsonError, parseLargeJson } from "../secrets/json.js";
import { StoreError } from "./errors.js";

/** Replies come from parseLargeJson, so any value that is present is JSON and needs no further check. */
export const anyJson = v.custom<Json>((value) => value !== undefined);

/** The limit is meant for a reply about one secret. Listings and histories may be as large as the transport allows. */
export const maxSecretReplyBytes = 8 * 2 ** 20;

export class ReplyTooLarge extends StoreError {}

const envelopeDepth = 3;

export function parseReply<S extends v.GenericSchema>(schema: S, reply: Reply, server: string): v.InferOutput<S> {
  const wrong = (fault: string) =>
    new StoreError(
      "bad_reply",
      `The reply from ${server} (HTTP ${reply.status}) ${fault}. ` +
        "Check that the address is right, and that no proxy or login page answers in its place.",
    );
  let json: Json;
  try {
    json = parseLargeJson(reply.body.toString(), envelopeDepth);
  } catch (error) {
    throw error instanceof JsonError ? wrong(error.message) : error;
  }
  // Valibot's own messages are not passed on, because they quote the input.
  const result = v.safeParse(schema, json);
  if (!result.success) throw wrong("does not have the expected form");
  return result.output;
}

/**
 * A server's error can echo the request, in any encoding, so its text is never passed on.
 * It only selects among phrases that we hold ourselves.
 */
export function knownPhrases(reply: Reply, phrases: readonly string[]): string {
  const text = reply.body.subarray(0, 65_536).toString();
  const found = phrases.filter((phrase) => text.includes(phrase));
  return `HTTP ${reply.status}${found.length > 0 ? `: ${found.join("; ")}` : "; the server's log has the reason"}`;
}

interface SettingNames {
  product: string;
  address: string;
  authorities: string;
  timeout: string;
}

function whyUntrusted(reason: string, names: SettingNames): string {
  if (reason === "ERR_TLS_CERT_ALTNAME_INVALID")
    return `is for another host name. Set ${names.address} to a name that the certificate lists.`;
  if (reason === "CERT_HAS_EXPIRED") return "has expired. Renew it, or check this machine's clock.";
  return `is not trusted (${reason}). Give the CA that signed it in ${names.authorities}.`;
}

/** The message for a failed connection names the settings that can mend it. Any other error is returned as it is. */
export function connectionError(error: unknown, names: SettingNames): unknown {
  if (!(error instanceof HttpError)) return error;
  const { fault, origin, reason } = error;
  const server = `${names.product} at ${origin}`;
  switch (fault) {
    case "unreachable":
      return new StoreError(
        "unreachable",
        `Cannot connect to ${server} (${reason}). Check that the server is running and that ${names.address} is right.`,
      );
    case "interrupted":
      return new StoreError(
        "unreachable",
        `The connection to ${server} kept breaking (${reason}). Check the server and the network, then run again.`,
      );
    case "timeout":
      return new StoreError(
        "unreachable",
        `${server} did not answer in time. Check the server and the network, or raise ${names.timeout}.`,
      );
    case "unconfirmed":
      return new StoreError(
        "unreachable",
        `${server} did not confirm a write in time (${reason}). ` +
          "It may still carry the write out, so it was not sent again. " +
          `Check what the store holds before you run again. If the server is only busy, raise ${names.timeout}.`,
      );
    case "untrusted":
      return new StoreError("untrusted", `The TLS certificate of ${server} ${whyUntrusted(reason, names)}`);
    case "handshake":
      return new StoreError(
        "untrusted",
        `TLS with ${server} failed (${reason}). ` +
          "Check that the port speaks https, and whether it needs or refuses a client certificate.",
      );
    case "proxy":
      return new StoreError("unreachable", `Cannot reach ${server} through the proxy: ${reason}`);
    case "redirect":
      return new StoreError(
        "bad_reply",
        `${server} redirected the request ${reason}, which is not followed because it carries credentials. ` +
          `Set ${names.address} to the final address.`,
      );
    case "too_large":
      return new ReplyTooLarge(
        "bad_reply",
        `The reply from ${server} is larger than the limit of ${reason}. ` +
          "Ask for fewer versions or a narrower path, or store less in the secret.",
      );
    case "bad_request":
      return new StoreError(
        "settings",
        `A setting for ${server} holds a character that HTTP cannot carry (${reason}). ` +
          "Check the token and the namespace.",
      );
  }
}
