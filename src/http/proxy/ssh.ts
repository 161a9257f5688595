import { createHash } from "node:crypto";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import ssh2, { type Client } from "ssh2";
import { ProxyError } from "../errors.js";
import { describe, type Endpoint, type Jumpbox } from "./address.js";
import type { KnownHost } from "./known-hosts.js";
import { readKnownHost, readPrivateKey } from "./ssh-files.js";
import { dial, forbidden, hungUp, type Tunnel, targetUnreachable } from "./tunnel.js";

// A connection that a firewall has forgotten is noticed in 20 s, which leaves a default deadline time to reconnect.
const liveness = { readyTimeout: 20_000, keepaliveInterval: 5000, keepaliveCountMax: 3 };
const administrativelyProhibited = 1;

/**
 * All connections are forwarded over one SSH connection, which is made on first use and lasts until `lifetime` ends.
 */
export function sshTunnel(jumpbox: Jumpbox, lifetime: AbortSignal): Tunnel {
  const privateKey = readPrivateKey(jumpbox);
  const known = readKnownHost(jumpbox);
  let shared: Promise<Client> | undefined;

  function connect(): Promise<Client> {
    const forget = () => {
      if (shared === connecting) shared = undefined;
    };
    const connecting: Promise<Client> = dial(jumpbox, lifetime).then((socket) =>
      logIn(socket.on("close", forget), jumpbox, privateKey, known),
    );
    connecting.catch(forget);
    return connecting;
  }

  return async (target, signal) => {
    shared ??= connect();
    const client = await shared;
    signal.throwIfAborted();
    const channel = await forward(client, target).catch((error: unknown) => {
      throw forwardFailure(jumpbox, error);
    });
    // A channel that is not read to its end is never released.
    const release = () => channel.resume().destroy();
    if (signal.aborted) release();
    else signal.addEventListener("abort", release);
    return channel;
  };
}

function logIn(sock: Socket, jumpbox: Jumpbox, privateKey: string, known: KnownHost | undefined): Promise<Client> {
  return new Promise((resolve, reject) => {
    const client = new ssh2.Client();
    const fail = (error: ProxyError) => {
      reject(error);
      sock.destroy();
    };
    const hostVerifier = (key: Buffer) => {
      const verdict = known?.judge(key) ?? "known";
      // The rejection only gives the reason. ssh2 stops the handshake itself, before any login.
      if (verdict !== "known") reject(wrongHostKey(jumpbox, key, verdict));
      return verdict === "known";
    };
    client
      .on("ready", () => resolve(client))
      .on("error", (error) => fail(loginFailure(jumpbox, error.level)))
      .on("close", () => fail(hungUp(jumpbox)))
      .connect({
        sock,
        username: jumpbox.user,
        privateKey,
        hostVerifier,
        algorithms: known && { serverHostKey: known.algorithms },
        ...liveness,
      });
  });
}

function forward(client: Client, { host, port }: Endpoint): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    client.forwardOut("127.0.0.1", 0, host, port, (error, channel) => (error ? reject(error) : resolve(channel)));
  });
}

function wrongHostKey(jumpbox: Jumpbox, key: Buffer, verdict: "unknown" | "revoked"): ProxyError {
  const fingerprint = `SHA256:${createHash("sha256").update(key).digest("base64").replace(/=+$/, "")}`;
  const fault = verdict === "revoked" ? "marks as revoked" : "does not list for it";
  return new ProxyError(
    `${describe(jumpbox)} showed a host key that known-hosts ${fault} (${fingerprint}). Ask its operator for the right key before you change the file.`,
  );
}

function loginFailure(jumpbox: Jumpbox, level: string | undefined): ProxyError {
  if (level === "client-authentication") {
    return new ProxyError(
      `${describe(jumpbox)} refused the key for the user ${JSON.stringify(jumpbox.user)}. Check the user and private-key.`,
    );
  }
  if (level === "handshake") {
    return new ProxyError(
      `${describe(jumpbox)} agreed on no SSH algorithms. If known-hosts is given, check that it lists a key that the host still has.`,
    );
  }
  return hungUp(jumpbox);
}

function forwardFailure(jumpbox: Jumpbox, error: unknown): ProxyError {
  const reason = error instanceof Error && "reason" in error ? error.reason : undefined;
  if (reason === administrativelyProhibited) return forbidden(jumpbox, "TCP forwarding is prohibited");
  return typeof reason === "number" ? targetUnreachable(jumpbox, `SSH reason ${reason}`) : hungUp(jumpbox);
}
