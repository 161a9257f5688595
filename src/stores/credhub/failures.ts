import type { Reply } from "../../http/exchange.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { hasCode, StoreError } from "../errors.js";
import { knownPhrases } from "../replies.js";

const tooLarge = "Value exceeds the maximum size";

// CredHub has no error codes, so failures are recognised by these fragments of its own texts.
const phrases = [
  "credential type cannot be modified",
  "unrecognized parameter",
  "does not include a valid type",
  "did not meet expectation",
  "Credential names may only include",
  "cannot end with a '/' character or contain '//'",
  "cannot exceed 1024 characters",
  "non-empty value must be specified",
  "password value must be specified",
  "At least one key value must be set",
  "metadata cannot exceed 7000 characters",
  "You must provide a certificate",
  "is not a valid X509 certificate",
  "does not match the private key",
  "was not signed by the CA specified",
  "Only one of the values 'ca_name' and 'ca' may be provided",
  "Private key is malformed",
  "cannot be generated",
  "key length is not supported",
  "combination of parameters in the request is not allowed",
  "At least one subject value",
  "must specify a signing CA or indicate self-signing",
  "Invalid duration specified",
  "is not a valid hostname or IP address",
  "is not a certificate authority",
  "does not have an associated private key",
  "was statically set",
  "maximum number of transitional versions",
  "Modification of access control for the authenticated user is not allowed",
  "permission entry for this actor and path already exists",
  "does not match the provided actor and path",
  "operation is not supported",
  tooLarge,
  "currently in read only mode",
  "does not provide a valid identity",
  "not authorized to be used for client authentication",
  "access_token_expired",
  "invalid_token",
  "Full authentication is required",
];

export const absentOrForbidden = (subject: string, operation = "read") =>
  new StoreError(
    "not_found",
    `${subject} does not exist, or this identity may not ${operation} it: CredHub answers both the same way. ` +
      "Check the spelling, then the identity's permissions on that path.",
  );

type SignerName = string | null | undefined;

/** When CredHub answers "not found" to the write of a signed certificate, it is the CA that it cannot find. */
export async function blamingSigner<Result>(
  name: string,
  findSigner: () => SignerName | Promise<SignerName>,
  writing: Promise<Result>,
): Promise<Result> {
  try {
    return await writing;
  } catch (error) {
    const signer = hasCode(error, "not_found") && (await findSigner());
    throw signer ? absentOrForbidden(`The CA ${quoted(signer)}, which is to sign ${quoted(name)},`) : error;
  }
}

/** On MySQL, CredHub keeps the name of a secret whose first version did not fit, and then refuses every write to it. */
export async function withAdviceOnFirstWrite<Result>(name: string, writing: Promise<Result>): Promise<Result> {
  try {
    return await writing;
  } catch (error) {
    if (!hasCode(error, "refused") || !error.message.includes(tooLarge)) throw error;
    const command = `credhub delete --name ${printable(shellWord(withLeadingSlash(name)))}`;
    throw new StoreError(
      "refused",
      `${error.message} If CredHub's database is MySQL, the name now stays blocked, ` +
        `even for a smaller value, until you delete it with: ${command}`,
    );
  }
}

/** `subject` names what the failed request asked for, such as `The secret "/a"`. */
export function failure(reply: Reply, subject: string, origin: string): StoreError {
  const explanation = knownPhrases(reply, phrases);
  const lowered = subject.replace(/^T/, "t");
  if (reply.status === 401) {
    return new StoreError(
      "login",
      `CredHub at ${origin} did not accept this identity (${explanation}). ` +
        "Check that it trusts the UAA or the client certificate's CA, and the clocks of both machines.",
    );
  }
  if (
    String(reply.headers["www-authenticate"]).includes("insufficient_scope") ||
    (reply.status === 403 && reply.body.length === 0)
  ) {
    return new StoreError(
      "forbidden",
      "The token lacks a scope. In UAA, give this identity both credhub.read and credhub.write, even if it only reads.",
    );
  }
  if (reply.status === 403) {
    return new StoreError("forbidden", `This identity may not write ${lowered}. Grant it "write" on that path.`);
  }
  if (reply.status === 404) {
    // A router with no route answers 404 too, and taking that for "gone" would drop resources from state.
    if (
      reply.body.includes("does not exist or you do not have") ||
      reply.body.includes("permission that does not exist")
    )
      return absentOrForbidden(subject);
    return new StoreError(
      "bad_reply",
      `${origin} answered 404 for ${lowered}, but not as CredHub does. ` +
        "Check the address, and any router in front of the server.",
    );
  }
  if (reply.status === 409)
    return new StoreError("conflict", `CredHub already has ${lowered} (${explanation}). Import it instead.`);
  if (reply.status >= 500 || reply.status === 429 || reply.status === 408) {
    return new StoreError(
      "unavailable",
      `CredHub at ${origin} kept failing for ${lowered} (${explanation}). Check the server, then run again.`,
    );
  }
  return new StoreError(
    "refused",
    `CredHub refused the request for ${lowered} (${explanation}). Correct that, then run again.`,
  );
}
