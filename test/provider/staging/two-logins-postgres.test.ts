import "../../simulation/quick-hashes.js";
import test from "ava";
import { onEachHostAndStore } from "../../support/matrix.js";
import { cli, succeeded } from "../../support/process.js";
import { vaultFixture } from "../../support/stores.js";
import { daysLater } from "../../support/workspace.js";
import { apply, exampleOf, queryAs, startClients, withDatabase } from "./database.js";

/** The second consumer comes after the roles and before the promotion. It runs the shell line in $POOLER, if any. */
const withPooler = (example, type, passwords) => `
${exampleOf(example).replace("[postgresql_role.app]", "[postgresql_role.app, terraform_data.pooler]")}
resource "terraform_data" "pooler" {
  triggers_replace = ${type}.app.revision
  depends_on       = [postgresql_role.app]
  provisioner "local-exec" {
    command     = "eval \\"$POOLER\\""
    environment = ${passwords}
  }
}`;

const overdue = daysLater(91);
const failingPooler = { ...overdue, POOLER: "exit 1" };
// The shell's parent is the host, which ends the sleep when it is interrupted.
const interruptingPooler = { ...overdue, POOLER: "kill -INT $PPID; exec sleep 240" };

onEachHostAndStore("no login fails in ten rotations with two logins", async (t, host, backend) => {
  const passwords = "{ for name, login in ephemeral.credhub_user.app : name => login.password }";
  const { postgres, ws } = await withDatabase(t, host, backend, withPooler("two-logins", "credhub_user", passwords));
  const name = `${backend.root}/db/app`;
  const hasActions = host === "terraform";
  const actionOf = (verb) => `action "credhub_${verb}" "app" {\n config { name = "${name}" }\n}\n`;
  if (hasActions) ws.write("actions.tf", actionOf("rotate") + actionOf("rollback"));
  async function published() {
    const { username, password } = await backend.value(name);
    return { username, password };
  }
  await ws.apply();
  await postgres.asAdmin("GRANT CREATE ON SCHEMA public TO app_owner");
  const logins = [await published()];
  await queryAs(postgres, logins[0], "CREATE TABLE orders ()");
  const clients = await startClients(t, postgres, published);

  async function fails(variables, message) {
    const { status, text } = await ws.attempt(apply, variables);
    t.is(status, 1, text);
    t.regex(text, message);
    t.deepEqual(await published(), logins.at(-1));
    await clients.haveTried();
  }
  const command = (verb) => succeeded(cli([verb, name], { env: backend.environment }));
  const request = (verb) => (hasActions ? ws.apply(`-invoke=action.credhub_${verb}.app`) : command(verb));
  const onSchedule = () => ws.must(apply, overdue);
  const thenApply = (before) => () => before().then(() => ws.apply());
  const rotations = [
    onSchedule,
    thenApply(async () => {
      await postgres.asAdmin("ALTER ROLE manager NOCREATEROLE");
      await fails(overdue, /permission denied/);
      await postgres.asAdmin("ALTER ROLE manager CREATEROLE");
    }),
    thenApply(() => fails(failingPooler, /local-exec provisioner error/)),
    thenApply(() => fails(interruptingPooler, /Interrupt received/)),
    thenApply(() => request("rotate")),
    thenApply(() => request("rollback")),
    onSchedule,
    () => ws.apply("-replace=credhub_user.app"),
    thenApply(() => command("rotate")),
    onSchedule,
  ];
  for (const [index, rotation] of rotations.entries()) {
    await rotation();
    await clients.expireCache();
    t.deepEqual(clients.failures(), { fresh: [], caching: [] }, `rotation ${index + 1}`);
    logins.push(await published());
    t.is(logins.at(-1).username, index % 2 === 0 ? "app_b" : "app_a");
    await queryAs(postgres, logins.at(-1), `ALTER TABLE orders ADD COLUMN c${index} int`);
  }

  // Only the rollback repeats a value.
  t.deepEqual(logins[6], logins[4]);
  t.is(new Set(logins.map(({ password }) => password)).size, 10);
  await t.throwsAsync(queryAs(postgres, logins.at(-3), "SELECT 1"), { message: /password authentication failed/ });
  t.false((await ws.plan()).hasChanges);
  for (const { password } of logins) t.false(ws.read("terraform.tfstate").includes(password));
});

test("with one login, the same clients are turned away", async (t) => {
  const backend = await vaultFixture.open(t);
  const hcl = withPooler("database-password", "credhub_password", "{ app = ephemeral.credhub_password.app.password }");
  const { postgres, ws } = await withDatabase(t, "tofu", backend, hcl);
  await ws.apply();
  const published = async () => ({ username: "app", password: await backend.value(`${backend.root}/db/password`) });
  const clients = await startClients(t, postgres, published);
  await clients.haveTried();
  t.deepEqual(clients.failures(), { fresh: [], caching: [] });

  t.is((await ws.attempt(apply, failingPooler)).status, 1);
  await clients.haveTried();

  const refused = ['password authentication failed for user "app"'];
  t.deepEqual(clients.failures(), { fresh: refused, caching: refused });
});

test("an existing user moves to two logins with no failed login", async (t) => {
  const backend = await vaultFixture.open(t);
  const example = exampleOf("two-logins");
  const oneLogin = `${example.slice(0, example.indexOf("ephemeral")).replace(/usernames .*/, 'username = "app_a"')}
ephemeral "credhub_user" "app" { cred_id = credhub_user.app.id }
resource "postgresql_role" "app" {
  name                = "app_a"
  login               = true
  password_wo         = ephemeral.credhub_user.app.password
  password_wo_version = credhub_user.app.revision
}`;
  const { postgres, ws } = await withDatabase(t, "tofu", backend, oneLogin);
  const published = () => backend.value(`${backend.root}/db/app`);
  await ws.apply();
  const first = await published();
  const clients = await startClients(t, postgres, published);

  ws.configure(`${example}\nmoved {\n from = postgresql_role.app\n to = postgresql_role.app["app_a"]\n}`);
  await ws.apply();
  t.deepEqual(await published(), first);
  await ws.must(apply, overdue);
  await clients.expireCache();

  t.like(await published(), { username: "app_b" });
  t.deepEqual(clients.failures(), { fresh: [], caching: [] });
});
