import { constants, inflateRawSync } from "node:zlib";
import { errorCode } from "../http/errors.js";
import { FormatError } from "./format-error.js";

const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);

// Sixteen digits are the shortest secret. Dumps put white space or colons between them.
const hexRun = /[\da-f][\da-f\s:]{15,}/gi;

/** Decodes each run of hex digits in both alignments, because the text before a run may end in such a digit. */
export function hexReadings(text: string): Buffer | undefined {
  const runs = text.match(hexRun)?.map((run) => run.replace(/[\s:]/g, ""));
  // A byte that no text has ends each reading.
  return (
    runs &&
    Buffer.from(
      runs
        .flatMap((run) => [run, run.slice(1)])
        .map((run) => `${run.slice(0, run.length & ~1)}ff`)
        .join(""),
      "hex",
    )
  );
}

/** In UTF-16 every other byte of Latin text is zero, which noise is most unlikely to imitate. */
export function looksLikeUtf16(bytes: Uint8Array): boolean {
  for (let at = bytes.indexOf(0); at !== -1; at = bytes.indexOf(0, at + 1)) {
    if (bytes[at + 1] && bytes[at + 2] === 0 && bytes[at + 3] && bytes[at + 4] === 0) return true;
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
    for (let at = bytes.indexOf(0x1f); at !== -1; at = bytes.indexOf(0x1f, at + 1)) {
      const inflated = bytes[at + 1] === 0x8b && bytes[at + 2] === 8 && this.#inflate(asBuffer(bytes.subarray(at)));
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
