import { constants, inflateRawSync } from "node:zlib";
import { errorCode } from "../http/errors.js";
import { reusedBuffer } from "./base64.js";
import { minWordLength } from "./dictionary.js";
import { FormatError } from "./format-error.js";

const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);

// As in base64.ts, these are plain loops, because a large state has millions of short strings.

const [notHex, separator] = [-1, -2];
const nibbles = Int8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[\da-f]/i.test(character)) return Number.parseInt(character, 16);
  return /[ \t\r\n:]/.test(character) ? separator : notHex;
});
const forHex = reusedBuffer();

/** Decodes each long run of hex digits in both alignments, because the text before a run may end in such a digit. */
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

/** Appends a run's bytes, and then one that no text has. It returns the new length. */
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

/** Reads bytes as UTF-16 in both byte orders and both alignments, and gives the results as UTF-8. */
export function utf16Readings(bytes: Uint8Array): Buffer {
  const readings = [0, 1].flatMap((skip) => {
    const units = Buffer.from(bytes.subarray(skip, bytes.length - ((bytes.length - skip) & 1)));
    return [units.toString("utf16le"), units.swap16().toString("utf16le")];
  });
  return Buffer.from(`${readings.join("\0")}\0`);
}

const maxInflatedBytes = 64 * 2 ** 20;

/** Node's gunzip refuses whatever follows a stream, while raw inflation stops at its end. */
function withoutGzipHeader(stream: Buffer): Buffer {
  const has = (flag: number) => (stream.readUInt8(3) & flag) !== 0;
  const [checksum, extra, name, comment] = [2, 4, 8, 16];
  let at = has(extra) ? 12 + stream.readUInt16LE(10) : 10;
  for (const text of [name, comment]) if (has(text)) at = stream.indexOf(0, at) + 1;
  return stream.subarray(has(checksum) ? at + 2 : at);
}

/** Inflates the gzip streams of one value. They share a limit, since streams inside streams could multiply without end. */
export class Inflater {
  #room = maxInflatedBytes;

  streamsIn(bytes: Uint8Array): Buffer[] {
    const streams: Buffer[] = [];
    for (let at = 0; at < bytes.length - 2; at++) {
      const isStart = bytes[at] === 0x1f && bytes[at + 1] === 0x8b && bytes[at + 2] === 8;
      const inflated = isStart && this.#inflate(asBuffer(bytes.subarray(at)));
      if (inflated) streams.push(inflated);
    }
    return streams;
  }

  #inflate(stream: Buffer): Buffer | undefined {
    try {
      const inflated = inflateRawSync(withoutGzipHeader(stream), {
        finishFlush: constants.Z_SYNC_FLUSH,
        maxOutputLength: this.#room + 1,
      });
      this.#room -= inflated.length;
      if (this.#room >= 0) return inflated;
    } catch (error) {
      // Three bytes of noise can look like the start of a stream.
      if (errorCode(error) !== "ERR_BUFFER_TOO_LARGE") return undefined;
    }
    throw new FormatError(
      `A compressed value in the file expands to more than ${maxInflatedBytes / 2 ** 20} MiB. ` +
        "Scan a copy of the file without that value.",
    );
  }
}
