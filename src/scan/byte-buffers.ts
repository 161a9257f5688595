// A large state has millions of short strings, and a new buffer for each would cost more than the search itself.

/** A source of scratch space reuses its memory, so each buffer is valid only until the next request. */
export function reusedBuffer(): (size: number) => Uint8Array {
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
