import { type ConnectionOptions, createSecureContext, rootCertificates } from "node:tls";

export interface TlsSettings {
  /** PEM certificates to trust. With none, Node's own roots are used. */
  authorities?: string[] | undefined;
  /** Trust Node's roots as well as `authorities`. */
  alsoPublicRoots?: boolean;
  client?: { cert: string; key: string } | undefined;
  skipVerify?: boolean | undefined;
  serverName?: string | undefined;
}

/** The first call in a process is slow, because Node parses its own roots even if they are not to be trusted. */
export function tlsOptions(settings: TlsSettings): ConnectionOptions {
  const { authorities, alsoPublicRoots, client, skipVerify, serverName } = settings;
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
