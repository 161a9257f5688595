export interface Endpoint {
  /** In lower case, and without brackets if it is an IPv6 address. */
  host: string;
  port: number;
}

export function endpointOf(url: URL, defaultPort = url.protocol === "https:" ? 443 : 80): Endpoint {
  return { host: url.hostname.replace(/^\[|\]$/g, "").toLowerCase(), port: Number(url.port || defaultPort) };
}

export function hostAndPort({ host, port }: Endpoint): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
