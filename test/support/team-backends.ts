import { randomUUID } from "node:crypto";
import { connect, createServer } from "node:net";
import test from "ava";
import pg from "pg";
import { listen } from "./fault-proxy.js";
import { startPostgres } from "./postgres.js";
import { startS3 } from "./s3.js";

const teardowns = [];
const wholeFile = { teardown: (work) => teardowns.push(work) };
export const stopServers = () => Promise.all(teardowns.map((work) => work()));

let s3Server;
let postgresServer;
const sharedS3 = () => (s3Server ??= startS3(wholeFile));
const sharedPostgres = () => (postgresServer ??= startPostgres(wholeFile));

export async function sql({ PGHOST, PGPORT, PGUSER, PGPASSWORD }, database, statement, values = []) {
  const client = new pg.Client({ host: PGHOST, port: PGPORT, user: PGUSER, password: PGPASSWORD, database });
  await client.connect();
  return (await client.query(statement, values).finally(() => client.end())).rows;
}

/**
 * Each function opens an empty place for states. `block` configures the hosts' own backend for that place, and `stored`
 * reads a state from it without any of our code.
 */
export const teamBackends = {
  async s3() {
    const server = await sharedS3();
    const prefix = randomUUID();
    const key = `${prefix}/app.tfstate`;
    const objectName = (workspace) => (workspace === "default" ? key : `env:/${workspace}/${key}`);
    return {
      server,
      key,
      environment: server.environment,
      source: `s3://state/${key}`,
      everything: `s3://state/${prefix}/`,
      stored: (workspace = "default") => server.get(objectName(workspace)),
      seed: (workspace, text) => server.put(objectName(workspace), text),
      overwrite: (text) => server.put(key, text),
      port: new URL(server.endpoint).port,
      via: (port) => ({ ...server.environment, AWS_ENDPOINT_URL: `http://127.0.0.1:${port}` }),
      // The write of two bytes only checks the permission.
      writeStart: /^PUT \S+app\.tfstate\?(?!.*content-length: 2\r)/is,
      block: `backend "s3" {
        bucket                      = "state"
        key                         = "${key}"
        use_lockfile                = true
        use_path_style              = true
        skip_credentials_validation = true
        skip_requesting_account_id  = true
        skip_metadata_api_check     = true
        endpoints = { s3 = "${server.endpoint}", sts = "${server.endpoint}", iam = "${server.endpoint}" }
      }`,
    };
  },

  // The lock for creating a state covers a whole database, so each test has a database of its own.
  async postgres() {
    const { environment } = await sharedPostgres();
    const database = `d${randomUUID().slice(0, 8)}`;
    await sql(environment, "postgres", `CREATE DATABASE ${database}`);
    const query = (statement, values = []) => sql(environment, database, statement, values);
    const source = `postgres:///${database}`;
    return {
      query,
      database,
      environment,
      source,
      everything: source,
      stored: async (workspace = "default") =>
        (await query("SELECT data FROM terraform_remote_state.states WHERE name = $1", [workspace]))[0]?.data,
      async seed(workspace, text) {
        await query(`CREATE SCHEMA terraform_remote_state; CREATE SEQUENCE global_states_id_seq;
          CREATE TABLE terraform_remote_state.states (
            id bigint PRIMARY KEY DEFAULT nextval('global_states_id_seq'), name text UNIQUE, data text)`);
        await query("INSERT INTO terraform_remote_state.states (name, data) VALUES ($1, $2)", [workspace, text]);
      },
      overwrite: (text) => query("UPDATE terraform_remote_state.states SET data = $1", [text]),
      port: environment.PGPORT,
      via: (port) => ({ ...environment, PGPORT: String(port) }),
      writeStart: /SET data = \$2/,
      block: `backend "pg" { conn_str = "${source}" }`,
    };
  },
};

export function onEachTeamBackend(title, body) {
  for (const [name, open] of Object.entries(teamBackends))
    test(`${name}: ${title}`, async (t) => body(t, await open(), name));
}

export const unavailable = (client) =>
  client.end("HTTP/1.1 503 Slow Down\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");

/**
 * The proxy stands in front of a backend. Once `proxy.fault` is set, the fault strikes the next write of a state.
 * - `after` is how many of the write's bytes reach the server. With "all", only the reply is lost.
 * - `act(client)` runs at that point. By default it drops the connection.
 * - With `lingers`, the connection to the server stays open after the client's has closed.
 */
export async function writeCutter(t, { port, via, writeStart }) {
  const proxy = { fault: undefined, strikes: 0 };
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: Number(port), host: "127.0.0.1", noDelay: true });
    t.teardown(() => upstream.destroy());
    let fault;
    let forwarded = 0;
    let hasStruck = false;
    function strike() {
      if (hasStruck) return;
      hasStruck = true;
      proxy.strikes++;
      (fault.act ?? (() => client.destroy()))(client);
    }
    client.on("data", (chunk) => {
      if (proxy.fault && writeStart.test(chunk.toString("latin1"))) [fault, proxy.fault] = [proxy.fault, undefined];
      if (!fault || fault.after === "all") return upstream.write(chunk);
      upstream.write(chunk.subarray(0, Math.max(fault.after - forwarded, 0)));
      forwarded += chunk.length;
      if (forwarded >= fault.after) strike();
    });
    upstream.on("data", (chunk) => (fault?.after === "all" ? strike() : client.write(chunk)));
    client.on("error", () => {}).on("close", () => fault?.lingers || upstream.end());
    upstream.on("error", () => {}).on("close", () => client.end());
  });
  return Object.assign(proxy, { environment: via(await listen(t, server)) });
}
