import type pg from "pg";
import type { PostgresAddress } from "../../addresses/postgres-address.js";
import { Locked, lockWithId, PermanentError } from "../location.js";
import { isStandby } from "./connection.js";
import { tableName } from "./table.js";

/** OpenTofu derives its creation lock from this hash, which is 32-bit FNV-1. */
const hashOf = (text: string) =>
  Buffer.from(text).reduce((hash, byte) => (Math.imul(hash, 0x01000193) ^ byte) >>> 0, 0x811c9dc5);

/**
 * A host locks a workspace by its row's id, and one that has no row yet by a creation lock. Terraform's is -1, and
 * OpenTofu's, from 1.10, is derived from the table's name. Both are taken, so that each host sees ours.
 */
const creationLocks = ({ schema, table }: PostgresAddress) => ["-1", String(-hashOf(`${schema}\0${table}`))];

async function lockedError(client: pg.Client, id: string): Promise<Locked> {
  const { rows } = await client.query<{ pid: number; who: string }>(
    `SELECT pid, concat_ws('@', usename, host(client_addr)) AS who FROM pg_locks JOIN pg_stat_activity USING (pid)
     WHERE locktype = 'advisory' AND database = datid AND datname = current_database()
       AND (classid::bigint << 32 | objid::bigint) = $1::bigint`,
    [id],
  );
  return new Locked(
    { ...lockWithId(`of the server process ${rows[0]?.pid ?? "unknown"}`), Who: rows[0]?.who ?? "" },
    "PostgreSQL releases the lock when that run ends or its connection closes.",
  );
}

export const releaseLocks = (client: pg.Client) => client.query("SELECT pg_advisory_unlock_all()");

/** A run gives up at the first lock that another holds. Otherwise two runs could get one each, and both be refused. */
async function takeInOrder(client: pg.Client, lockFunction: string, ids: string[]): Promise<void> {
  for (const id of ids) {
    const { rows } = await client.query<{ is_ours: boolean }>(`SELECT ${lockFunction}($1::bigint) AS is_ours`, [id]);
    if (rows[0]?.is_ours) continue;
    await releaseLocks(client);
    throw await lockedError(client, id);
  }
}

/** The workspace's lock ends with the connection. If another run holds it, `Locked` is thrown. */
export async function takeLocks(client: pg.Client, address: PostgresAddress, workspace: string): Promise<void> {
  if (await isStandby(client))
    throw new PermanentError("The server is a standby, whose locks nobody else sees. Connect to the primary server.");

  const statement = `SELECT id FROM ${tableName(address.schema, address.table)} WHERE name = $1`;
  const rowIds = async () => (await client.query<{ id: string }>(statement, [workspace])).rows.map(({ id }) => id);
  // The holder of a creation lock may have written the row since, so that lock must be free even for an existing row.
  // A shared lock for the length of the statement shows that, and does not get in the way of our other runs.
  const hasRow = (await rowIds()).length > 0;
  const lockFunction = hasRow ? "pg_try_advisory_xact_lock_shared" : "pg_try_advisory_lock";
  await takeInOrder(client, lockFunction, creationLocks(address));
  await takeInOrder(client, "pg_try_advisory_lock", await rowIds());
}
