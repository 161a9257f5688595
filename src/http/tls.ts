import { type ConnectionOptions, createSecureContext, rootCertificates } from "node:tls";

export interface TlsSettings {
  /** If these PEM certificates are undefined, Node's own roots are trusted instead. */
  authorities?: string[] | undefined;
  /** If this is set, Node's roots are trusted as well as `authorities`. */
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
    // All connections share one context, because Node would otherwise parse the certificates again for each.
    // A partial chain lets an intermediate CA be trusted without its root, as the stores' own CLIs allow.
    secureContext: createSecureContext({ ca, ...client, allowPartialTrustChain: true, minVersion: "TLSv1.2" }),
    // The option is always given, so that a NODE_TLS_REJECT_UNAUTHORIZED meant for another program has no effect.
    rejectUnauthorized: !skipVerify,
    ...(serverName ? { servername: serverName } : {}),
  };
}
