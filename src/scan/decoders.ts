// These decoders undo escapes and compression. They work on strings of one character per byte, since what an encoding
// hides need not be valid UTF-8.
import { constants, inflateRawSync } from "node:zlib";
import { errorCode } from "../http/errors.js";
import { FormatError } from "./format-error.js";
import { asBuffer } from "./readings.js";

export const byteString = (text: string) =>
  /[\u0080-\uffff]/.test(text) ? Buffer.from(text).toString("latin1") : text;

const escapedControls: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const fromHex = (digits: string) => String.fromCharCode(Number.parseInt(digits, 16));

/** Only one level of JSON's escapes is undone. They are undone wherever they stand, so the text need not be JSON. */
export function withoutEscapes(text: string): string {
  return text.replace(/\\u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]/g, (sequence) => {
    const letter = sequence.charAt(1);
    if (letter !== "u") return escapedControls[letter] ?? letter;
    return byteString(sequence.split("\\u").slice(1).map(fromHex).join(""));
  });
}

export function withoutPercents(text: string): string {
  return text.replace(/%[\da-f]{2}/gi, (sequence) => fromHex(sequence.slice(1)));
}

const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/** XML and HTML write a character by its name or its number. */
export function withoutEntities(text: string): string {
  return text.replace(
    /&(?:(amp|lt|gt|quot|apos)|#(\d{1,7}|x[\da-f]{1,6}));/gi,
    (sequence, name?: string, digits?: string) => {
      if (name) return entities[name.toLowerCase()] ?? sequence;
      const code = Number(`0${digits}`);
      return code <= 0x10ffff ? byteString(String.fromCodePoint(code)) : sequence;
    },
  );
}

/** A shell leaves single quotes to write one, and YAML and SQL double it. */
export const withoutQuoting = (text: string) => text.replace(/'\\''|'"'"'|''/g, "'");

/** Inside double quotes a shell escapes these four. Without a `$` or a backtick, that is the same as JSON. */
export const withoutBackslashes = (text: string) => text.replace(/\\([$`"\\])/g, "$1");

const maxInflatedBytes = 64 * 2 ** 20;

/**
 * The header is skipped here so that raw inflation can be used. Raw inflation stops at the end of a stream, while
 * Node's gunzip refuses whatever follows it.
 */
function withoutGzipHeader(stream: Buffer): Buffer {
  const has = (flag: number) => (stream.readUInt8(3) & flag) !== 0;
  const [checksum, extra, name, comment] = [2, 4, 8, 16];
  let at = has(extra) ? 12 + stream.readUInt16LE(10) : 10;
  for (const text of [name, comment]) if (has(text)) at = stream.indexOf(0, at) + 1;
  return stream.subarray(has(checksum) ? at + 2 : at);
}

/**
 * One inflater serves all the gzip streams of one value. They share a limit, since streams inside streams could
 * multiply without end.
 */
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
