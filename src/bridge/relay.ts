// The bridge relays gRPC as plain HTTP/2. So a call that it does not know passes too, whether it streams or not.
import {
  type ClientHttp2Session,
  constants,
  createServer,
  type IncomingHttpHeaders,
  type OutgoingHttpHeaders,
  type ServerHttp2Stream,
} from "node:http2";
import type { Socket } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import type { Readable } from "node:stream";
import { limitHeapGrowthWhenBusy } from "../plugin/heap.js";
import { describeCrash, log } from "../plugin/log.js";

/** Makes a call to the provider with one encoded request, and gives each encoded reply. */
export type Call = (path: string, request: Uint8Array) => AsyncIterable<Uint8Array>;

/** Each key is the full gRPC path of a call that takes one request. Its function answers in the provider's place. */
export type Interceptors = Record<string, (request: Uint8Array, call: Call) => AsyncIterable<Uint8Array>>;

const windowBytes = 16 * 2 ** 20;

/** With HTTP/2's default window of 64 KiB, a large schema would take hundreds of round trips. */
export const sessionOptions = { maxSessionMemory: 1024, settings: { initialWindowSize: windowBytes } };
export const widenWindow = (session: Pick<ClientHttp2Session, "setLocalWindowSize">) =>
  session.setLocalWindowSize(windowBytes);

const grpcHeaders = { "content-type": "application/grpc", te: "trailers" };

/** The provider ended a call with a status other than OK. The status is undefined if the call broke off. */
export class CallFailure extends Error {
  constructor(
    readonly status: string | undefined,
    readonly details = "",
  ) {
    super(`The call ended with gRPC status ${status}.`);
  }
}

function framed(message: Uint8Array): Uint8Array[] {
  const header = Buffer.alloc(5);
  header.writeUInt32BE(message.length, 1);
  return [header, message];
}

async function* messagesOf(stream: Readable): AsyncGenerator<Buffer> {
  let [pieces, size, needed]: [Buffer[], number, number] = [[], 0, 5];
  for await (const piece of stream.iterator({ destroyOnReturn: false })) {
    pieces.push(piece);
    size += piece.length;
    if (size < needed) continue;
    let bytes = pieces.length === 1 ? piece : Buffer.concat(pieces);
    for (;;) {
      needed = 5 + (bytes.length < 5 ? 0 : bytes.readUInt32BE(1));
      if (bytes.length < needed) break;
      yield bytes.subarray(5, needed);
      bytes = bytes.subarray(needed);
    }
    [pieces, size] = [[bytes], bytes.length];
  }
}

/** Gives the one message of a call that does not stream. */
export async function only(messages: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  let last: Uint8Array = new Uint8Array();
  for await (const message of messages) last = message;
  return last;
}

export function callsOver(session: ClientHttp2Session, signal?: AbortSignal): Call {
  return async function* (path, request) {
    let ending: IncomingHttpHeaders = {};
    try {
      const stream = session.request({ ":method": "POST", ":path": path, ...grpcHeaders }, { signal });
      // A call that fails before its first reply has its status in the headers.
      for (const event of ["response", "trailers"]) stream.on(event, (headers) => (ending = headers));
      yield* messagesOf(stream.end(Buffer.concat(framed(request))));
    } catch {
      throw new CallFailure(undefined);
    }
    const [status, details] = [ending["grpc-status"]?.toString(), ending["grpc-message"]?.toString()];
    if (status !== "0") throw new CallFailure(status, details);
  };
}

/**
 * The result serves a connection from the host. When the provider dies, calls in flight get no answer: this process
 * ends too, once it has passed on the provider's last words, and the host then reports the crash as it would otherwise.
 */
export function createRelay(
  connecting: Promise<ClientHttp2Session>,
  interceptors: Interceptors,
  redact: (text: string) => string,
): (socket: Socket) => void {
  /** A status message is percent-encoded. */
  const redactStatus = (details: string) => encodeURIComponent(redact(percentDecoded(details)));

  async function intercept(stream: ServerHttp2Stream, provider: ClientHttp2Session, answer: Interceptors[string]) {
    const cancel = new AbortController();
    stream.on("close", () => stream.rstCode && cancel.abort());
    let trailers: OutgoingHttpHeaders = { "grpc-status": "0" };
    stream.respond({ ":status": 200, "content-type": grpcHeaders["content-type"] }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    try {
      for await (const reply of answer(await only(messagesOf(stream)), callsOver(provider, cancel.signal)))
        for (const bytes of framed(reply)) stream.write(bytes);
    } catch (error) {
      if (stream.destroyed || provider.destroyed || provider.closed) return;
      if (!(error instanceof CallFailure)) log("error", "The bridge failed", { cause: describeCrash(error) });
      const { status = "13", details } =
        error instanceof CallFailure ? error : new CallFailure("13", "The bridge could not handle this call.");
      trailers = { "grpc-status": status, "grpc-message": redactStatus(details) };
    }
    stream.end();
  }

  function pass(stream: ServerHttp2Stream, provider: ClientHttp2Session, headers: IncomingHttpHeaders): void {
    const outgoing = provider.request(headers).on("error", () => {});
    let trailers: IncomingHttpHeaders | undefined;
    stream.pipe(outgoing);
    stream.on("close", () => outgoing.close(constants.NGHTTP2_CANCEL));
    stream.on("wantTrailers", () => stream.sendTrailers(trailers ?? {}));
    outgoing.on("trailers", (sent) => (trailers = sent));
    outgoing.on("response", (sent, flags) => {
      const endStream = Boolean(flags & constants.NGHTTP2_FLAG_END_STREAM);
      if (stream.destroyed || stream.closed) return;
      stream.respond(sent, { endStream, waitForTrailers: !endStream });
      outgoing.on("end", () => trailers && stream.end()).pipe(stream, { end: false });
    });
    outgoing.on("close", () => {
      if (outgoing.rstCode && !provider.destroyed && !provider.closed) stream.close(outgoing.rstCode);
    });
  }

  const server = createServer(sessionOptions).on("session", widenWindow);
  server.on("stream", async (stream, headers) => {
    limitHeapGrowthWhenBusy();
    // The host may cancel a call at any time, which is no failure.
    stream.on("error", () => {});
    const provider = await connecting;
    if (stream.destroyed || stream.closed || provider.destroyed || provider.closed) return;
    const answer = interceptors[headers[":path"] ?? ""];
    if (answer) await intercept(stream, provider, answer);
    else pass(stream, provider, headers);
  });
  return (socket) => server.emit("connection", socket);
}
