import { crc32, inflateRawSync } from "node:zlib";
import { maxStateBytes } from "../state/state-file.js";
import { FormatError } from "./format-error.js";

// The archive is read here because the fflate library checks no checksum, and silently cuts an entry off at the size
// that it declares. Either could make a damaged plan look clean.

export interface ZipEntry {
  name: string;
  read(): Buffer;
}

const damaged = () => new FormatError("The ZIP archive is truncated or damaged. Save the plan again.");

/** Reading past the end and inflating bad data both throw, and either means that the archive is damaged. */
function orDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch {
    throw damaged();
  }
}

function entryAt(zip: Buffer, at: number): ZipEntry & { size: number; next: number } {
  if (zip.toString("latin1", at, at + 4) !== "PK\x01\x02") throw damaged();
  const isStored = zip.readUInt16LE(at + 10) === 0;
  const checksum = zip.readUInt32LE(at + 16);
  const packedSize = zip.readUInt32LE(at + 20);
  const size = zip.readUInt32LE(at + 24);
  const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
  const header = zip.readUInt32LE(at + 42);
  const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
  const packed = zip.subarray(start, start + packedSize);
  return {
    name: zip.toString("utf8", at + 46, nameEnd),
    size,
    next: nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32),
    read() {
      const bytes = isStored ? packed : orDamaged(() => inflateRawSync(packed, { maxOutputLength: size + 1 }));
      if (bytes.length !== size || crc32(bytes) !== checksum) throw damaged();
      return bytes;
    },
  };
}

/** Nothing is inflated until an entry is read, and inflation stops once it passes the size that the entry declared. */
export function zipEntries(zip: Buffer): ZipEntry[] {
  const entries = orDamaged(() => {
    const end = zip.lastIndexOf("PK\x05\x06", undefined, "latin1");
    if (end < 0) throw damaged();
    const listed = [];
    for (let at = zip.readUInt32LE(end + 16); at !== end; ) {
      const entry = entryAt(zip, at);
      listed.push(entry);
      at = entry.next;
    }
    return listed;
  });
  if (entries.reduce((total, { size }) => total + size, 0) > maxStateBytes) {
    throw new FormatError(
      `The archive expands to more than the limit of ${maxStateBytes / 2 ** 20} MiB. ` +
        "Check that it is the right file, or split the state.",
    );
  }
  return entries;
}
