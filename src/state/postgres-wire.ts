// These are the pieces of PostgreSQL's wire protocol, version 3. A message is a letter, a length and a body.

export function int16(value: number): Buffer {
  const bytes = Buffer.alloc(2);
  bytes.writeInt16BE(value);
  return bytes;
}

export function int32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

export const zeroTerminated = (value: string) => Buffer.from(`${value}\0`);

/** The length in a header counts its own four bytes and the body. */
export const messageHeader = (type: string, body: Buffer[]) =>
  Buffer.concat([Buffer.from(type), int32(body.reduce((length, part) => length + part.length, 4))]);
