import type { Socket } from "node:net";
// The package's index also loads its client, resolvers and load balancers, which a plugin never uses.
import { Server } from "@grpc/grpc-js/build/src/server.js";
import type { ServerUnaryCall, ServerWritableStream, sendUnaryData } from "@grpc/grpc-js/build/src/server-call.js";
import { ServerCredentials } from "@grpc/grpc-js/build/src/server-credentials.js";
import { limitHeapGrowthWhenBusy } from "./heap.js";
import { describeCrash, log } from "./log.js";

type Unary = (request: Uint8Array) => Promise<Uint8Array>;

/** A streaming call sends any number of replies, and has ended when its promise settles. */
interface Streaming {
  stream(request: Uint8Array, send: (reply: Uint8Array) => void): Promise<void>;
}

/** Each key is the full gRPC path of a call, whose request and replies are passed as encoded bytes. */
export type Methods = Record<string, Unary | Streaming>;

const maxMessageBytes = 256 * 1024 * 1024;
const internalError = 13;

const toBuffer = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
const asItIs = (bytes: Uint8Array) => bytes;

function failureOf(path: string, error: unknown) {
  log("error", "A call failed", { path, cause: describeCrash(error) });
  return { code: internalError, details: "The provider could not read this request." };
}

function unaryHandler(path: string, method: Unary) {
  return (call: ServerUnaryCall<Uint8Array, Uint8Array>, reply: sendUnaryData<Uint8Array>) => {
    limitHeapGrowthWhenBusy();
    method(call.request).then(
      (response) => reply(null, response),
      (error) => reply(failureOf(path, error)),
    );
  };
}

function streamingHandler(path: string, { stream }: Streaming) {
  return (call: ServerWritableStream<Uint8Array, Uint8Array>) => {
    stream(call.request, (reply) => call.write(reply)).then(
      () => call.end(),
      (error) => call.emit("error", failureOf(path, error)),
    );
  };
}

/** The server checks no credentials, so it must be given only connections whose peer is already trusted. */
export function createGrpcServer(methods: Methods): (socket: Socket) => void {
  const server = new Server({
    "grpc.max_receive_message_length": maxMessageBytes,
    "grpc.max_send_message_length": maxMessageBytes,
    "grpc.enable_channelz": 0,
  });
  for (const [path, method] of Object.entries(methods)) {
    if ("stream" in method) server.register(path, streamingHandler(path, method), toBuffer, asItIs, "serverStream");
    else server.register(path, unaryHandler(path, method), toBuffer, asItIs, "unary");
  }
  return server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection;
}
