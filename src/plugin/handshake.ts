// This is how any plugin meets its host, whatever it serves.
import { writeSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { type Listener, listenOnLoopback, listenOnSocket } from "./listen.js";
import { describeCrash, log } from "./log.js";
import { createPinnedServer } from "./mutual-tls.js";

export const magicCookie = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
const hostCheckMilliseconds = 200;

export function startedByHost(): boolean {
  return process.env.TF_PLUGIN_MAGIC_COOKIE === magicCookie;
}

/** From here on the host decides when this process ends, unless the host itself dies. */
export function followHost(): void {
  // Ctrl-C reaches the whole process group; the host answers it by calling StopProvider.
  process.on("SIGINT", () => {});
  // A hang-up reaches the whole group too. A host that survives it still needs its calls answered, and if the host
  // dies, `exitWithHost` ends this process.
  process.on("SIGHUP", () => {});
  exitWithHost();
}

/** Listens, and tells the host where. `accept` gets only the host's own connections. */
export async function awaitHost(protocolVersion: number, accept: (socket: Socket) => void): Promise<void> {
  const hostCertificate = process.env.PLUGIN_CLIENT_CERT;
  const pinned = hostCertificate ? createPinnedServer(hostCertificate, accept) : undefined;
  const { network, address } = await listen(pinned?.server ?? createServer(accept));
  const certificate = pinned?.certificate.toString("base64").replace(/=+$/, "") ?? "";
  // process.stdout is avoided, because Node would have to set it up for this one line.
  writeSync(1, `1|${protocolVersion}|${network}|${address}|grpc|${certificate}\n`);
}

export async function listen(server: Server): Promise<Listener> {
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
