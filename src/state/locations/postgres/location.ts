import type pg from "pg";
import { EncryptionError } from "../../../encryption/errors.js";
import { parseFlag } from "../../../stores/setting-sources.js";
import { everySchema, parsePostgresAddress } from "../../addresses/postgres-address.js";
import { conditionally } from "../conditional.js";
import { type Lock, Locked, lockWasReleased, PermanentError, type WorkspaceLocation } from "../location.js";
import { releaseLocks, takeLocks } from "./advisory-locks.js";
import { RetryingConnection } from "./connection.js";
import { TransientError } from "./failures.js";
import { workspacesIn } from "./listing.js";
import {
  checkWritable,
  createTable,
  readRow,
  requireAllRowsVisible,
  tableName,
  unlessMissing,
  writeRow,
} from "./table.js";

/**
 * The state is a row in the pg backend's table, and is guarded by that backend's advisory locks. Writes go through the
 * connection that holds the lock, so none can land after the lock is lost.
 */
export function postgresLocation(source: string, variables: NodeJS.ProcessEnv): WorkspaceLocation {
  const address = parsePostgresAddress(source, variables);
  if (address.schema === everySchema)
    throw new EncryptionError("It covers every schema, and one state is needed here. Name the schema.");
  const workspace = address.workspace ?? "default";
  const table = tableName(address.schema, address.table);
  const mayCreateTable = !parseFlag(address.get("skip_table_creation"));
  const connection = new RetryingConnection(address, variables);
  let held: { lock: Lock; client: pg.Client } | undefined;

  /** A new connection must take the lock again. The next write's condition shows whether anyone wrote in between. */
  async function keepLock(client: pg.Client): Promise<void> {
    const holding = held;
    if (!holding || holding.client === client) return;
    await takeLocks(client, address, workspace).catch((error: unknown) => {
      // The holder may be our own earlier connection, which is about to end, or a short run such as a plan.
      throw error instanceof Locked
        ? new TransientError(`The connection broke, and its lock was lost. ${error.message}`)
        : error;
    });
    holding.client = client;
  }

  // The lock is taken again at once, so that nobody starts an apply beside ours. The next write reports a failure.
  connection.onBreak = () => {
    if (held) connection.run(keepLock).catch(() => undefined);
  };

  const underLock = <T>(lockId: string, work: (client: pg.Client) => Promise<T>) =>
    connection.run(async (client) => {
      if (held?.lock.ID !== lockId) throw lockWasReleased();
      await keepLock(client);
      return work(client);
    });

  async function fetch(client: pg.Client) {
    await keepLock(client);
    const row = await unlessMissing(readRow(client, table, workspace));
    if (!row) await unlessMissing(requireAllRowsVisible(client, table));
    return row;
  }

  return {
    ...conditionally({
      fetch: () => connection.run(fetch),
      replace: (bytes, version, lockId) =>
        underLock(lockId, (client) => writeRow(client, table, workspace, bytes, version)),
    }),

    lock: (lock) =>
      connection.run(async (client) => {
        if (held && held.lock.ID !== lock.ID) throw new Locked(held.lock, "Wait for that run to end.");
        if (held) return keepLock(client);
        // The table is created now, so that a missing privilege stops the run before it changes anything.
        const hasTable = await unlessMissing(client.query(`SELECT FROM ${table} LIMIT 0`));
        if (!hasTable) {
          if (!mayCreateTable) throw new PermanentError("The table does not exist. Check schema_name and table_name.");
          await createTable(client, address.schema, address.table);
        }
        await takeLocks(client, address, workspace);
        held = { lock, client };
      }),

    async unlock(lock) {
      if (!held)
        throw new PermanentError(
          "A lock in PostgreSQL cannot be released from outside, and need not be: " +
            "it ends with its holder's connection.",
        );
      if (held.lock.ID !== lock.ID) throw new Locked(held.lock, "Wait for that run to end.");
      held = undefined;
      await connection.run(releaseLocks);
    },

    checkWritable: (lockId) => underLock(lockId, (client) => checkWritable(client, table, workspace)),

    workspaces: () => connection.run((client) => workspacesIn(client, table)),

    async remove(lockId) {
      await underLock(lockId, (client) => client.query(`DELETE FROM ${table} WHERE name = $1`, [workspace]));
    },

    close: () => connection.close(),
  };
}
