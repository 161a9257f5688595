import { type Agent, type IncomingHttpHeaders, request as startRequest } from "node:http";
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

interface Limits {
  milliseconds: number;
  maxReplyBytes: number;
  signal: AbortSignal;
}

/** One request and its whole reply. The time limit covers both, so a trickling body cannot outlive it. */
export function exchange(agent: Agent, message: Message, limits: Limits): Promise<Reply> {
  const { method, url, headers, body } = message;
  const { milliseconds, maxReplyBytes, signal } = limits;
  let release = () => {};

  return new Promise<Reply>((resolve, reject) => {
    const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
    const request = startRequest(url, { agent, method, headers: { ...headers, ...length } });
    // Rejecting first matters: a request that has no socket yet reports nothing when destroyed.
    const fail = (error: unknown) => {
      reject(error);
      request.destroy();
    };
    const abort = () => fail(signal.reason);
    const timer = setTimeout(() => fail(new HttpError("timeout", url.origin, "no complete reply")), milliseconds);
    signal.addEventListener("abort", abort);
    release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    };

    request.on("error", fail).on("response", (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      const declared = Number(response.headers["content-length"]);
      const tooLarge = () => fail(new HttpError("too_large", url.origin, `${maxReplyBytes / 2 ** 20} MiB`));
      if (declared > maxReplyBytes) return tooLarge();
      // A body of known length is collected in place, because joining its chunks would hold a large state twice.
      const whole = declared > 0 ? Buffer.allocUnsafe(declared) : undefined;
      response
        .on("data", (chunk: Buffer) => {
          size += chunk.length;
          if (size > maxReplyBytes) tooLarge();
          else if (whole) chunk.copy(whole, size - chunk.length);
          else chunks.push(chunk);
        })
        .on("error", fail)
        .on("end", () =>
          resolve({
            status: response.statusCode ?? 0,
            headers: response.headers,
            body: whole?.subarray(0, size) ?? Buffer.concat(chunks),
          }),
        );
    });
    request.end(body);
  })
    .catch((error: unknown) => {
      throw signal.aborted ? signal.reason : fromSystemError(error, url.origin);
    })
    .finally(() => release());
}
