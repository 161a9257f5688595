import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { errorCode, ProxyError } from "../errors.js";
import { describe, type ProxyAddress } from "./address.js";
import type { Endpoint } from "./endpoint.js";

/** A tunnel opens one connection to `target` through a proxy. `signal` ends the connection, even while it opens. */
export type Tunnel = (target: Endpoint, signal: AbortSignal) => Promise<Duplex>;

export function dial(proxy: ProxyAddress, signal: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const { host, port } = proxy;
    const socket = connect({ host, port, signal, noDelay: true, keepAlive: true }, () => resolve(socket));
    // An idle tunnel must not keep the process alive. While a request waits, its deadline does.
    socket.unref().on("error", (error) => {
      const reason = `${describe(proxy)} is unreachable (${errorCode(error)}). Check the address, and that it is running.`;
      reject(new ProxyError(reason, { transient: true }));
    });
  });
}

export function hungUp(proxy: ProxyAddress): ProxyError {
  const reason = `${describe(proxy)} hung up or did not answer. Check that the scheme and the port are right.`;
  return new ProxyError(reason, { transient: true });
}

export function refusedLogin(proxy: ProxyAddress): ProxyError {
  return new ProxyError(
    `${describe(proxy)} refused the login. Give the right one as user:password@ before the host, percent-encoded.`,
  );
}

export function forbidden(proxy: ProxyAddress, detail: string): ProxyError {
  return new ProxyError(
    `${describe(proxy)} does not allow the connection (${detail}). Have it allow the server's host and port.`,
  );
}

export function targetUnreachable(proxy: ProxyAddress, detail: string): ProxyError {
  const reason = `${describe(proxy)} cannot connect to the server (${detail}). Check the server's address, and that it is running.`;
  return new ProxyError(reason, { transient: true });
}
