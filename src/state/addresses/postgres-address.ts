import { EncryptionError } from "../../encryption/errors.js";
import { Environment, invalid, type Setting, setting } from "../../stores/setting-sources.js";
import { hasHashAfterPassword, requireKnownSettings, requireValues } from "./address.js";

/** A URL's query may have these settings. The variable beside each is read if the URL lacks it. */
const variableNames = {
  host: "PGHOST",
  port: "PGPORT",
  user: "PGUSER",
  password: "PGPASSWORD",
  dbname: "PGDATABASE",
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  connect_timeout: "PGCONNECT_TIMEOUT",
  options: "PGOPTIONS",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  application_name: "PGAPPNAME",
  schema_name: "PG_SCHEMA_NAME",
  table_name: "PG_TABLE_NAME",
  skip_table_creation: "PG_SKIP_TABLE_CREATION",
};

const defaultSchema = "terraform_remote_state";
export const everySchema = "*";

export interface PostgresAddress {
  schema: string;
  table: string;
  /** The workspace is set if the address ends in #WORKSPACE or #SCHEMA/WORKSPACE. */
  workspace: string | undefined;
  get(name: keyof typeof variableNames): Setting | undefined;
}

function partsOf(text: string) {
  try {
    // PostgreSQL allows no host, as for a socket, or several. The URL parser allows neither.
    const [, start, servers = "", rest] = /^(\w+:\/\/(?:[^/?#]*@)?)([^/?#]*)(.*)$/s.exec(text) ?? [];
    const url = new URL(`${start}host${rest}`);
    // These are the signs of a password with a character that ends the user part or the query early.
    if (/@/.test(url.pathname + url.hash) || hasHashAfterPassword(text)) throw new URIError();
    const endpoints = servers.split(",").map((server) => new URL(`postgres://${server}`));
    const host = endpoints.map(({ hostname }) => hostname.replace(/^\[|\]$/g, "")).join();
    const port = endpoints.some(({ port }) => port) ? endpoints.map(({ port }) => port || 5432).join() : "";
    const encoded = { user: url.username, password: url.password, port, host, dbname: url.pathname.slice(1) };
    const parts = new Map(Object.entries(encoded).map(([name, value]) => [name, decodeURIComponent(value)]));
    return { parts, query: url.searchParams, fragment: url.hash.slice(1).split("/").map(decodeURIComponent) };
  } catch {
    throw new EncryptionError(
      "It is not a PostgreSQL URL. Write it as postgres://USER@HOST:PORT/DATABASE. " +
        "Put the password in PGPASSWORD, or percent-encode it.",
    );
  }
}

/** An empty part is most likely an unset variable, and a default in its place would lead to other states. */
function rowNamedBy(source: string, fragment: string[]) {
  if (!source.includes("#")) return {};
  if (fragment.length <= 2 && !fragment.includes("")) return { schema: fragment.at(-2), workspace: fragment.at(-1) };
  throw new EncryptionError(
    "What follows the # has an empty part, or too many. Write #WORKSPACE or #SCHEMA/WORKSPACE. " +
      "For every workspace, leave out the #, and name the schema with ?schema_name=.",
  );
}

/** A bare postgres:// stands for PG_CONN_STR, which keeps a password out of the command line. */
export function parsePostgresAddress(source: string, variables: NodeJS.ProcessEnv): PostgresAddress {
  const environment = new Environment(variables);
  const isBare = /^\w+:\/\/([?#]|$)/.test(source.trim());
  const connectionString = isBare ? environment.get("STATE_PG_CONN_STR", "PG_CONN_STR")?.text.trim() : undefined;
  if (connectionString && !/^postgres(ql)?:\/\//i.test(connectionString))
    throw new EncryptionError("PG_CONN_STR is not a postgres:// URL. Write it as one, without quotes.");
  const own = partsOf(source.trim());
  const urls = connectionString ? [own, partsOf(connectionString)] : [own];
  for (const { query } of urls) {
    requireKnownSettings(query, Object.keys(variableNames));
    requireValues(query, ["host", "port", "dbname", "schema_name", "table_name"]);
  }

  function get(name: keyof typeof variableNames): Setting | undefined {
    const inUrls = urls.map(({ query, parts }) => setting(`The URL's ${name}`, query.get(name) ?? parts.get(name)));
    return inUrls.find((found) => found !== undefined) ?? environment.get(variableNames[name]);
  }
  // Passing over one of these would lead to a server on this machine, where the state would seem to be missing.
  const unsupported = environment.get("PGSERVICE", "PGHOSTADDR");
  if (unsupported && !get("host"))
    throw invalid(unsupported, "is not supported. Give the host in the URL or in PGHOST.");
  const { schema, workspace } = rowNamedBy(source, own.fragment);
  return {
    schema: schema ?? get("schema_name")?.text ?? defaultSchema,
    table: get("table_name")?.text ?? "states",
    workspace,
    get,
  };
}

/** A row's address ends in #WORKSPACE or #SCHEMA/WORKSPACE. Any fragment that the source had is replaced. */
export function postgresSource(source: string, workspace: string, schema?: string): string {
  const fragment = [...(schema ? [schema] : []), workspace].map(encodeURIComponent).join("/");
  const withoutFragment = source.trim().replace(/#.*/s, "");
  // The & closes the query, which shows that the fragment is no part of a password.
  const closed = withoutFragment.replace(/(\?.*[^&])$/s, "$1&");
  return `${closed}#${fragment}`;
}
