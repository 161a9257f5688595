import type { ConnectionOptions } from "node:tls";
import type { ClientConfig } from "pg";
import { invalid, parseTimeout, readCertificates, readClientCertificate } from "../../../stores/setting-sources.js";
import type { PostgresAddress } from "../../addresses/postgres-address.js";

/** The modes and their default are those of the pg backend, which never falls back to an unencrypted connection. */
function tlsSettings({ get }: PostgresAddress): ConnectionOptions | false {
  const [given, root, certificate, key] = [get("sslmode"), get("sslrootcert"), get("sslcert"), get("sslkey")];
  const mode = given?.text.trim() ?? "require";
  if (given && !["disable", "require", "verify-ca", "verify-full"].includes(mode))
    throw invalid(given, "must be disable, require, verify-ca or verify-full, as for the pg backend.");
  if (mode === "disable") return false;
  const usesPublicRoots = root?.text === "system";
  const checksHostName = mode === "verify-full" || usesPublicRoots;
  return {
    ...(certificate && key && readClientCertificate(certificate, key)),
    ca: root && !usesPublicRoots ? readCertificates(root) : undefined,
    rejectUnauthorized: mode !== "require" || root !== undefined,
    // Without this, a server that is addressed by its IP address would be checked against the name localhost.
    host: get("host")?.text.trim(),
    ...(checksHostName ? {} : { checkServerIdentity: () => undefined }),
  };
}

export function clientSettings(address: PostgresAddress): ClientConfig {
  const { get } = address;
  const host = get("host")?.text.trim() ?? "localhost";
  const port = get("port");
  const timeout = get("connect_timeout");
  if (port && !(/^\d+$/.test(port.text.trim()) && Number(port.text) < 65_536))
    throw invalid(port, "is not a port number. Write it as 5432.");
  return {
    host,
    port: Number(port?.text ?? 5432),
    user: get("user")?.text,
    password: get("password")?.text,
    database: get("dbname")?.text,
    options: get("options")?.text,
    ssl: host.startsWith("/") ? false : tlsSettings(address),
    connectionTimeoutMillis: parseTimeout(timeout?.text.trim() === "0" ? undefined : timeout),
    // The lock's connection is silent during an apply, and a firewall would drop it.
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
  };
}
