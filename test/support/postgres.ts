import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { toolsBin } from "../../scripts/paths.js";
import { freePort, run, start, succeeded, temporaryFolder } from "./process.js";

const program = (name) => join(toolsBin, "postgresql", name);

// PostgreSQL refuses to run as root. In a user namespace it sees another user, yet keeps its access to our files.
const unprivileged = (name, args) =>
  process.getuid() === 0 ? ["unshare", ["--user", program(name), ...args]] : [program(name), args];

export async function startPostgres(t, settings = []) {
  const folder = temporaryFolder();
  const data = join(folder, "data");
  writeFileSync(join(folder, "password"), "admin-password");
  await succeeded(
    run(
      ...unprivileged("initdb", [
        "-D",
        data,
        "-U",
        "admin",
        "-A",
        "scram-sha-256",
        "--no-sync",
        `--pwfile=${folder}/password`,
      ]),
    ),
  );
  const PGPORT = await freePort();
  let server;
  async function listen() {
    server = start(
      ...unprivileged("postgres", ["-D", data, "-h", "127.0.0.1", "-p", PGPORT, "-k", "", "-F", ...settings]),
    );
    await server.printed(/ready to accept connections/);
  }
  const stop = () => server.child.kill("SIGINT") && server.finished;
  t.teardown(stop);
  await listen();

  const environment = {
    PGHOST: "127.0.0.1",
    PGPORT,
    PGUSER: "admin",
    PGPASSWORD: "admin-password",
    PGSSLMODE: "disable",
  };
  const psql = (statement, login) =>
    run(program("psql"), ["postgres", "-c", statement], { env: { ...environment, ...login } });
  return {
    environment,
    stop,
    listen,
    asAdmin: (statement) => succeeded(psql(statement)),
    accepts: async (PGUSER, PGPASSWORD) => (await psql("select 1", { PGUSER, PGPASSWORD })).status === 0,
  };
}
