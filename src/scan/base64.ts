import { minWordLength } from "./dictionary.js";

// A large state has millions of short strings. Node's decoder costs too much for each call, so these are plain
// loops, and each one's result is valid only until its next call.

export function reusedBuffer(): (size: number) => Uint8Array {
  const small = new Uint8Array(2 ** 16);
  return (size) => (size > small.length ? new Uint8Array(size) : small);
}

const [forBytes, forCharacters, forReadings] = [reusedBuffer(), reusedBuffer(), reusedBuffer()];

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const sextets = Int8Array.from({ length: 256 }, (_, code) =>
  alphabet.indexOf(String.fromCharCode(code).replace("-", "+").replace("_", "/")),
);
const minRun = Math.ceil((minWordLength * 4) / 3);

export function bytesOf(byteString: string): Uint8Array {
  const bytes = forBytes(byteString.length);
  for (let at = 0; at < byteString.length; at++) bytes[at] = byteString.charCodeAt(at);
  return bytes.subarray(0, byteString.length);
}

/** Only the characters of either base64 alphabet are kept. The result is undefined if too few stand together. */
export function base64Characters(bytes: Uint8Array): Uint8Array | undefined {
  const kept = forCharacters(bytes.length);
  let length = 0;
  let run = 0;
  let hasRun = false;
  for (let at = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    run = sextets[code] === -1 ? 0 : run + 1;
    if (run > 0) kept[length++] = code;
    if (run === minRun) hasRun = true;
  }
  return hasRun ? kept.subarray(0, length) : undefined;
}

/** Where an encoded part starts is unknown, so this gives all four readings, each followed by a zero. */
export function base64Readings(characters: Uint8Array): Uint8Array {
  const readings = forReadings(3 * characters.length + 4);
  let length = 0;
  for (let skip = 0; skip < 4; skip++) {
    for (let at = skip, bits = 0, pending = 0; at < characters.length; at++) {
      bits = (bits << 6) | (sextets[characters[at] ?? 0] ?? 0);
      pending += 6;
      if (pending < 8) continue;
      pending -= 8;
      readings[length++] = bits >>> pending;
    }
    readings[length++] = 0;
  }
  return readings.subarray(0, length);
}

/** The bytes that printable UTF-8 is made of. */
const textual = Uint8Array.from({ length: 256 }, (_, code) =>
  Number(code < 0x20 ? [0x09, 0x0a, 0x0d].includes(code) : code < 0xf5),
);
/** Zero for ASCII, 1 for a byte that continues a character, and 2 for one that opens it. */
const role = (code: number) => (code >>> 7) * (1 + ((code >>> 6) & 1));
/** A bit for each pair of roles that UTF-8 allows: 0 0, 0 2, 1 0, 1 1, 1 2 and 2 1. */
const allowedPairs = 0b010_111_101;

export const isText = (byteString: string) => bytesOf(byteString).every((code) => textual[code]);

/** These start an escape, or stand between the digits of a hex dump. */
const isHint = Uint8Array.from({ length: 256 }, (_, code) => Number("\\%: ".includes(String.fromCharCode(code))));

/** Whether one more decoding could reveal anything. */
export function mayBeEncoded(bytes: Uint8Array): boolean {
  for (let at = 0, run = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    run = sextets[code] === -1 ? 0 : run + 1;
    if (run === minRun || isHint[code]) return true;
  }
  return false;
}

/** The stretches of text that are long enough to hold a secret. The rest is noise. */
export function textStretches(readings: Uint8Array): Uint8Array[] {
  const stretches: Uint8Array[] = [];
  for (let at = 0, length = 0, previous = 0; at < readings.length; at++) {
    const code = readings[at] ?? 0;
    const isTextual = textual[code] ?? 0;
    // Arithmetic, since a branch on noise cannot be predicted.
    const continues = isTextual & (allowedPairs >>> (3 * previous + role(code)));
    if (length >= minWordLength && !continues) stretches.push(readings.subarray(at - length, at));
    length = length * continues + isTextual;
    previous = role(code);
  }
  return stretches;
}
