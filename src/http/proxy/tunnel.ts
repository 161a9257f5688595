import { connect, type Socket } from "node:net";
import { Duplex } from "node:stream";
import { errorCode, ProxyError } from "../errors.js";
import { describe, type Endpoint, type ProxyAddress } from "./address.js";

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

/**
 * A TunnelSocket stands in for a tunnel that may not be open yet. An agent pools it like any socket, so whatever
 * destroys a request or the pool also ends a handshake with the proxy that is still under way.
 */
export class TunnelSocket extends Duplex {
  readonly #ended = new AbortController();
  readonly #opened: Promise<void>;
  #stream: Duplex | undefined;

  constructor(open: (signal: AbortSignal) => Promise<Duplex>) {
    super({ allowHalfOpen: false });
    this.#opened = open(this.#ended.signal).then(
      (stream) => this.#attach(stream),
      (error: Error) => void this.destroy(error),
    );
  }

  #attach(stream: Duplex): void {
    if (this.destroyed) return;
    this.#stream = stream;
    const end = () => {
      this.push(null);
      // Nothing reads an idle socket, and the pool only drops one that has seen its end.
      this.read(0);
    };
    stream
      .on("data", (chunk: Buffer) => {
        if (!this.destroyed && !this.push(chunk)) stream.pause();
      })
      .on("end", end)
      .on("close", end)
      .on("error", (error) => this.destroy(error))
      .resume();
  }

  override _read(): void {
    this.#stream?.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error | null) => void): void {
    if (this.#stream) this.#stream.write(chunk, done);
    else void this.#opened.then(() => this.#stream?.write(chunk, done));
  }

  override _final(done: () => void): void {
    this.#stream?.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#ended.abort();
    done(error);
  }

  // An agent calls these on a socket that it pools. The connection to the proxy has its own settings.
  setKeepAlive = () => this;
  setTimeout = () => this;
  ref = () => this;
  unref = () => this;
}
