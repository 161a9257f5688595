// A large state has millions of short strings, and a new buffer for each would cost more than the search itself.

/** Gives a source of scratch space. What it hands out is valid only until it is asked again. */
export function reusedBuffer(): (size: number) => Uint8Array {
  const small = new Uint8Array(2 ** 16);
  return (size) => (size > small.length ? new Uint8Array(size) : small);
}

const forBytes = reusedBuffer();

/** Gives the bytes of a string that has one character for each. They are valid only until the next call. */
export function bytesOf(byteString: string): Uint8Array {
  const bytes = forBytes(byteString.length);
  for (let at = 0; at < byteString.length; at++) bytes[at] = byteString.charCodeAt(at);
  return bytes.subarray(0, byteString.length);
}

/** Views bytes as a Buffer without copying them. */
export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);
