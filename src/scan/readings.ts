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
  const count = characters.length;
  const readings = forReadings(3 * count + 8);
  const sextetAt = (at: number) => (at < count ? (sextets[characters[at] ?? 0] ?? 0) : 0);
  let length = 0;
  for (let skip = 0; skip < 4; skip++) {
    // Four characters give three bytes. Those that the last, incomplete group writes past the end are overwritten.
    const end = length + (((count - skip) * 3) >> 2);
    for (let at = skip; length < end; at += 4) {
      const bits = (sextetAt(at) << 18) | (sextetAt(at + 1) << 12) | (sextetAt(at + 2) << 6) | sextetAt(at + 3);
      readings[length++] = bits >>> 16;
      readings[length++] = bits >>> 8;
      readings[length++] = bits;
    }
    readings[end] = 0;
    length = end + 1;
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
const minHexRun = 2 * minWordLength;

/** Each long run of hex digits is decoded in both alignments, because the text before a run may end in such a digit. */
export function hexReadings(bytes: Uint8Array): Uint8Array | undefined {
  let readings: Uint8Array | undefined;
  let length = 0;
  const isInRun = (at: number) => nibbles[bytes[at] ?? 0] !== notHex;
  // The shortest run is tried from its last byte backwards, so a break there skips the bytes before it unread.
  for (let start = 0; start + minHexRun <= bytes.length; ) {
    let at = start + minHexRun - 1;
    while (at >= start && isInRun(at)) at--;
    if (at < start) {
      for (at = start + minHexRun; at < bytes.length && isInRun(at); ) at++;
      readings ??= forHex(2 * bytes.length);
      for (const skip of [0, 1]) length = decodeHex(bytes.subarray(start, at), skip, readings, length);
    }
    start = at + 1;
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

/**
 * One pass tells whether the bytes may hold gzip, by its first three bytes, or UTF-16. There every other byte of Latin
 * text is zero, which noise is most unlikely to imitate.
 */
export function binaryFormatsIn(bytes: Uint8Array): { gzip: boolean; utf16: boolean } {
  let [gzip, utf16] = [false, false];
  for (let at = 0, count = bytes.length, lastThree = -1; at < count; at++) {
    lastThree = ((lastThree << 8) | (bytes[at] ?? 0)) & 0xffffff;
    if (lastThree === 0x1f8b08) gzip = true;
    if ((lastThree & 0xff00ff) === 0 && bytes[at - 4] === 0 && bytes[at - 1] && bytes[at - 3]) utf16 = true;
  }
  return { gzip, utf16 };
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

const [ascii, continuation, opening, noText] = [0, 1, 2, 3];
/** This table gives the role of each byte in printable UTF-8. */
const roles = Uint8Array.from({ length: 256 }, (_, code) => {
  if (code < 0x80) return code >= 0x20 || [0x09, 0x0a, 0x0d].includes(code) ? ascii : noText;
  if (code < 0xc0) return continuation;
  return code < 0xf5 ? opening : noText;
});
const roleAt = (bytes: Uint8Array, at: number) => roles[bytes[at] ?? 0] ?? noText;
/** For each role, from the right, four bits mark the roles that may follow it. */
const allowedPairs = 0b0000_0010_0111_0101;

export const isText = (byteString: string) => bytesOf(byteString).every((code) => roles[code] !== noText);

/** Only a stretch of text that is long enough can hold a secret, and the rest of a reading is noise. */
export function textStretches(readings: Uint8Array): Uint8Array[] {
  const stretches: Uint8Array[] = [];
  const continuesAt = (at: number) => (allowedPairs >>> (4 * roleAt(readings, at - 1) + roleAt(readings, at))) & 1;
  const count = readings.length;
  // This skips ahead as `hexReadings` does.
  for (let start = 0; start + minWordLength <= count; ) {
    let at = start + minWordLength - 1;
    while (at > start && continuesAt(at)) at--;
    if (at === start) {
      for (at += minWordLength; at < count && continuesAt(at); ) at++;
      stretches.push(readings.subarray(start, at));
    }
    start = at;
  }
  return stretches;
}
