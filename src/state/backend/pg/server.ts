import { createServer, type Socket } from "node:net";
import { EncryptionError } from "../../../encryption/errors.js";
import { Queue } from "../../../secrets/queue.js";
import type { WorkspaceStates } from "../encrypted-state.js";
import { isSameSecret, type LoopbackBackend, listenOnLoopback, oneTimePassword } from "../loopback.js";
import { Connection } from "./connection.js";
import { type HeldLock, type Statement, StatementHandler } from "./statements.js";

interface PgBackendOptions {
  /** Each lock names this operation as what its holder is doing. */
  operation: string;
  explain(error: unknown): string;
  /** A failure is reported here when the host can no longer be told of it. */
  report(error: unknown): void;
}

/**
 * These settings win over the PG variables that the user has set for a real database. A driver that does not know one
 * passes it on at login, where it is ignored.
 */
const connectionSettings = new URLSearchParams({
  sslmode: "disable",
  sslnegotiation: "postgres",
  target_session_attrs: "any",
  require_auth: "password",
  min_protocol_version: "3.0",
  max_protocol_version: "3.0",
});

/** Workspaces are served through the hosts' pg backend, because their http backend has none. */
export async function serveWorkspaces(
  states: WorkspaceStates,
  { operation, explain, report }: PgBackendOptions,
): Promise<LoopbackBackend> {
  const password = oneTimePassword();
  const locks = new Map<string, HeldLock>();
  const connections = new Map<Socket, Promise<void>>();
  const queue = new Queue();

  async function serve(socket: Socket): Promise<void> {
    const handler = new StatementHandler(states, locks, operation);
    function prepare(sql: string): Statement {
      const { columns, run } = handler.prepare(sql);
      return { columns, run: (parameters) => queue.run(() => run(parameters)) };
    }
    const accepts = (given: string) => isSameSecret(given, password);
    // A host exits without saying goodbye, so a broken connection is no failure.
    await new Connection(socket, { accepts, prepare, explain })
      .serve()
      .catch((error: unknown) => error instanceof EncryptionError && report(error));
    socket.destroySoon();
    await queue.run(() => handler.end()).catch(report);
    connections.delete(socket);
  }

  const server = createServer({ noDelay: true }, (socket) => {
    // A socket's error also ends the read in `serve`, so this listener only keeps it from ending the process.
    socket.on("error", () => {});
    connections.set(socket, serve(socket));
  });
  const address = await listenOnLoopback(server);

  return {
    variables: { PG_CONN_STR: `postgres://credhub-tf:${password}@${address}/state?${connectionSettings}` },
    async close() {
      server.close();
      for (const socket of connections.keys()) socket.destroy();
      await Promise.all(connections.values());
    },
  };
}
