import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { type ConnectionOptions, connect as connectTls, createSecureContext, rootCertificates } from "node:tls";
import { fromSystemError } from "./errors.js";
import type { ProxyChoice } from "./proxy/choice.js";
import { createRoutes } from "./proxy/routes.js";

export interface TlsSettings {
  /** PEM certificates to trust. With none, Node's own roots are used. */
  authorities?: string[] | undefined;
  /** Trust Node's roots as well as `authorities`. */
  alsoPublicRoots?: boolean;
  client?: { cert: string; key: string } | undefined;
  skipVerify?: boolean | undefined;
  serverName?: string | undefined;
}

export type Agents = (url: URL) => HttpAgent;

const pooling = { keepAlive: true, maxFreeSockets: 256, noDelay: true };

/** Gives each origin one pool of connections, made on first use. All of them close when `lifetime` ends. */
export function createAgents(tls: TlsSettings, proxy: ProxyChoice | undefined, lifetime: AbortSignal): Agents {
  const agents = new Map<string, HttpAgent>();
  const routes = proxy && createRoutes(proxy, tls.authorities, lifetime);
  lifetime.addEventListener("abort", () => {
    for (const agent of agents.values()) agent.destroy();
  });

  function create(url: URL): HttpAgent {
    const tunnel = routes?.(url);
    if (url.protocol !== "https:") {
      return Object.assign(new HttpAgent(pooling), tunnel && { createConnection: tunnel });
    }
    const agent = new HttpsAgent({ ...pooling, ...tlsOptions(tls) });
    if (!tunnel) return agent;
    // The agent hands its own TLS options on, so the server is verified exactly as it is without a proxy.
    const createConnection = (options: ConnectionOptions) => connectTls({ ...options, socket: tunnel() });
    return Object.assign(agent, { createConnection });
  }

  return (url) => {
    try {
      const agent = agents.get(url.origin) ?? create(url);
      agents.set(url.origin, agent);
      return agent;
    } catch (error) {
      throw fromSystemError(error, url.origin);
    }
  };
}

function tlsOptions({ authorities, alsoPublicRoots, client, skipVerify, serverName }: TlsSettings): ConnectionOptions {
  const ca = authorities && alsoPublicRoots ? [...authorities, ...rootCertificates] : authorities;
  return {
    // One context for all connections: Node would otherwise parse the certificates again for each.
    // A partial chain lets an intermediate CA be trusted without its root, as the stores' own CLIs allow.
    secureContext: createSecureContext({ ca, ...client, allowPartialTrustChain: true, minVersion: "TLSv1.2" }),
    // Always stated, so that NODE_TLS_REJECT_UNAUTHORIZED, set for some other program, has no effect.
    rejectUnauthorized: !skipVerify,
    ...(serverName ? { servername: serverName } : {}),
  };
}
