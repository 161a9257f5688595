import { once } from "node:events";
import pg from "pg";
import { maxStateBytes, tooLarge } from "../../state-file.js";
import { PermanentError } from "../location.js";
import { hasStateCode, TransientError } from "./failures.js";

const sliceBytes = 3 * 2 ** 14;
const missingObjects = ["42P01", "3F000"];
const duplicateObjects = ["23505", "42P06", "42P07", "42710"];

export const tableName = (schema: string, table: string) => [schema, table].map(pg.escapeIdentifier).join(".");

export const unlessMissing = <T>(work: Promise<T>) =>
  work.catch((error: unknown) => (hasStateCode(error, ...missingObjects) ? undefined : Promise.reject(error)));

/** Row-level security answers a denied read with no rows, which must not pass for "no state". */
export async function requireAllRowsVisible(client: pg.Client, table: string): Promise<void> {
  const { rows } = await client.query<{ hides: boolean }>("SELECT row_security_active($1::text) AS hides", [table]);
  if (!rows[0]?.hides) return;
  throw new PermanentError(
    "Row-level security may hide a state from this role. " +
      "Name a workspace that the role can read, or use a role that sees the whole table.",
  );
}

/**
 * The table is the one that the pg backend would create. The ids of all tables come from one sequence, because advisory
 * locks span the database.
 */
export async function createTable(client: pg.Client, schema: string, table: string): Promise<void> {
  // Even with IF NOT EXISTS, creating needs a privilege, so what exists is left out.
  const { rows } = await client.query<{ has_schema: boolean; has_sequence: boolean }>(
    `SELECT to_regnamespace($1) IS NOT NULL AS has_schema,
            to_regclass('public.global_states_id_seq') IS NOT NULL AS has_sequence`,
    [pg.escapeIdentifier(schema)],
  );
  const creating = client.query(`
    ${rows[0]?.has_schema ? "" : `CREATE SCHEMA IF NOT EXISTS ${pg.escapeIdentifier(schema)};`}
    ${rows[0]?.has_sequence ? "" : "CREATE SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint;"}
    CREATE TABLE IF NOT EXISTS ${tableName(schema, table)} (
      id bigint PRIMARY KEY DEFAULT nextval('public.global_states_id_seq'), name text UNIQUE, data text)`);
  // IF NOT EXISTS does not cover an object that another run is creating at the same moment.
  await creating.catch((error: unknown) => {
    if (!hasStateCode(error, ...duplicateObjects)) throw error;
    throw new TransientError("Another run is creating the table. Try again.");
  });
}

interface Slice {
  version: string;
  size: number;
  start: number;
  base64: string;
}

/**
 * A row's version is the id of the transaction that wrote it. One statement returns the row in slices, because the
 * library would hold one large value in memory several times over.
 */
export async function readRow(client: pg.Client, table: string, workspace: string) {
  const query = new pg.Query<Slice>(
    `SELECT version, length(bytes) AS size, start, encode(substr(bytes, start + 1, $2), 'base64') AS base64
     FROM (SELECT xmin::text AS version, convert_to(coalesce(data, ''), 'UTF8') AS bytes
           FROM ${table} WHERE name = $1 OFFSET 0) AS state,
          generate_series(0, CASE WHEN length(bytes) > $3 THEN 0 ELSE length(bytes) END, $2) AS start`,
    [workspace, sliceBytes, maxStateBytes],
  );
  let row: { bytes: Buffer; version: string } | undefined;
  let isTooLarge = false;
  query.on("row", ({ version, size, start, base64 }) => {
    isTooLarge = size > maxStateBytes;
    if (isTooLarge) return;
    row ??= { bytes: Buffer.alloc(size), version };
    row.bytes.write(base64, start, "base64");
  });
  await once(client.query(query), "end");
  if (isTooLarge) throw tooLarge();
  return row;
}

/**
 * A successful write gives the row's new version. The result is undefined if the row is not at `version`, or if the row
 * exists although no version is given.
 */
export async function writeRow(client: pg.Client, table: string, workspace: string, bytes: Buffer, version?: string) {
  const statement = version
    ? `UPDATE ${table} SET data = $2 WHERE name = $1 AND xmin::text = $3`
    : `INSERT INTO ${table} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`;
  const values = [workspace, bytes, ...(version ? [version] : [])];
  const { rows } = await client.query<{ version: string }>(`${statement} RETURNING xmin::text AS version`, values);
  return rows[0]?.version;
}

/** Makes the writes that a run would make and rolls them back, so that privileges, policies and triggers all count. */
export async function checkWritable(client: pg.Client, table: string, workspace: string): Promise<void> {
  await client.query("BEGIN");
  try {
    const update = () => client.query(`UPDATE ${table} SET data = data WHERE name = $1`, [workspace]);
    if ((await update()).rowCount) return;
    await writeRow(client, table, workspace, Buffer.from("{}"));
    if (!(await update()).rowCount)
      throw new PermanentError(
        "Row-level security keeps this role from writing the state. Check the table's policies.",
      );
  } finally {
    await client.query("ROLLBACK");
  }
}
