import { createHash, randomUUID } from "node:crypto";
import { sha512 } from "sha512-crypt-ts";

/** Makes a salt of the 8 characters that CredHub uses. The same seed gives the same salt. */
export const saltFrom = (seed: string) =>
  createHash("sha512").update(seed).digest().toString("base64", 0, 6).replaceAll("+", ".");

/** Hashes a password in the `$6$` scheme of crypt(3), at its default number of rounds. */
export function sha512Crypt(password: string, salt = saltFrom(randomUUID())): string {
  // The library takes one byte from each character.
  return sha512.crypt(Buffer.from(password).toString("latin1"), salt);
}
