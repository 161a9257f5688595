import { faultProxy } from "../support/fault-proxy.js";
import { vaultFixture } from "../support/stores.js";
import { bridgedWorkspace, onOneHost, variables } from "./real-providers.js";

async function openVault(t) {
  const { vault, folder, environment } = await vaultFixture.open(t);
  await vault.api("POST", `sys/mounts/db-${folder}`, { type: "database" });
  const proxy = await faultProxy(t, environment);
  /** Gives the bodies of the writes since the last call. */
  const writes = () => proxy.requests.splice(0).flatMap(({ method, body }) => (method === "GET" ? [] : [body]));
  // With this variable the provider logs every request and reply whole.
  return { vault, folder, proxy, environment: { ...proxy.environment, TERRAFORM_VAULT_LOG_BODY: "true" }, writes };
}

const plain = (name, value) => `${name} = ${value}`;
const twin = (name, value) => `${name}_wo = ${value}\n${name}_wo_version = var.revision`;

/** The secret's computed `data` repeats the members of `data_json`. The connection has its password in a block. */
const configuration = (folder, argument, roles = "[]") => `
${argument === twin ? variables : 'variable "secret" { sensitive = true }'}
provider "vault" {
  skip_child_token = true
  max_retries      = 0
}
resource "vault_generic_secret" "it" {
  path = "secret/${folder}/app"
  ${argument("data_json", '"{ \\"password\\": ${jsonencode(var.secret)} }"')}
}
resource "vault_database_secret_backend_connection" "it" {
  backend           = "db-${folder}"
  name              = "cache"
  verify_connection = false
  allowed_roles     = ${roles}
  redis {
    host     = "127.0.0.1"
    username = "app"
    ${argument("password", "var.secret")}
  }
}`;

onOneHost("tofu", "vault's twins are created, rotated, retried and destroyed without a leak", async (t, host) => {
  const { vault, folder, proxy, environment, writes } = await openVault(t);
  const ws = await bridgedWorkspace(host, "vault", environment, configuration(folder, twin));
  const [first, second] = ["first-canary-<&>", "second-canary-<&>"];
  const stored = async () => (await vault.api("GET", `secret/data/${folder}/app`)).data.data.password;
  const holding = (canary) => writes().filter((body) => body.includes(canary)).length;

  const created = await ws.change({ secret: first, revision: 1 });
  t.like(created, { summary: "2 to add, 0 to change, 0 to destroy", errors: [] });
  t.is(await stored(), first);
  t.is(holding("first-canary"), 2);
  t.deepEqual(created.leaksOf(first), []);
  t.regex(created.text, /so they stay null: data\./);

  const refreshed = await ws.change({ secret: second, revision: 1 });
  t.is(refreshed.summary, "no changes");
  t.deepEqual(refreshed.leaksOf(first), []);

  // Vault's refusal quotes the request, as some servers' do.
  proxy.fault = ({ method, body }) => method !== "GET" && { status: 400, body: JSON.stringify({ errors: [body] }) };
  const failed = await ws.change({ secret: second, revision: 2 });
  t.is(failed.errors.length, 2);
  t.regex(failed.text, /"password":"\[redacted\]"/);
  t.deepEqual([...failed.leaksOf(first), ...failed.leaksOf(second)], []);
  proxy.fault = () => undefined;
  writes();

  const rotated = await ws.change({ secret: second, revision: 2 });
  t.like(rotated, { summary: "0 to add, 2 to change, 0 to destroy", errors: [] });
  t.is(await stored(), second);
  t.is(holding("second-canary"), 2);
  t.deepEqual([...rotated.leaksOf(first), ...rotated.leaksOf(second)], []);

  const destroyed = await ws.change({ secret: second, revision: 2 }, "-destroy");
  t.like(destroyed, { summary: "0 to add, 0 to change, 2 to destroy", errors: [] });
  t.deepEqual(destroyed.leaksOf(second), []);
  await t.throwsAsync(stored(), { message: /404/ });
});

onOneHost("terraform", "vault's plaintext moves to the twins, and is imported, with no write", async (t, host) => {
  const { folder, environment, writes } = await openVault(t);
  const ws = await bridgedWorkspace(host, "vault", environment, configuration(folder, plain), { from: "original" });
  const values = { secret: "moving-canary", revision: 1 };

  const unbridged = await ws.change({ secret: values.secret });
  t.deepEqual(unbridged.leaksOf(values.secret), ["state", "plan", "log"]);
  writes();

  await ws.switchToBridge();
  ws.configure(configuration(folder, twin));
  const moved = await ws.change(values);
  t.like(moved, { summary: "0 to add, 2 to change, 0 to destroy", errors: [] });
  // A plan holds the state that it starts from.
  t.deepEqual(moved.leaksOf(values.secret), ["plan"]);

  ws.write("terraform.tfstate", "");
  ws.write(
    "imports.tf",
    `import {
  to = vault_generic_secret.it
  id = "secret/${folder}/app"
}
import {
  to = vault_database_secret_backend_connection.it
  id = "db-${folder}/config/cache"
}`,
  );
  const imported = await ws.change(values);
  t.like(imported, { summary: "2 to import, 0 to add, 2 to change, 0 to destroy", errors: [] });
  t.deepEqual(imported.leaksOf(values.secret), []);
  t.regex(imported.text, /redis\[0\]\.password_wo is not sent/);
  t.deepEqual(writes(), []);

  t.is((await ws.change(values)).summary, "no changes");
});
