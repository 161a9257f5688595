import type { IncomingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { fromSystemError, HttpError } from "./errors.js";

export interface Message {
  method: string;
  url: URL;
  headers?: Record<string, string> | undefined;
  body?: string | Buffer | undefined;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Receiver {
  receive(status: number, headers: IncomingHttpHeaders, body: Readable): void;
  fail(error: unknown): void;
}

/** A channel sends messages to one origin, in any version of HTTP. The function that it returns cancels the request. */
export type Channel = (message: Message, receiver: Receiver) => () => void;

interface Limits {
  milliseconds: number;
  maxReplyBytes: number;
  signal: AbortSignal;
}

/** The time limit covers the request and its whole reply, so a trickling body cannot outlive it. */
export function exchange(channel: Channel, message: Message, limits: Limits): Promise<Reply> {
  const { url, body } = message;
  const { milliseconds, maxReplyBytes, signal } = limits;
  let release = () => {};

  return new Promise<Reply>((resolve, reject) => {
    // The promise is rejected first, because a request that has no socket yet reports nothing when it is given up.
    const fail = (error: unknown) => {
      reject(error);
      giveUp();
    };

    function receive(status: number, headers: IncomingHttpHeaders, stream: Readable): void {
      const chunks: Buffer[] = [];
      let size = 0;
      const declared = Number(headers["content-length"]);
      const tooLarge = () => fail(new HttpError("too_large", url.origin, `${maxReplyBytes / 2 ** 20} MiB`));
      if (declared > maxReplyBytes) {
        tooLarge();
        return;
      }
      // A body of known length is collected in place, because joining its chunks would hold a large state twice.
      const whole = declared > 0 ? Buffer.allocUnsafe(declared) : undefined;
      stream
        .on("data", (chunk: Buffer) => {
          size += chunk.length;
          if (size > maxReplyBytes) tooLarge();
          else if (whole) chunk.copy(whole, size - chunk.length);
          else chunks.push(chunk);
        })
        .on("error", fail)
        .on("end", () => resolve({ status, headers, body: whole?.subarray(0, size) ?? Buffer.concat(chunks) }));
    }

    const length = body !== undefined && { "content-length": String(Buffer.byteLength(body)) };
    const giveUp = channel({ ...message, headers: { ...message.headers, ...length } }, { receive, fail });
    const abort = () => fail(signal.reason);
    const timer = setTimeout(() => fail(new HttpError("timeout", url.origin, "no complete reply")), milliseconds);
    signal.addEventListener("abort", abort);
    release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    };
  })
    .catch((error: unknown) => {
      throw signal.aborted ? signal.reason : fromSystemError(error, url.origin);
    })
    .finally(() => release());
}
