export interface Endpoint {
  /** The host is in lower case, and an IPv6 address has no brackets. */
  host: string;
  port: number;
}

export function endpointOf(url: URL, defaultPort = url.protocol === "https:" ? 443 : 80): Endpoint {
  return { host: url.hostname.replace(/^\[|\]$/g, "").toLowerCase(), port: Number(url.port || defaultPort) };
}

export function hostAndPort({ host, port }: Endpoint): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
