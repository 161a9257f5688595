// This file handles OpenSSH's own container for private keys, which PROTOCOL.key in its source describes. After a magic
// text come the cipher, the key derivation and its options, the number of keys, the public key in the clear, and the
// private section.
import { randomBytes } from "node:crypto";
import { decodeSshFields, encodeSshFields } from "./ssh-public-key.js";

const magic = Buffer.from("openssh-key-v1\0");
const oneKey = Buffer.of(0, 0, 0, 1);
const blockBytes = 8;
const label = "OPENSSH PRIVATE KEY";

/** The key is written without a passphrase. The secret fields are those that follow the public ones for its type. */
export function formatSshPrivateKey(publicFields: Buffer[], secretFields: Buffer[], comment: string): string {
  const check = randomBytes(4);
  const key = encodeSshFields([...publicFields, ...secretFields, Buffer.from(comment)]);
  const unpadded = Buffer.concat([check, check, key]);
  const padding = Array.from({ length: (blockBytes - (unpadded.length % blockBytes)) % blockBytes }, (_, at) => at + 1);
  const file = Buffer.concat([
    magic,
    encodeSshFields(["none", "none", ""].map((text) => Buffer.from(text))),
    oneKey,
    encodeSshFields([encodeSshFields(publicFields), Buffer.concat([unpadded, Buffer.from(padding)])]),
  ]);
  return `-----BEGIN ${label}-----\n${file.toString("base64").replace(/.{1,70}/g, "$&\n")}-----END ${label}-----\n`;
}

/**
 * A private key file holds its public key in the clear, so the fields can be read even if the file has a passphrase.
 */
export function publicFieldsOfPrivateKey(text: string): Buffer[] | undefined {
  const body = new RegExp(`-----BEGIN ${label}-----([A-Za-z0-9+/=\\s]+)`).exec(text)?.[1];
  const file = Buffer.from(body ?? "", "base64");
  if (!file.subarray(0, magic.length).equals(magic)) return undefined;
  const encryption = encodeSshFields(decodeSshFields(file.subarray(magic.length)).slice(0, 3));
  const [publicKey] = decodeSshFields(file.subarray(magic.length + encryption.length + oneKey.length));
  return publicKey && decodeSshFields(publicKey);
}
