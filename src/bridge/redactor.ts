import { Secrets } from "./secrets.js";
import type { Value } from "./values.js";

/** The redactor knows every value that this process has seen in a twin, and keeps them out of messages and logs. */
export class Redactor {
  private readonly secrets = new Secrets();
  private readonly reads = new Set<Promise<unknown>>();

  learn(...values: Value[]): void {
    for (const value of values) this.secrets.add(value);
  }

  redact(text: string): string {
    return this.secrets.redact(text);
  }

  /** A provider may log a value that it reads back before the bridge has seen it, so logs wait for `read` to end. */
  holdLogsDuring<T>(read: Promise<T>): Promise<T> {
    const ended: Promise<unknown> = Promise.allSettled([read]).then(() => this.reads.delete(ended));
    this.reads.add(ended);
    return read;
  }

  /** The bytes must be whole lines, or a value could be cut in two. */
  async redactLog(lines: Buffer): Promise<Buffer> {
    await Promise.all(this.reads);
    return this.secrets.isEmpty ? lines : Buffer.from(this.redact(lines.toString()));
  }
}

/** Each call of the result takes the next piece of a stream, and returns the lines that are complete with it. */
export function wholeLines(): (piece: Uint8Array) => Buffer {
  let rest = Buffer.alloc(0);
  return (piece) => {
    const bytes = Buffer.concat([rest, piece]);
    const end = bytes.lastIndexOf("\n") + 1;
    rest = bytes.subarray(end);
    return bytes.subarray(0, end);
  };
}
