import { writeSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { createGrpcServer, type Methods } from "./grpc.js";
import { type Listener, listenOnLoopback, listenOnSocket } from "./listen.js";
import { describeCrash, log } from "./log.js";
import { createPinnedServer } from "./mutual-tls.js";

const magicCookie = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const protocolVersion = 6;
const hostCheckMilliseconds = 200;

export function startedByHost(): boolean {
  return process.env.TF_PLUGIN_MAGIC_COOKIE === magicCookie;
}

/** The promise resolves once the host can connect. The process then serves it until it asks for shutdown or dies. */
export async function serve(methods: Methods): Promise<void> {
  const { PLUGIN_PROTOCOL_VERSIONS: offered, PLUGIN_CLIENT_CERT: hostCertificate } = process.env;
  if (offered && !offered.split(",").includes(String(protocolVersion))) {
    throw new Error(`This provider needs plugin protocol ${protocolVersion}. Upgrade to Terraform 1.0 or to OpenTofu.`);
  }

  // Ctrl-C reaches the whole process group; the host answers it by calling StopProvider.
  process.on("SIGINT", () => {});
  // A hang-up reaches the whole group too. A host that survives it still needs its calls answered, and if the host
  // dies, `exitWithHost` ends this process.
  process.on("SIGHUP", () => {});
  exitWithHost();

  const accept = createGrpcServer({
    ...methods,
    "/plugin.GRPCController/Shutdown": async () => {
      // The host reads a closed connection as a finished shutdown, so there is no reply to wait for.
      process.exit(0);
    },
  });
  const pinned = hostCertificate ? createPinnedServer(hostCertificate, accept) : undefined;
  const { network, address } = await listen(pinned?.server ?? createServer(accept));
  const certificate = pinned?.certificate.toString("base64").replace(/=+$/, "") ?? "";
  // process.stdout is avoided, because Node would have to set it up for this one line.
  writeSync(1, `1|${protocolVersion}|${network}|${address}|grpc|${certificate}\n`);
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

async function listen(server: Server): Promise<Listener> {
  const listener = await (process.platform === "win32" ? listenOnLoopback : listenOnSocket)(server, process.env);
  process.on("exit", listener.cleanUp);
  process.on("SIGTERM", () => process.exit(0));
  // Node's own report would print the error's message and properties.
  process.on("uncaughtException", (error) => {
    log("error", "The provider crashed", { cause: describeCrash(error) });
    process.exit(1);
  });
  return listener;
}

function exitWithHost(): void {
  const host = process.ppid;
  setInterval(() => {
    // Unix gives an orphan a new parent; Windows keeps reporting the dead one.
    if (process.ppid !== host || (process.platform === "win32" && !isRunning(host))) process.exit(1);
  }, hostCheckMilliseconds).unref();
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
