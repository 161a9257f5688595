import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { root as project } from "../../../scripts/paths.js";
import { startPostgres } from "../../support/postgres.js";
import { until } from "../../support/process.js";
import { mirrorOf, workspace } from "../../support/workspace.js";

export const exampleOf = (name) => readFileSync(join(project, "examples", name, "main.tf"), "utf8");
export const apply = ["apply", "-auto-approve"];

/** A workspace whose PostgreSQL provider logs in as `manager`, who is no superuser. */
export async function withDatabase(t, host, backend, hcl, variables = {}) {
  // Clients log in all the time, so their hashing is cut to the least that the provider accepts.
  const postgres = await startPostgres(t, ["-c", "authentication_timeout=600", "-c", "scram_iterations=1000"]);
  await postgres.asAdmin("CREATE ROLE manager LOGIN CREATEROLE PASSWORD 'manager-password'");
  const login = { PGUSER: "manager", PGPASSWORD: "manager-password", PGSUPERUSER: "false", ...variables };
  const environment = { ...backend.environment, ...postgres.environment, ...login, TF_VAR_folder: backend.root };
  const mirrors = [mirrorOf("cyrilgdn/postgresql")];
  return { postgres, ws: await workspace(host, environment, hcl, { requirements: "", mirrors }) };
}

/** Runs one statement on a connection of its own. */
export async function queryAs({ environment }, { username, password }, statement) {
  const address = { host: environment.PGHOST, port: Number(environment.PGPORT), database: "postgres", ssl: false };
  const client = new pg.Client({ ...address, user: username, password });
  try {
    await client.connect();
    return (await client.query(statement)).rows;
  } finally {
    await client.end();
  }
}

/**
 * Two clients log in every 100 ms until they are stopped. The fresh one calls `readLogin` each time, and the caching one
 * only when its cache expires. That happens on request, so that no result depends on how fast the machine is.
 */
export async function startClients(t, postgres, readLogin) {
  let cached = await readLogin();
  let [rounds, isRunning] = [0, true];
  const failures = { fresh: new Set(), caching: new Set() };
  const logIn = (client, login) =>
    login()
      .then((current) => queryAs(postgres, current, "SELECT 1"))
      .catch((error) => failures[client].add(error.message));
  const running = (async () => {
    for (; isRunning; rounds++)
      await Promise.all([logIn("fresh", readLogin), logIn("caching", async () => cached), sleep(100)]);
  })();
  function stop() {
    isRunning = false;
    return running;
  }
  t.teardown(stop);

  /** Waits for a login of each client that began after this call. */
  function haveTried() {
    const wanted = rounds + 2;
    return until(() => rounds >= wanted);
  }
  return {
    haveTried,
    /** The cached login is tried once more first, and is no longer in use when this resolves. */
    async expireCache() {
      await haveTried();
      cached = await readLogin();
      await haveTried();
    },
    /** Each client has the distinct errors that it has met. */
    failures: () => ({ fresh: [...failures.fresh], caching: [...failures.caching] }),
  };
}
