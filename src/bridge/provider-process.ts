// Towards the provider, the bridge plays the host.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { type ClientHttp2Session, connect } from "node:http2";
import type { Readable } from "node:stream";
import { connect as connectTls } from "node:tls";
import { createPluginCertificate, type PluginCertificate } from "../plugin/certificate.js";
import { magicCookie } from "../plugin/handshake.js";
import { sessionOptions, widenWindow } from "./relay.js";
import type { Protocol } from "./schema.js";

/** The message says why the provider could not be started or trusted, and holds no secret. */
export class StartFailure extends Error {}

interface ProviderProcess {
  stderr: Readable;
  /** Rejects with a StartFailure if the provider ends first, or says something else. */
  handshake: Promise<{ protocol: Protocol; connect(): Promise<ClientHttp2Session> }>;
  /** Gives the exit status, or 1 after a signal. */
  ended: Promise<number>;
  kill(): void;
}

/** The provider's connection has mutual TLS even if the host's has none. */
export function startProvider(executable: string): ProviderProcess {
  const { env } = process;
  const ours = createPluginCertificate();
  const offered = (env.PLUGIN_PROTOCOL_VERSIONS ?? "5,6").split(",").filter((version) => ["5", "6"].includes(version));
  const child = spawn(executable, [], {
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      ...env,
      TF_PLUGIN_MAGIC_COOKIE: magicCookie,
      PLUGIN_PROTOCOL_VERSIONS: offered.join(),
      PLUGIN_CLIENT_CERT: ours.cert,
      PLUGIN_MULTIPLEX_GRPC: undefined,
    },
  });
  endWithThisProcess(child);
  const ended = once(child, "exit").then(
    ([status]) => status ?? 1,
    () => 1,
  );
  const handshake = firstLine(child, child.stdout).then((line) => {
    const [, version, network, address = "", certificate = ""] =
      /^1\|([56])\|(unix|tcp)\|(.+)\|grpc\|([^|\s]+)/.exec(line) ?? [];
    if (!version) throw new StartFailure(`It does not offer plugin protocol 5 or 6 over mutual TLS, but says: ${line}`);
    const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(address) ?? [];
    const target = network === "unix" ? { path: address } : { host, port: Number(port) };
    const protocol: Protocol = version === "5" ? 5 : 6;
    return { protocol, connect: () => connectPinned(target, ours, Buffer.from(certificate, "base64")) };
  });
  return { stderr: child.stderr, handshake, ended, kill: () => child.kill("SIGKILL") };
}

function firstLine(child: ChildProcess, stdout: Readable): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = "";
    stdout.setEncoding("utf8").on("data", (piece: string) => {
      if (!text.includes("\n")) text += piece;
      if (text.includes("\n")) resolve(text.slice(0, text.indexOf("\n")));
    });
    child.on("error", (error: NodeJS.ErrnoException) => reject(new StartFailure(`It cannot be run (${error.code}).`)));
    child.on("close", (status, signal) =>
      reject(new StartFailure(`It ended at once, with ${signal ?? `status ${status}`}.`)),
    );
  });
}

/** Nothing is sent unless the peer holds exactly the certificate of the handshake. */
async function connectPinned(
  target: { path?: string; host?: string; port?: number },
  { cert, key }: PluginCertificate,
  theirs: Buffer,
) {
  const socket = connectTls({
    ...target,
    cert,
    key,
    ca: [],
    rejectUnauthorized: false,
    servername: "localhost",
    ALPNProtocols: ["h2"],
  });
  await once(socket, "secureConnect").catch((error: NodeJS.ErrnoException) => {
    throw new StartFailure(`It cannot be reached over TLS (${error.code}).`);
  });
  if (!socket.getPeerX509Certificate()?.raw.equals(theirs)) {
    socket.destroy();
    throw new StartFailure("It shows another certificate than the one that it announced.");
  }
  // An error also closes the session, which is what callers watch.
  const session = connect("https://localhost", { ...sessionOptions, createConnection: () => socket });
  return session.on("error", () => {}).on("connect", widenWindow);
}

/**
 * A provider does not notice that its parent has died, and a killed process runs no handler. So a shell waits on a pipe
 * from this process, and kills the provider if the pipe closes without a word. On Windows, Node's children end with it.
 */
function endWithThisProcess(child: ChildProcess): void {
  if (process.platform === "win32" || child.pid === undefined) return;
  const watcher = spawn("/bin/sh", ["-c", 'read -r word || kill -9 "$0"', String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    // In a session of its own, the shell is spared by Ctrl-C.
    detached: true,
    env: {},
  });
  watcher.on("error", () => process.on("exit", () => child.kill("SIGKILL"))).unref();
  watcher.stdin.on("error", () => {});
  child.on("exit", () => watcher.stdin.end("ended\n"));
}
