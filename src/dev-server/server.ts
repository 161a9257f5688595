import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { createAuthority, dropUntrustedClient } from "./auth/identities.js";
import { operations, PermissionTable, validGrant } from "./auth/permissions.js";
import { clientActor, Uaa, userActor } from "./auth/uaa.js";
import type { ServerState } from "./call.js";
import { CredentialTable } from "./credentials/table.js";
import { createListener } from "./dispatch.js";
import { load } from "./load.js";

const loopback = "127.0.0.1";
const defaultTokenSeconds = 3600;
const everything = [{ path: "/*", operations }];

export interface DevServerOptions {
  /** By default, the server takes any free port. */
  port?: number;
  /** The server is filled from this JSON or YAML text, which lists `credentials`, newest first, and `permissions`. */
  load?: string;
  /** Permissions are enforced by default. The built-in client and user hold every operation on every path. */
  enforcePermissions?: boolean;
  /** While a CA is rotated, its children's `ca` holds both of its certificates. It is on by default. */
  concatenateCas?: boolean;
  /** An access token expires after this time, which is an hour by default. */
  tokenSeconds?: number;
  /** A shorter certificate duration is raised to this. */
  minimumDurationDays?: number;
  /** This clock gives versions their creation times, in milliseconds. Tokens and certificates follow the real clock. */
  now?: () => number;
  /** A warning names an entry of `load` that could be loaded only in part. */
  onWarning?: (message: string) => void;
  onRequest?: (request: { method: string; url: string }) => void;
}

export interface PathGrant {
  readonly path: string;
  readonly operations: readonly string[];
}

export interface DevServer {
  readonly url: string;
  readonly caCertificate: string;
  readonly client: { id: string; secret: string };
  readonly user: { name: string; password: string };
  /** These variables point the provider, or the `credhub` CLI, at this server as the built-in client. */
  readonly environment: Record<string, string>;
  /** The new actor, `uaa-client:<id>`, may do only what `grants` allow. By default it has the read and write scopes. */
  addClient(id: string, grants?: readonly PathGrant[], scopes?: readonly string[]): { id: string; secret: string };
  /** The certificate's holder is a new actor, which logs in by mutual TLS and may do only what `grants` allow. */
  issueClientCertificate(
    grants?: readonly PathGrant[],
  ): Promise<{ certificate: string; privateKey: string; actor: string }>;
  /** Every access token issued so far expires. Refresh tokens expire only if the option asks for it. */
  expireTokens(options?: { refreshTokens?: boolean }): void;
  /** The server stops at once, and cuts any open connection. */
  close(): Promise<void>;
}

/** The dev server imitates CredHub and UAA in memory, and is meant only for development and tests. */
export async function startDevServer(options: DevServerOptions = {}): Promise<DevServer> {
  const state = createState(options);
  const { uaa, permissions } = state;
  const grant = (actor: string, grants: readonly PathGrant[]) => {
    for (const given of grants) permissions.add(validGrant({ ...given, actor }));
  };
  const addClient: DevServer["addClient"] = (id, grants = [], scopes) => {
    const client = uaa.addClient(id, scopes);
    grant(clientActor(id), grants);
    return client;
  };
  const client = addClient("dev-client", everything);
  grant(userActor(uaa.user.id), everything);
  if (options.load !== undefined) await load(state, options.load, (message) => options.onWarning?.(message));

  const authority = await createAuthority();
  const { certificate, privateKey } = await authority.issueServer();
  const server = createServer({
    cert: certificate,
    key: privateKey,
    ca: authority.certificate,
    requestCert: true,
    rejectUnauthorized: false,
    // Idle connections stay open, since closing one can race with a client that is reusing it.
    keepAliveTimeout: 0,
  });
  server.prependListener("secureConnection", dropUntrustedClient);
  server.on("request", ({ method = "", url = "" }) => options.onRequest?.({ method, url }));
  server.on("request", createListener(state));
  const close = closer(server);
  const url = `https://${loopback}:${await listen(server, options.port ?? 0)}`;

  return {
    url,
    caCertificate: authority.certificate,
    client,
    user: { name: uaa.user.name, password: uaa.user.password },
    environment: {
      CREDHUB_SERVER: url,
      CREDHUB_CLIENT: client.id,
      CREDHUB_SECRET: client.secret,
      CREDHUB_CA_CERT: authority.certificate,
    },
    addClient,
    async issueClientCertificate(grants = []) {
      const appId = randomUUID();
      const actor = `mtls-app:${appId}`;
      grant(actor, grants);
      return { ...(await authority.issueClient(appId)), actor };
    },
    expireTokens({ refreshTokens = false } = {}) {
      uaa.expire("access");
      if (refreshTokens) uaa.expire("refresh");
    },
    close,
  };
}

function createState(options: DevServerOptions): ServerState {
  return {
    credentials: new CredentialTable(options.now ?? Date.now),
    permissions: new PermissionTable(options.enforcePermissions ?? true),
    uaa: new Uaa(options.tokenSeconds ?? defaultTokenSeconds),
    management: { readOnly: false },
    concatenateCas: options.concatenateCas ?? true,
    minimumDurationDays: options.minimumDurationDays ?? 0,
  };
}

async function listen(server: Server, port: number): Promise<number> {
  try {
    await once(server.listen(port, loopback), "listening");
  } catch (cause) {
    const code = cause instanceof Error && "code" in cause ? cause.code : "unknown error";
    const reason = code === "EADDRINUSE" ? "it is in use" : code;
    throw new Error(`Cannot listen on port ${port} of ${loopback}: ${reason}. Choose another port.`, { cause });
  }
  // The cast is safe, because only a pipe has a string for an address.
  return (server.address() as AddressInfo).port;
}

// closeAllConnections() would miss a socket that is still in its TLS handshake.
function closer(server: Server): () => Promise<void> {
  const sockets = new Set<Duplex>();
  server.on("connection", (socket: Duplex) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  return () =>
    new Promise((resolve) => {
      server.close(() => resolve());
      for (const socket of sockets) socket.destroy();
    });
}
