import { randomBytes } from "node:crypto";
import { type Credential, documentOf } from "./credential.js";
import { isJsonObject } from "./json.js";
import { Plaintext } from "./plaintext.js";

// The prefix is a stored format. It keeps a weak password from being used as a key, and tells our own code not to write
// over the secret.
const prefix = "credhub-tf-state-key-v1:";

export function newStateKey(): Credential {
  return { type: "value", value: new Plaintext(prefix + randomBytes(32).toString("base64url")) };
}

/** The key is looked for in every field, so that a note added beside it does not lift its protection. */
function keyText(credential: Credential): string | undefined {
  const document = documentOf(credential);
  const members = isJsonObject(document) ? Object.values(document) : [];
  return members.find((member): member is string => typeof member === "string" && member.startsWith(prefix));
}

export const isStateKey = (credential: Credential) => keyText(credential) !== undefined;

export function stateKeyBytes(credential: Credential): Plaintext<Buffer> | undefined {
  const encoded = keyText(credential)?.slice(prefix.length).trimEnd() ?? "";
  return /^[\w-]{43}$/.test(encoded) ? new Plaintext(Buffer.from(encoded, "base64url")) : undefined;
}
