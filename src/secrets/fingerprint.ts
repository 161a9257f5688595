import { createHash, createHmac } from "node:crypto";
import { canonicalJson, givenValue } from "./canonical.js";
import type { SecretVersion } from "./credential.js";
import type { Json } from "./json.js";
import type { Plaintext } from "./plaintext.js";

// Users' state holds these formats, so they must not change. docs/fingerprints.md specifies them, and the tests check
// them against frozen vectors.

export type Fingerprinter = (version: SecretVersion) => string;

export const minimumKeyLength = 32;

/** Only the version's id is hashed, since any unkeyed hash of a weak secret would let someone check guesses of it. */
export const versionFingerprint: Fingerprinter = ({ id }) =>
  `version-sha256:${createHash("sha256").update(`credhub-tf version 1\n${id}`).digest("hex")}`;

export function hmacFingerprinter(key: Plaintext<string>): Fingerprinter {
  return (version) => {
    const subject = canonicalJson([version.name, version.type, givenValue(version)]);
    return `hmac-sha256:${createHmac("sha256", key.reveal()).update(`credhub-tf value 1\n${subject}`).digest("hex")}`;
  };
}

/** The members are fingerprints by name, with null for a secret that is missing. */
type Members = Record<string, string | null>;

const digestOf = (kind: string, subject: Json) =>
  `${kind}-sha256:${createHash("sha256")
    .update(`credhub-tf ${kind} 1\n${canonicalJson(subject)}`)
    .digest("hex")}`;

/** A set's fingerprint covers only names and other fingerprints, so it reveals no more than they do. */
export const setFingerprint = (members: Members) => digestOf("set", members);

export const templateFingerprint = (format: string, template: string, members: Members) =>
  digestOf("template", [format, template, members]);

/** A revision is from 1 to 2^31 - 1, since `*_wo_version` arguments take 32-bit integers, and many read 0 as unset. */
export function revisionOf(fingerprint: string): number {
  return (createHash("sha256").update(fingerprint).digest().readUInt32BE() % (2 ** 31 - 1)) + 1;
}
