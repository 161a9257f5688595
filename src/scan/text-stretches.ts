import { bytesOf } from "./byte-buffers.js";
import { minWordLength } from "./dictionary.js";

/** This table has a 1 for each byte that printable UTF-8 is made of. */
const textual = Uint8Array.from({ length: 256 }, (_, code) =>
  Number(code < 0x20 ? [0x09, 0x0a, 0x0d].includes(code) : code < 0xf5),
);
/** A byte's role is 0 for ASCII, 1 if it continues a character, and 2 if it opens one. */
const role = (code: number) => (code >>> 7) * (1 + ((code >>> 6) & 1));
/** This mask has a bit for each pair of roles that UTF-8 allows: 0 0, 0 2, 1 0, 1 1, 1 2 and 2 1. */
const allowedPairs = 0b010_111_101;

export const isText = (byteString: string) => bytesOf(byteString).every((code) => textual[code]);

/**
 * Only a stretch of text that is long enough can hold a secret, and the rest of a reading is noise. The readings must
 * end in a byte that is no text, or the last stretch is missed.
 */
export function textStretches(readings: Uint8Array): Uint8Array[] {
  const stretches: Uint8Array[] = [];
  for (let at = 0, length = 0, previous = 0; at < readings.length; at++) {
    const code = readings[at] ?? 0;
    const isTextual = textual[code] ?? 0;
    // The length is kept by arithmetic, since the processor cannot predict a branch on noise.
    const continues = isTextual & (allowedPairs >>> (3 * previous + role(code)));
    if (length >= minWordLength && !continues) stretches.push(readings.subarray(at - length, at));
    length = length * continues + isTextual;
    previous = role(code);
  }
  return stretches;
}
