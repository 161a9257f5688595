import { ProxyError } from "../errors.js";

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

export interface ProxySetting {
  text: string;
  /** Messages name this argument or variable. They never quote `text`, which may hold a password. */
  source: string;
}

interface Located extends Endpoint {
  source: string;
}

export interface PasswordProxy extends Located {
  kind: "http" | "https" | "socks";
  login: { user: string; password: string } | undefined;
}

export interface Jumpbox extends Located {
  kind: "ssh";
  user: string;
  privateKeyPath: string;
  knownHostsPath: string | undefined;
}

export type ProxyAddress = PasswordProxy | Jumpbox;

const schemes = new Map<string, { kind: ProxyAddress["kind"]; port: number }>([
  ["http:", { kind: "http", port: 80 }],
  ["https:", { kind: "https", port: 443 }],
  ["socks5:", { kind: "socks", port: 1080 }],
  ["socks5h:", { kind: "socks", port: 1080 }],
  ["ssh+socks5:", { kind: "ssh", port: 22 }],
]);

export function parseProxy({ text, source }: ProxySetting): ProxyAddress {
  const scheme = schemes.get(/^([^/]*)\/\//.exec(text.trim().toLowerCase())?.[1] ?? "");
  if (!scheme) {
    throw new ProxyError(
      `${source} has no supported scheme. Start it with socks5://, socks5h://, ssh+socks5://, http:// or https://.`,
    );
  }
  const { kind } = scheme;
  const url = URL.parse(text.trim());
  // A bare "/", "?" or "#" in a password ends the address early, and the password's start is read as the port.
  const hasTail = url && (url.pathname.length > 1 || url.hash || (url.search && kind !== "ssh"));
  if (!url?.hostname || url.port === "0" || hasTail) throw malformed(source);

  const located = { ...endpointOf(url, scheme.port), source };
  const [user, password] = [decode(url.username, source), decode(url.password, source)];
  if (kind === "ssh") {
    if (password) throw new ProxyError(`${source} holds a password, but SSH logs in with private-key. Remove it.`);
    return { ...located, kind, user: user || "jumpbox", ...sshPaths(url.searchParams, source) };
  }
  if (kind === "socks" && [user, password].some((part) => Buffer.byteLength(part) > 255)) {
    throw new ProxyError(`${source} holds a user name or password over SOCKS5's limit of 255 bytes. Check both.`);
  }
  return { ...located, kind, login: user || password ? { user, password } : undefined };
}

/** The description is the subject of a message's first sentence, which is why it ends with a comma. */
export function describe(proxy: ProxyAddress): string {
  return `${hostAndPort(proxy)}, named by ${proxy.source},`;
}

function sshPaths(options: URLSearchParams, source: string) {
  // Were a misspelt known-hosts ignored, the host key would silently go unchecked.
  if ([...options.keys()].some((name) => name !== "private-key" && name !== "known-hosts")) {
    throw new ProxyError(`${source} has an unknown option. Use only private-key and known-hosts.`);
  }
  const privateKeyPath = options.get("private-key");
  if (!privateKeyPath) throw new ProxyError(`${source} names no private key. Add ?private-key=PATH to it.`);
  if (privateKeyPath.includes("known-hosts=")) {
    throw new ProxyError(`${source} has known-hosts inside the path of private-key. Put "&" between the two.`);
  }
  const knownHostsPath = options.get("known-hosts") ?? undefined;
  if (knownHostsPath === "") throw new ProxyError(`${source} has an empty known-hosts. Give it a file's path.`);
  return { privateKeyPath, knownHostsPath };
}

function decode(text: string, source: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw malformed(source);
  }
}

function malformed(source: string): ProxyError {
  return new ProxyError(
    `${source} is not a proxy address. Write it as scheme://host:port, and percent-encode any user name and password.`,
  );
}
