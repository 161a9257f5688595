// A reading is what bytes would mean in an encoding, at one alignment. Most readings are noise.
// A large state has millions of short strings, and a new buffer or a call to Node's decoder for each would cost more than
// the search itself. So these are plain loops over reused buffers, and a result is valid only until its function's next call.
import { minWordLength } from "./dictionary.js";

/** A source of scratch space reuses its memory, so each buffer is valid only until the next request. */
function reusedBuffer(): (size: number) => Uint8Array {
  const small = new Uint8Array(2 ** 16);
  return (size) => (size > small.length ? new Uint8Array(size) : small);
}

const forBytes = reusedBuffer();

/** The string must have one character for each byte. The result is valid only until the next call. */
export function bytesOf(byteString: string): Uint8Array {
  const bytes = forBytes(byteString.length);
  for (let at = 0; at < byteString.length; at++) bytes[at] = byteString.charCodeAt(at);
  return bytes.subarray(0, byteString.length);
}

/** The Buffer shares its memory with the given bytes, so nothing is copied. */
export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);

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
export function base64Characters(bytes: Uint8Array, neededRun = minRun): Uint8Array | undefined {
  const kept = forCharacters(bytes.length);
  let length = 0;
  let run = 0;
  let hasRun = false;
  for (let at = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    run = sextets[code] === -1 ? 0 : run + 1;
    if (run > 0) kept[length++] = code;
    if (run === neededRun) hasRun = true;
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
const isHint = Uint8Array.from({ length: 256 }, (_, code) => Number("\\%&: ".includes(String.fromCharCode(code))));

/** Bytes with no long run of base64 and no hint of another encoding are not worth one more decoding. */
export function mayBeEncoded(bytes: Uint8Array): boolean {
  for (let at = 0, run = 0; at < bytes.length; at++) {
    const code = bytes[at] ?? 0;
    run = sextets[code] === -1 ? 0 : run + 1;
    if (run === minRun || isHint[code]) return true;
  }
  return false;
}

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

/** In UTF-16 every other byte of Latin text is zero, which noise is most unlikely to imitate. */
export function looksLikeUtf16(bytes: Uint8Array): boolean {
  for (let at = 4; at < bytes.length; at++) {
    if (bytes[at] === 0 && bytes[at - 2] === 0 && bytes[at - 4] === 0 && bytes[at - 1] && bytes[at - 3]) return true;
  }
  return false;
}

/**
 * Neither the byte order nor the alignment is known, so all four readings are given, as UTF-8 with a zero after each.
 */
export function utf16Readings(bytes: Uint8Array): Buffer {
  const readings = [0, 1].flatMap((skip) => {
    const units = Buffer.from(bytes.subarray(skip, bytes.length - ((bytes.length - skip) & 1)));
    return [units.toString("utf16le"), units.swap16().toString("utf16le")];
  });
  return Buffer.from(`${readings.join("\0")}\0`);
}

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
