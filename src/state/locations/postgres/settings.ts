import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import type { ClientConfig } from "pg";
import {
  invalid,
  parseTimeout,
  readCertificates,
  readClientCertificate,
  type Setting,
} from "../../../stores/setting-sources.js";
import type { PostgresAddress } from "../../addresses/postgres-address.js";

/** Each mode lists whether its attempts use TLS. The default is that of the pg backend, which is not libpq's. */
const sslModes = new Map([
  ["disable", [false]],
  ["allow", [false, true]],
  ["prefer", [true, false]],
  ["require", [true]],
  ["verify-ca", [true]],
  ["verify-full", [true]],
]);

/** Finds one of the files that PostgreSQL's clients use when no setting names another. */
function defaultFile(name: string, { HOME, APPDATA = "" }: NodeJS.ProcessEnv): Setting | undefined {
  const folder = process.platform === "win32" ? join(APPDATA, "postgresql") : join(HOME || homedir(), ".postgresql");
  const path = join(folder, name);
  return existsSync(path) ? { source: path, text: path } : undefined;
}

function tlsSettings({ get }: PostgresAddress, mode: string, variables: NodeJS.ProcessEnv): ConnectionOptions {
  const verifies = mode.startsWith("verify");
  const root = get("sslrootcert") ?? (verifies ? defaultFile("root.crt", variables) : undefined);
  const certificate = get("sslcert") ?? defaultFile("postgresql.crt", variables);
  const key = get("sslkey") ?? defaultFile("postgresql.key", variables);
  if (certificate && !key) throw invalid(certificate, "is a client certificate without a key. Set PGSSLKEY.");
  const usesPublicRoots = root?.text === "system";
  const checksHostName = mode === "verify-full" || usesPublicRoots;
  return {
    ...(certificate && key && readClientCertificate(certificate, key)),
    ca: root && !usesPublicRoots ? readCertificates(root) : undefined,
    rejectUnauthorized: verifies || root !== undefined,
    ...(checksHostName ? {} : { checkServerIdentity: () => undefined }),
  };
}

const listIn = (setting: Setting | undefined) => setting?.text.split(",").map((item) => item.trim());

/** Returns the settings of each way to connect, in the order in which they are tried. */
export function connectionAttempts(address: PostgresAddress, variables: NodeJS.ProcessEnv): ClientConfig[] {
  const { get } = address;
  const [port, timeout, sslMode] = [get("port"), get("connect_timeout"), get("sslmode")];
  const hosts = listIn(get("host")) ?? ["localhost"];
  const ports = listIn(port) ?? ["5432"];
  if (port && !ports.every((text) => /^\d+$/.test(text) && Number(text) < 65_536))
    throw invalid(port, "is not a port number. Write it as 5432.");
  const mode = sslMode?.text.trim() ?? "require";
  const usesTls = sslModes.get(mode) ?? [];
  if (sslMode && usesTls.length === 0) throw invalid(sslMode, `must be one of: ${[...sslModes.keys()].join(", ")}.`);
  return hosts.flatMap((host, index) =>
    (host.startsWith("/") ? [false] : usesTls).map((isSecure) => ({
      host,
      port: Number(ports[index] ?? ports[0]),
      user: get("user")?.text,
      password: get("password")?.text,
      database: get("dbname")?.text,
      options: get("options")?.text,
      // Without the host, a server that is addressed by its IP address would be checked against the name localhost.
      ssl: isSecure && { ...tlsSettings(address, mode, variables), host },
      connectionTimeoutMillis: parseTimeout(timeout?.text.trim() === "0" ? undefined : timeout),
      // The lock's connection is silent during an apply, and a firewall would drop it.
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
    })),
  );
}
