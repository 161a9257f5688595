import test from "ava";
import { onEachHostAndStore } from "../../support/matrix.js";
import { cli, succeeded } from "../../support/process.js";
import { vaultFixture } from "../../support/stores.js";
import { daysLater } from "../../support/workspace.js";
import { apply, exampleOf, withDatabase } from "./database.js";

const example = exampleOf("database-password");

onEachHostAndStore("the published password logs in, whichever way the database fails", async (t, host, backend) => {
  const { postgres, ws } = await withDatabase(t, host, backend, example);
  const name = `${backend.root}/db/password`;
  const seen = [];

  async function finishes(failure) {
    const [before, pending] = [await backend.value(name), await backend.value(`${name}.credhub-tf-next`)];
    t.is(failure.status, 1);
    t.deepEqual([await postgres.accepts("app", before), await postgres.accepts("app", pending)], [true, false]);

    const { output } = await ws.apply();
    t.regex(output, /has a version that is not published/);
    t.is(await backend.value(name), pending);
    t.deepEqual([await postgres.accepts("app", before), await postgres.accepts("app", pending)], [false, true]);
    seen.push(before, pending);
  }

  await ws.apply();
  await postgres.asAdmin("ALTER ROLE manager NOCREATEROLE");
  const denied = await ws.attempt(apply, daysLater(91));
  t.regex(denied.stderr, /permission denied/);
  await postgres.asAdmin("ALTER ROLE manager CREATEROLE");
  await finishes(denied);

  await ws.plan([], daysLater(91));
  await postgres.stop();
  const unreachable = await ws.attempt(["apply", "saved.plan"]);
  t.regex(unreachable.stderr, /connection refused/);
  await postgres.listen();
  await finishes(unreachable);
  t.false((await ws.plan()).hasChanges);

  t.is(new Set(seen).size, 3);
  for (const password of seen) t.false(ws.read("terraform.tfstate").includes(password));
});

onEachHostAndStore("without staging, a role that is left out and then fails is mended", async (t, host, backend) => {
  const plain = example.slice(0, example.indexOf("# Publishes")).replace(/^ *staged .*\n/m, "");
  const { postgres, ws } = await withDatabase(t, host, backend, plain);
  const name = `${backend.root}/db/password`;
  async function isUndelivered() {
    const { stdout } = await succeeded(cli(["status", "--json", "--path", name], { env: backend.environment }));
    return JSON.parse(stdout).secrets[0].undelivered_since !== null;
  }
  await ws.apply();

  await ws.must([...apply, "-target=credhub_password.app"], daysLater(91));
  await postgres.asAdmin("ALTER ROLE manager NOCREATEROLE");
  t.regex((await ws.attempt(apply)).stderr, /permission denied/);
  await postgres.asAdmin("ALTER ROLE manager CREATEROLE");
  const password = await backend.value(name);
  t.deepEqual([await postgres.accepts("app", password), await isUndelivered()], [false, true]);
  // The role's provider has saved the failed update as done, so it would never try again by itself.
  t.is(
    ws.attributes("postgresql_role.app").password_wo_version,
    String(ws.attributes("credhub_password.app").revision),
  );

  t.regex((await ws.apply()).text, /has not reached all its consumers/);
  t.deepEqual([await postgres.accepts("app", password), await isUndelivered()], [true, false]);
  t.is(await backend.value(name), password);
  t.false((await ws.plan()).hasChanges);
});

test("an admin that changes its own password is let in again by promote", async (t) => {
  const backend = await vaultFixture.open(t);
  const name = `${backend.root}/admin`;
  await backend.set(name, "password", "manager-password");
  const hcl = `${example.slice(0, example.indexOf("# Reads PGHOST"))}
ephemeral "credhub_password" "login" { name = "${name}" }
provider "postgresql" { password = ephemeral.credhub_password.login.password }

resource "credhub_password" "admin" {
  name            = "${name}"
  length          = 16
  on_exists       = "adopt"
  staged          = true
  rotate_interval = "90d"
}
ephemeral "credhub_password" "admin" { cred_id = credhub_password.admin.id }
import {
  to = postgresql_role.admin
  id = "manager"
}
resource "postgresql_role" "admin" {
  name                = "manager"
  login               = true
  superuser           = true
  password_wo         = ephemeral.credhub_password.admin.password
  password_wo_version = credhub_password.admin.revision
}
resource "credhub_promotion" "admin" {
  cred_id    = credhub_password.admin.id
  depends_on = [postgresql_role.admin]
}`;
  const { postgres, ws } = await withDatabase(t, "tofu", backend, hcl, { PGSUPERUSER: "true" });
  await postgres.asAdmin("ALTER ROLE manager SUPERUSER");
  await ws.apply();

  t.regex((await ws.attempt(apply, daysLater(91))).stderr, /error reading ROLE: .* authentication failed/);
  const pending = await backend.value(`${name}.credhub-tf-next`);
  t.true(await postgres.accepts("manager", pending));
  await succeeded(cli(["promote", name], { env: backend.environment }));
  await ws.apply();

  t.is(await backend.value(name), pending);
  t.true(await postgres.accepts("manager", pending));
  t.false((await ws.plan()).hasChanges);
});
