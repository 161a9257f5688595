import { Agent as HttpAgent, request as startRequest } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import type { Duplex } from "node:stream";
import { type ConnectionOptions, connect as connectTls, type TLSSocket } from "node:tls";
import type { Channel } from "./exchange.js";

export interface Route {
  url: URL;
  /** The tunnel opens a connection through the origin's proxy. An origin without a proxy has none. */
  tunnel: (() => Duplex) | undefined;
  tls(): ConnectionOptions;
  lifetime: AbortSignal;
}

const pooling = { keepAlive: true, maxFreeSockets: 256, noDelay: true };

/** The channel pools its connections. The first request takes `opened`, on which the server has declined HTTP/2. */
export function http1Channel(route: Route, opened?: TLSSocket): Channel {
  const agent = route.url.protocol === "https:" ? secureAgent(route, opened) : plainAgent(route);
  route.lifetime.addEventListener("abort", () => agent.destroy());

  return ({ method, url, headers, body }, { receive, fail }) => {
    const request = startRequest(url, { agent, method, headers })
      .on("error", fail)
      .on("response", (response) => receive(response.statusCode ?? 0, response.headers, response))
      .end(body);
    return () => request.destroy();
  };
}

const plainAgent = ({ tunnel }: Route) => Object.assign(new HttpAgent(pooling), tunnel && { createConnection: tunnel });

function secureAgent({ tunnel, tls }: Route, opened: TLSSocket | undefined): HttpAgent {
  const agent = new HttpsAgent({ ...pooling, ...tls() });
  const connectDirectly = agent.createConnection.bind(agent);
  const unused = opened ? [opened] : [];
  // The agent hands its own TLS options on, so the server is verified exactly as it is without a proxy.
  const createConnection = (options: ConnectionOptions) =>
    unused.pop() ?? (tunnel ? connectTls({ ...options, socket: tunnel() }) : connectDirectly(options));
  return Object.assign(agent, { createConnection });
}
