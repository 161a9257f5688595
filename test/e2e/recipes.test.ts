import { createPrivateKey, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import test from "ava";
import { root as project } from "../../scripts/paths.js";
import { bridgedMirror } from "../bridge/real-providers.js";
import { holdsSecret, keyCanary } from "../support/leaks.js";
import { onEachHost, onEachHostAndStore } from "../support/matrix.js";
import { startPostgres } from "../support/postgres.js";
import { cli, succeeded } from "../support/process.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { mirrorOf, workspace } from "../support/workspace.js";

const mirror = (name) => mirrorOf(`${name === "postgresql" ? "cyrilgdn" : "hashicorp"}/${name}`);

async function example(name, host, environment, providers, others = []) {
  const all = [...providers.map(mirror), ...others];
  const ws = await workspace(host, environment, "", { init: false, requirements: "", mirrors: all });
  cpSync(join(project, "examples", name), ws.folder, { recursive: true });
  await ws.must(["init"]);
  return ws;
}

async function withPostgres(t, name, host, { root, environment }) {
  const postgres = await startPostgres(t);
  const variables = { ...environment, ...postgres.environment, TF_VAR_folder: root };
  return { postgres, ws: await example(name, host, variables, ["postgresql"]) };
}

const stateHolds = (ws, secrets) => secrets.filter((secret) => holdsSecret(ws.read("terraform.tfstate"), secret));

onEachHostAndStore("of many secrets, read or managed, only the changed ones are sent", async (t, host, backend) => {
  const { root, set, value } = backend;
  const setUser = (username, password) => set(`${root}/users/${username}`, "user", { username, password });
  await setUser("reports", "canary-of-reports");
  await setUser("billing", "canary-of-billing");
  const { postgres, ws } = await withPostgres(t, "many-secrets", host, backend);
  await ws.apply();
  const oldNorth = await value(`${root}/tenants/north`);

  await setUser("billing", "second-canary-of-billing");
  const { text } = await ws.apply('-replace=credhub_password.tenant["north"]');

  t.regex(text, /1 added, 2 changed, 1 destroyed/);
  const logins = {
    reports: "canary-of-reports",
    billing: "second-canary-of-billing",
    north: await value(`${root}/tenants/north`),
    south: await value(`${root}/tenants/south`),
  };
  t.not(logins.north, oldNorth);
  for (const [role, password] of Object.entries(logins)) t.true(await postgres.accepts(role, password), role);
  t.deepEqual(stateHolds(ws, Object.values(logins)), []);
});

onEachHostAndStore("a module instance that fails does not block another's promotion", async (t, host, backend) => {
  const { postgres, ws } = await withPostgres(t, "role-module", host, backend);
  const published = (name) => backend.value(`${backend.root}/${name}/db/password`);
  await postgres.asAdmin("CREATE ROLE app_dev");

  t.regex((await ws.fails("apply", "-auto-approve")).text, /role "app_dev" already exists/);

  t.true(await postgres.accepts("app_prod", await published("prod")));
  await t.throwsAsync(published("dev"), { code: "not_found" });

  await postgres.asAdmin("DROP ROLE app_dev");
  await ws.apply();
  for (const name of ["dev", "prod"]) t.true(await postgres.accepts(`app_${name}`, await published(name)));
});

onEachHost("the module's own tests pass under the dev server", async (t, host) => {
  const ws = await example("role-module/role", host, {}, ["postgresql"]);

  const { text } = await succeeded(cli(["dev-server", "--", host, "test"], { cwd: ws.folder, env: ws.env }));

  t.regex(text, /2 passed, 0 failed/);
});

/** The mock answers every request with the object that was created, in the encoding in which it came. */
async function kubernetesMock(t) {
  const writes = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.method !== "GET") writes.push({ body, type: request.headers["content-type"] });
    const [created] = writes;
    if (created) response.writeHead(200, { "content-type": created.type }).end(created.body);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close());
  return { writes, KUBE_HOST: `http://127.0.0.1:${server.address().port}` };
}

test("a Kubernetes secret is sent each new password, and state holds none", async (t) => {
  const { root, environment, value } = await devServer(t);
  const { writes, KUBE_HOST } = await kubernetesMock(t);
  const variables = { ...environment, KUBE_HOST, TF_VAR_folder: root };
  const ws = await example("kubernetes-secret", "tofu", variables, ["kubernetes"]);
  const passwords = [];

  for (const args of [[], ["-replace=credhub_password.session"]]) {
    await ws.apply(...args);
    passwords.push(await value(`${root}/app/session-key`));
    t.true(holdsSecret(writes.at(-1).body, passwords.at(-1)));
    t.deepEqual(stateHolds(ws, passwords), []);
  }

  t.not(passwords[0], passwords[1]);
});

test("Vault's PKI signs a CSR for each new key, and state holds no key", async (t) => {
  const { vault, folder, root, environment, value } = await vaultFixture.open(t);
  const mount = `pki-${folder}`;
  await vault.api("POST", `sys/mounts/${mount}`, { type: "pki" });
  const ca = await vault.api("POST", `${mount}/root/generate/internal`, { common_name: "Root", key_type: "ec" });
  await vault.api("POST", `${mount}/roles/server`, { allow_any_name: true, ttl: "20d" });
  const variables = { ...environment, TF_VAR_folder: root, TF_VAR_pki_mount: mount };
  const ws = await example("vault-pki", "terraform", variables, ["vault"], [await bridgedMirror("tls")]);
  const keys = new Set();

  for (const args of [[], ["-replace=credhub_rsa.api"]]) {
    await ws.apply(...args);
    const { private_key } = await value(`${root}/api/key`);
    const certificate = new X509Certificate(ws.outputs().certificate);
    t.true(certificate.checkPrivateKey(createPrivateKey(private_key)));
    t.true(certificate.verify(new X509Certificate(ca.data.certificate).publicKey));
    t.deepEqual(stateHolds(ws, [keyCanary(private_key)]), []);
    keys.add(private_key);
  }

  t.is(keys.size, 2);
});

test("a dynamic admin from Vault sets a password that is generated here", async (t) => {
  const { vault, folder, root, environment, value } = await vaultFixture.open(t);
  const postgres = await startPostgres(t);
  const { PGUSER, PGPASSWORD, ...address } = postgres.environment;
  const mount = `database-${folder}`;
  await vault.api("POST", `sys/mounts/${mount}`, { type: "database" });
  await vault.api("POST", `${mount}/config/main`, {
    plugin_name: "postgresql-database-plugin",
    connection_url: `postgresql://{{username}}:{{password}}@127.0.0.1:${address.PGPORT}/postgres?sslmode=disable`,
    username: PGUSER,
    password: PGPASSWORD,
    allowed_roles: "admin",
  });
  await vault.api("POST", `${mount}/roles/admin`, {
    db_name: "main",
    creation_statements: `CREATE ROLE "{{name}}" LOGIN SUPERUSER PASSWORD '{{password}}'`,
  });
  const variables = { ...environment, ...address, TF_VAR_folder: root, TF_VAR_database_mount: mount };
  const ws = await example("dynamic-credentials", "tofu", variables, ["postgresql", "vault"]);

  await ws.apply();

  const password = await value(`${root}/db/password`);
  t.true(await postgres.accepts("app", password));
  t.deepEqual(stateHolds(ws, [password]), []);
  // Vault starts each dynamic user's name with "v-token-".
  t.regex((await postgres.asAdmin("SELECT rolname FROM pg_roles")).stdout, /v-token-/);
  t.notRegex(ws.read("terraform.tfstate"), /v-token-/);
});
