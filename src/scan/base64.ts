import { reusedBuffer } from "./byte-buffers.js";
import { minWordLength } from "./dictionary.js";

// A large state has millions of short strings, and a call to Node's decoder for each would cost too much. These
// functions are therefore plain loops over reused buffers, and a result is valid only until that function's next call.

const forCharacters = reusedBuffer();
const forReadings = reusedBuffer();

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/** This table gives the six bits of each character in either alphabet, and -1 for any other byte. */
const sextets = Int8Array.from({ length: 256 }, (_, code) =>
  alphabet.indexOf(String.fromCharCode(code).replace("-", "+").replace("_", "/")),
);
const minRun = Math.ceil((minWordLength * 4) / 3);

/**
 * Only the characters of either base64 alphabet are kept, so that wrapped base64 is joined up again. The result is
 * undefined if too few of them stand together to hold a secret.
 */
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

/**
 * An encoded part may start at any character, so the text is read at all four offsets. A zero byte ends each reading.
 */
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

/** This table marks the bytes that start an escape, or stand between the digits of a hex dump. */
const isHint = Uint8Array.from({ length: 256 }, (_, code) => Number("\\%: ".includes(String.fromCharCode(code))));

/** Bytes with no long run of base64 and no hint of another encoding are not worth one more decoding. */
export function mayBeEncoded(bytes: Uint8Array): boolean {
  for (let at = 0, run = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    run = sextets[code] === -1 ? 0 : run + 1;
    if (run === minRun || isHint[code]) return true;
  }
  return false;
}
