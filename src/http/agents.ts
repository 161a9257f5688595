import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { createSecureContext, rootCertificates } from "node:tls";

export interface TlsSettings {
  /** PEM certificates to trust. With none, Node's own roots are used. */
  authorities?: string[] | undefined;
  /** Trust Node's roots as well as `authorities`. */
  alsoPublicRoots?: boolean;
  client?: { cert: string; key: string } | undefined;
  skipVerify?: boolean | undefined;
  serverName?: string | undefined;
}

const pooling = { keepAlive: true, maxFreeSockets: 256, noDelay: true };

/** Gives each origin one pool of connections, made on first use. */
export function createAgents(tls: TlsSettings): { for(url: URL): HttpAgent; close(): void } {
  const agents = new Map<string, HttpAgent>();
  return {
    for(url) {
      const agent = agents.get(url.origin) ?? (url.protocol === "https:" ? httpsAgent(tls) : new HttpAgent(pooling));
      agents.set(url.origin, agent);
      return agent;
    },
    close() {
      for (const agent of agents.values()) agent.destroy();
    },
  };
}

function httpsAgent({ authorities, alsoPublicRoots, client, skipVerify, serverName }: TlsSettings): HttpAgent {
  const ca = authorities && alsoPublicRoots ? [...authorities, ...rootCertificates] : authorities;
  return new HttpsAgent({
    ...pooling,
    // One context for all connections: Node would otherwise parse the certificates again for each.
    secureContext: createSecureContext({ ca, ...client, minVersion: "TLSv1.2" }),
    // Always stated, so that NODE_TLS_REJECT_UNAUTHORIZED, set for some other program, has no effect.
    rejectUnauthorized: !skipVerify,
    ...(serverName ? { servername: serverName } : {}),
  });
}
