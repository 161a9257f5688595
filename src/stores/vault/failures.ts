import type { Reply } from "../../http/exchange.js";
import { StoreError } from "../errors.js";
import { knownPhrases } from "../replies.js";
import { maxQuotaWaitMinutes } from "./pacing.js";

// Vault answers these with 500, although no repeat can succeed.
const permanent = [
  "JSON string value exceeds allowed length",
  "JSON object exceeds allowed entry count",
  "JSON array exceeds allowed element count",
  "JSON input exceeds allowed nesting depth",
  "failed to parse JSON",
  "value being too large",
];

// Vault has no error codes, so failures are recognised by these fragments of its own texts.
const phrases = [
  ...permanent,
  "permission denied",
  "invalid token",
  "Vault is sealed",
  "rate limit quota exceeded",
  "no handler for route",
  "check-and-set parameter",
  "Upgrading from non-versioned to versioned data",
  "custom_metadata validation failed",
  "Client sent an HTTP request to an HTTPS server",
  "invalid role or secret ID",
  "invalid secret id",
  "invalid role ID",
  "invalid username or password",
  "could not be found",
  "invalid role name",
  "missing role",
  "token is expired",
  "token not yet valid",
  "invalid audience",
  "invalid issuer",
  "invalid subject",
  "error verifying token signature",
  "does not match any associated bound claim values",
  "service account name not authorized",
  "namespace not authorized",
  "client certificate must be supplied",
  "invalid certificate or no client certificate supplied",
  "failed to match all constraints",
  "X-Vault-AWS-IAM-Server-ID",
  "does not belong to the role",
  "error making upstream request",
  "encryption key not found",
  "message authentication failed",
  "disallowed by policy (too old)",
  "invalid ciphertext",
];

/**
 * Only a 404 with an empty list of errors means that nothing is there. A router or a missing mount answers 404 too, and
 * that must not drop a resource from state.
 */
export const isAbsence = ({ status, body }: Reply) =>
  status === 404 && /^\s*\{\s*"errors":\s*\[\s*\]\s*\}\s*$/.test(body.toString());

export const recognisedPhrases = (reply: Reply) => knownPhrases(reply, phrases);
export const isPermanent = (reply: Reply) => permanent.some((phrase) => reply.body.includes(phrase));
/** A mount that was just enabled, or given versions, refuses every request for a moment. */
export const isUpgrading = (reply: Reply) =>
  reply.status === 400 && reply.body.includes("from non-versioned to versioned data");
export const isServerTrouble = (reply: Reply) =>
  (reply.status >= 500 || [408, 412, 429].includes(reply.status) || isUpgrading(reply)) && !isPermanent(reply);

/** `capability` is what a policy must grant on `path`. Only the message for a denial uses it. */
export function failure(reply: Reply, path: string, capability: string, address: string): StoreError {
  if (reply.status === 403) {
    return new StoreError(
      "forbidden",
      `Vault denied access to ${path}, whether or not it exists. Grant this identity ${capability} on that path.`,
    );
  }
  if (reply.status === 429) {
    return new StoreError(
      "unavailable",
      `Vault at ${address} will not serve ${path} within ${maxQuotaWaitMinutes} minutes ` +
        `(${recognisedPhrases(reply)}). Run again later with a lower VAULT_RATE_LIMIT, or have the quota raised.`,
    );
  }
  if (isServerTrouble(reply)) {
    return new StoreError(
      "unavailable",
      `Vault at ${address} kept failing for ${path} (${recognisedPhrases(reply)}). Check the server, then run again.`,
    );
  }
  if (reply.status === 404) {
    return new StoreError(
      "bad_reply",
      `${address} has no route for ${path} (${recognisedPhrases(reply)}). ` +
        "Check the address, the namespace and the mount.",
    );
  }
  return new StoreError(
    "refused",
    `Vault refused the request for ${path} (${recognisedPhrases(reply)}). Correct that, then run again.`,
  );
}
