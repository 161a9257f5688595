import { validateHeaderValue } from "node:http";
import { type ClientHttp2Session, connect, constants, sensitiveHeaders } from "node:http2";
import type { TLSSocket } from "node:tls";
import { HttpError } from "./errors.js";
import type { Message, Receiver } from "./exchange.js";

// With the default of 64 KiB, replies would wait a round trip for each 64 KiB that they come to.
const windowBytes = 16 * 2 ** 20;
// Past this, Node refuses streams. The default of 10 is less than ten large writes at once.
const maxSessionMemoryMegabytes = 1024;

/** Starts HTTP/2 on a connection that has agreed to it. */
export function startSession(url: URL, socket: TLSSocket): ClientHttp2Session {
  const session = connect(url.origin, {
    createConnection: () => socket,
    maxSessionMemory: maxSessionMemoryMegabytes,
    settings: { enablePush: false, initialWindowSize: windowBytes },
  });
  // Each stream is told of the session's failure too.
  session.on("error", () => {}).once("connect", () => session.destroyed || session.setLocalWindowSize(windowBytes));
  return session;
}

/** Sends one request as a stream of the session. */
export function startStream(session: ClientHttp2Session, message: Message, { receive, fail }: Receiver) {
  const { method, url, headers = {}, body } = message;
  // Node checks this for HTTP/1.1 only.
  for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, value);
  const stream = session.request(
    {
      ":method": method,
      ":authority": url.host,
      ":path": url.pathname + url.search,
      ...headers,
      // A credential stays out of the compression table, where the length of later requests could tell of it.
      [sensitiveHeaders]: Object.keys(headers),
    },
    { endStream: body === undefined },
  );
  let missingBytes = Number.POSITIVE_INFINITY;
  // Node ends the body of a cancelled stream, or of a lost connection, as if it were whole.
  const requireWhole = () => {
    if (missingBytes > 0 || (stream.rstCode ?? 0) !== constants.NGHTTP2_NO_ERROR || !stream.readableEnded)
      fail(new HttpError("interrupted", url.origin, "the reply broke off"));
  };
  stream
    .on("error", fail)
    .on("end", requireWhole)
    .on("close", () => stream.readableEnded || requireWhole())
    .on("response", (replyHeaders) => {
      missingBytes = method === "HEAD" ? 0 : Number(replyHeaders["content-length"] ?? 0);
      stream.on("data", (chunk: Buffer) => {
        missingBytes -= chunk.length;
      });
      receive(replyHeaders[":status"] ?? 0, replyHeaders, stream);
    });
  if (body !== undefined) stream.end(body);
  return stream;
}
