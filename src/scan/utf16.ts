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
