import { createServer } from "node:net";
import { createGrpcServer, type Methods } from "./grpc.js";
import { awaitHost, followHost, listen } from "./handshake.js";

const protocolVersion = 6;

/** The promise resolves once the host can connect. The process then serves it until it asks for shutdown or dies. */
export async function serve(methods: Methods): Promise<void> {
  const offered = process.env.PLUGIN_PROTOCOL_VERSIONS;
  if (offered && !offered.split(",").includes(String(protocolVersion))) {
    throw new Error(`This provider needs plugin protocol ${protocolVersion}. Upgrade to Terraform 1.0 or to OpenTofu.`);
  }
  followHost();
  const accept = createGrpcServer({
    ...methods,
    "/plugin.GRPCController/Shutdown": async () => {
      // The host reads a closed connection as a finished shutdown, so there is no reply to wait for.
      process.exit(0);
    },
  });
  await awaitHost(protocolVersion, accept);
}

/** Any number of hosts may connect, without TLS, until Ctrl-C. The result is the value for `TF_REATTACH_PROVIDERS`. */
export async function serveForDebugging(methods: Methods, source: string): Promise<string> {
  process.on("SIGINT", () => process.exit(0));
  const { network, address } = await listen(createServer(createGrpcServer(methods)));
  const Addr = { Network: network, String: address };
  return JSON.stringify({
    [source]: { Protocol: "grpc", ProtocolVersion: protocolVersion, Pid: process.pid, Test: true, Addr },
  });
}
