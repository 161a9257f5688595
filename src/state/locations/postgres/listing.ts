import type pg from "pg";
import { everySchema, parsePostgresAddress, postgresSource } from "../../addresses/postgres-address.js";
import { RetryingConnection } from "./connection.js";
import { requireAllRowsVisible, tableName, unlessMissing } from "./table.js";

export async function workspacesIn(client: pg.Client, table: string): Promise<string[]> {
  const result = await unlessMissing(client.query<{ name: string }>(`SELECT name FROM ${table} ORDER BY name`));
  return result?.rows.map(({ name }) => name) ?? [];
}

/** The catalogue also shows the tables that this role may not read, which must not be passed over in silence. */
async function schemasWith(client: pg.Client, table: string): Promise<string[]> {
  const statement = "SELECT schemaname FROM pg_tables WHERE tablename = $1 ORDER BY 1";
  return (await client.query<{ schemaname: string }>(statement, [table])).rows.map(({ schemaname }) => schemaname);
}

/** Each row of the table gets an address of its own. With schema_name=*, the table of every schema is listed. */
export async function listStates(source: string, workspace: string | undefined, variables: NodeJS.ProcessEnv) {
  const address = parsePostgresAddress(source, variables);
  const coversAll = address.schema === everySchema;
  const connection = new RetryingConnection(address, variables);
  return connection
    .run(async (client) => {
      const sources: string[] = [];
      for (const schema of await schemasWith(client, address.table)) {
        if (!coversAll && schema !== address.schema) continue;
        const table = tableName(schema, address.table);
        if (!workspace) await requireAllRowsVisible(client, table);
        const names = (await workspacesIn(client, table)).filter((name) => !workspace || name === workspace);
        sources.push(...names.map((name) => postgresSource(source, name, coversAll ? schema : undefined)));
      }
      return sources;
    })
    .finally(() => connection.close());
}
