import { type ClientHttp2Session, constants } from "node:http2";
import { connect, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls, type TLSSocket } from "node:tls";
import type { Channel, Message, Receiver } from "./exchange.js";
import { http1Channel, type Route } from "./http1.js";
import { startSession, startStream } from "./http2.js";
import { endpointOf } from "./proxy/address.js";

const keepAliveMilliseconds = 1000;

/**
 * All requests share one HTTP/2 connection. Once the server has declined HTTP/2, the channel uses HTTP/1.1 for good.
 */
export function negotiatingChannel(route: Route): Channel {
  let current: SharedConnection | undefined;
  let http1: Channel | undefined;
  const fallBack = (opened: TLSSocket) => {
    if (http1) opened.destroy();
    http1 ??= http1Channel(route, opened);
    return http1;
  };

  return (message, receiver) => {
    if (http1) return http1(message, receiver);
    if (!current?.takesRequests) current = new SharedConnection(route, fallBack);
    return current.send(message, receiver);
  };
}

/**
 * A shared connection offers HTTP/2 to the server. As with HTTP/1.1, a request that fails takes its connection out of
 * use, because the connection may have gone silent. Other requests may still be on it, so it closes only after the last
 * of them.
 */
class SharedConnection {
  readonly #route: Route;
  readonly #fallBack: (opened: TLSSocket) => Channel;
  readonly #socket: Duplex;
  readonly #opened: Promise<Channel>;
  #session: ClientHttp2Session | undefined;
  #isHandedOver = false;
  #isRetired = false;
  #requests = 0;

  constructor(route: Route, fallBack: (opened: TLSSocket) => Channel) {
    this.#route = route;
    this.#fallBack = fallBack;
    // An idle connection must not keep the process alive. While a request waits, its deadline does.
    this.#socket =
      route.tunnel?.() ??
      connect({
        ...endpointOf(route.url),
        noDelay: true,
        keepAlive: true,
        keepAliveInitialDelay: keepAliveMilliseconds,
      }).unref();
    route.lifetime.addEventListener("abort", this.#close);
    this.#socket.on("close", () => route.lifetime.removeEventListener("abort", this.#close));
    this.#opened = handshake(this.#socket, route).then((secured) => this.#speak(secured));
  }

  /** Node closes a session when the server sends GOAWAY, and fails the streams that the server will not answer. */
  get takesRequests(): boolean {
    return !this.#isRetired && !this.#session?.closed && !this.#session?.destroyed;
  }

  send(message: Message, receiver: Receiver): () => void {
    this.#requests++;
    let isOver = false;
    let giveUp = () => {};
    const leave = () => {
      if (isOver) return;
      isOver = true;
      if (--this.#requests === 0 && this.#isRetired) this.#close();
    };
    const receive: Receiver["receive"] = (status, headers, body) =>
      receiver.receive(status, headers, body.on("end", leave));
    this.#opened
      .then((channel) => {
        if (!isOver) giveUp = channel(message, { receive, fail: receiver.fail });
      })
      .catch(receiver.fail);
    return () => {
      this.#isRetired = true;
      giveUp();
      leave();
    };
  }

  #speak(secured: TLSSocket): Channel {
    if (secured.alpnProtocol !== "h2") {
      this.#isHandedOver = true;
      return this.#fallBack(secured);
    }
    const session = startSession(this.#route.url, secured);
    this.#session = session;
    return (message, receiver) => {
      const stream = startStream(session, message, receiver);
      return () => stream.close(constants.NGHTTP2_CANCEL);
    };
  }

  readonly #close = () => {
    if (this.#isHandedOver) return;
    this.#session?.destroy();
    // A session alone would wait for the server's goodbye, which a silent one never says.
    this.#socket.destroy();
  };
}

function handshake(socket: Duplex, { url, tunnel, tls }: Route): Promise<TLSSocket> {
  const { host } = endpointOf(url);
  return new Promise((resolve, reject) => {
    function secure(): void {
      const options = { socket, host, servername: isIP(host) ? "" : host, ALPNProtocols: ["h2", "http/1.1"] };
      const secured = connectTls({ ...options, ...tls() }, () => resolve(secured)).on("error", reject);
    }
    const soon = (step: () => unknown) => () => void Promise.resolve().then(step).catch(reject);
    socket.on("error", reject);
    if (tunnel) secure();
    // The TLS options are slow to make, so they are made while the first packet travels.
    else socket.once("connectionAttempt", soon(tls)).once("connect", soon(secure));
  });
}
