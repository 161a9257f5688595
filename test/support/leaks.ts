import { createHash } from "node:crypto";
import { unzipSync } from "fflate";

/** Go's JSON, in which state is written, also escapes the characters that HTML gives a meaning. */
const asHostsEscapeIt = (secret) =>
  JSON.stringify(secret)
    .slice(1, -1)
    .replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);

/** A leak may be the secret in an encoding, or a hash that a guess could be checked against. */
function spellings(secret) {
  const bytes = Buffer.from(secret);
  // Inside a longer base64 text the secret can start at any of three alignments.
  const base64 = [0, 1, 2].map((skip) => bytes.subarray(skip).toString("base64").slice(0, -4));
  const hashes = ["sha256", "sha512"].flatMap((hash) =>
    [secret, JSON.stringify(secret)].map((text) => createHash(hash).update(text).digest("hex")),
  );
  const urlSafe = base64.map((text) => text.replaceAll("+", "-").replaceAll("/", "_"));
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    asHostsEscapeIt(secret),
    encodeURIComponent(secret),
    bytes.toString("hex"),
    ...base64,
    ...urlSafe,
    ...hashes,
  ];
}

export function holdsSecret(content, secret) {
  const bytes = Buffer.from(content);
  return spellings(secret).some((spelling) => bytes.includes(spelling));
}

export const unzipped = (bytes) => Buffer.concat(Object.values(unzipSync(bytes)));

/** One line from the middle of a PEM key stands for the whole key, however its line ends are written. */
export const keyCanary = (pem) => pem.split("\n")[12];
