import { createHash, randomUUID } from "node:crypto";

const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const rounds = 5000;
const empty = Buffer.alloc(0);

/** Makes a salt of the 8 characters that CredHub uses. The same seed gives the same salt. */
export const saltFrom = (seed: string) =>
  sha512([Buffer.from(seed)])
    .toString("base64", 0, 6)
    .replaceAll("+", ".");

/** Hashes a password in the `$6$` scheme of crypt(3), at its default number of rounds. */
export function sha512Crypt(password: string, saltText = saltFrom(randomUUID())): string {
  const key = Buffer.from(password);
  const salt = Buffer.from(saltText);

  const alternate = sha512([key, salt, key]);
  const initial: Buffer[] = [key, salt, Buffer.alloc(key.length, alternate)];
  for (let bits = key.length; bits > 0; bits >>= 1) initial.push(bits & 1 ? alternate : key);
  let digest = sha512(initial);

  const keyBytes = Buffer.alloc(key.length, sha512(Array(key.length).fill(key)));
  const saltBytes = Buffer.alloc(salt.length, sha512(Array(16 + digest.readUInt8(0)).fill(salt)));
  for (let round = 0; round < rounds; round++) {
    const [first, last] = round % 2 ? [keyBytes, digest] : [digest, keyBytes];
    digest = sha512([first, round % 3 ? saltBytes : empty, round % 7 ? keyBytes : empty, last]);
  }
  return `$6$${saltText}$${encode(digest)}`;
}

function sha512(parts: Buffer[]): Buffer {
  const hash = createHash("sha512");
  for (const part of parts) hash.update(part);
  return hash.digest();
}

// Each group takes one byte from each third of the digest, starting one third further on than the group before.
function encode(digest: Buffer): string {
  const third = 21;
  let encoded = "";
  for (let group = 0; group < third; group++) {
    const byte = (place: number) => digest.readUInt8(group + third * ((group + place) % 3));
    encoded += lowBitsFirst((byte(0) << 16) | (byte(1) << 8) | byte(2), 4);
  }
  return encoded + lowBitsFirst(digest.readUInt8(3 * third), 2);
}

function lowBitsFirst(bits: number, length: number): string {
  return Array.from({ length }, (_, place) => alphabet.charAt((bits >> (6 * place)) & 63)).join("");
}
