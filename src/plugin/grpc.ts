import type { Socket } from "node:net";
// The package's index also loads its client, resolvers and load balancers, which a plugin never uses.
import { Server } from "@grpc/grpc-js/build/src/server.js";
import type { ServerUnaryCall, sendUnaryData } from "@grpc/grpc-js/build/src/server-call.js";
import { ServerCredentials } from "@grpc/grpc-js/build/src/server-credentials.js";
import { describeCrash, log } from "./log.js";

/** Unary calls by their full gRPC path, from encoded request to encoded reply. */
export type Methods = Record<string, (request: Uint8Array) => Promise<Uint8Array>>;

const maxMessageBytes = 256 * 1024 * 1024;
const internalError = 13;

/** Returns the function that serves `methods` on a connection whose peer is already trusted. */
export function createGrpcServer(methods: Methods): (socket: Socket) => void {
  const server = new Server({
    "grpc.max_receive_message_length": maxMessageBytes,
    "grpc.max_send_message_length": maxMessageBytes,
    "grpc.enable_channelz": 0,
  });
  for (const [path, method] of Object.entries(methods)) {
    server.register(
      path,
      (call: ServerUnaryCall<Uint8Array, Uint8Array>, reply: sendUnaryData<Uint8Array>) => {
        method(call.request).then(
          (response) => reply(null, response),
          (error) => {
            log("error", "A call failed", { path, cause: describeCrash(error) });
            reply({ code: internalError, details: "The provider could not read this request." });
          },
        );
      },
      (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength),
      (bytes): Uint8Array => bytes,
      "unary",
    );
  }
  return server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection;
}
