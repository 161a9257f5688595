import { reusedBuffer } from "./byte-buffers.js";
import { minWordLength } from "./dictionary.js";

// As in base64.ts, these are plain loops, because a large state has millions of short strings.

const [notHex, separator] = [-1, -2];
const nibbles = Int8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[\da-f]/i.test(character)) return Number.parseInt(character, 16);
  return /[ \t\r\n:]/.test(character) ? separator : notHex;
});
const forHex = reusedBuffer();

/** Each long run of hex digits is decoded in both alignments, because the text before a run may end in such a digit. */
export function hexReadings(bytes: Uint8Array): Uint8Array | undefined {
  let readings: Uint8Array | undefined;
  let length = 0;
  for (let at = 0, start = 0, digits = 0; at <= bytes.length; at++) {
    const nibble = at < bytes.length ? (nibbles[bytes[at] ?? 0] ?? notHex) : notHex;
    if (nibble >= 0) digits++;
    if (nibble !== notHex) continue;
    if (digits >= 2 * minWordLength) {
      readings ??= forHex(2 * bytes.length);
      for (const skip of [0, 1]) length = decodeHex(bytes.subarray(start, at), skip, readings, length);
    }
    start = at + 1;
    digits = 0;
  }
  return readings?.subarray(0, length);
}

/**
 * The run's bytes are written at `from`, and followed by 0xff, which no text has and which therefore ends the reading.
 * The result is the new length of `readings`.
 */
function decodeHex(run: Uint8Array, skip: number, readings: Uint8Array, from: number): number {
  let length = from;
  for (let at = 0, count = -skip, pair = 0; at < run.length; at++) {
    const nibble = nibbles[run[at] ?? 0] ?? separator;
    if (nibble === separator) continue;
    pair = (pair << 4) | nibble;
    if (++count > 0 && count % 2 === 0) readings[length++] = pair;
  }
  readings[length] = 0xff;
  return length + 1;
}
