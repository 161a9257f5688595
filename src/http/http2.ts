import { validateHeaderValue } from "node:http";
import { type ClientHttp2Session, connect, constants, sensitiveHeaders } from "node:http2";
import type { TLSSocket } from "node:tls";
import { HttpError } from "./errors.js";
import type { Message, Receiver } from "./exchange.js";

// With the default window of 64 KiB, replies would wait a round trip after every 64 KiB.
const windowBytes = 16 * 2 ** 20;
// Node refuses new streams above this limit. Its default of 10 MB is too small for ten large writes at once.
const maxSessionMemoryMegabytes = 1024;

/** The server must already have agreed to HTTP/2 in the TLS handshake of `socket`. */
export function startSession(url: URL, socket: TLSSocket): ClientHttp2Session {
  const session = connect(url.origin, {
    createConnection: () => socket,
    maxSessionMemory: maxSessionMemoryMegabytes,
    settings: { enablePush: false, initialWindowSize: windowBytes },
  });
  // The session's error can be ignored, because each of its streams is told of the failure too.
  session.on("error", () => {}).once("connect", () => session.destroyed || session.setLocalWindowSize(windowBytes));
  return session;
}

export function startStream(session: ClientHttp2Session, message: Message, { receive, fail }: Receiver) {
  const { method, url, headers = {}, body } = message;
  // Node itself checks header values only for HTTP/1.1.
  for (const [name, value] of Object.entries(headers)) validateHeaderValue(name, value);
  const stream = session.request(
    {
      ":method": method,
      ":authority": url.host,
      ":path": url.pathname + url.search,
      ...headers,
      // Headers stay out of the compression table, or the length of later requests could give a credential away.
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
