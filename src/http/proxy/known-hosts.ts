import { createHmac } from "node:crypto";
import type { Endpoint } from "./address.js";

export interface KnownHost {
  /** Only these algorithms are offered. With others, the server might pick a key that is genuine but not listed. */
  algorithms: HostKeyAlgorithm[];
  judge(key: Buffer): "known" | "unknown" | "revoked";
}

// Each algorithm is paired with its key type, in order of preference. Those that use SHA-1 are left out, as in OpenSSH.
const keyTypes = [
  ["ssh-ed25519", "ssh-ed25519"],
  ["ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"],
  ["ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"],
  ["ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"],
  ["rsa-sha2-512", "ssh-rsa"],
  ["rsa-sha2-256", "ssh-rsa"],
] as const;
type HostKeyAlgorithm = (typeof keyTypes)[number][0];

export function knownHostName({ host, port }: Endpoint): string {
  return port === 22 ? host : `[${host}]:${port}`;
}

/** `text` is in OpenSSH's known_hosts format. Its `@cert-authority` lines are ignored. */
export function findKnownHost(text: string, endpoint: Endpoint): KnownHost {
  const name = knownHostName(endpoint);
  const entries = text.split("\n").flatMap(parseLine);
  const listed = entries.filter(({ marker, hosts }) => !marker && namesHost(hosts, name));
  // A key that is revoked for any host is in the wrong hands for all of them.
  const revoked = entries.filter(({ marker }) => marker === "@revoked");
  return {
    algorithms: keyTypes.filter(([, type]) => listed.some((entry) => entry.type === type)).map(([offer]) => offer),
    judge(key) {
      if (revoked.some((entry) => entry.key.equals(key))) return "revoked";
      return listed.some((entry) => entry.key.equals(key)) ? "known" : "unknown";
    },
  };
}

function parseLine(line: string) {
  const fields = line.trim().split(/\s+/);
  const marker = fields[0]?.startsWith("@") ? fields.shift() : undefined;
  const [hosts, type, key] = fields;
  return hosts && key && !hosts.startsWith("#") ? [{ marker, hosts, type, key: Buffer.from(key, "base64") }] : [];
}

function namesHost(hosts: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(hosts) ?? [];
  if (salt) return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  const matching = hosts.split(",").filter((pattern) => wildcard(pattern.replace(/^!/, "")).test(name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function wildcard(pattern: string): RegExp {
  const literal = pattern.replace(/[\\^$.+()[\]{}|]/g, "\\$&");
  return new RegExp(`^${literal.replaceAll("?", ".").replace(/\*+/g, ".*")}$`, "i");
}
