import test from "ava";
import { stateEnvironment } from "../../src/encryption/identity.js";
import { keyringChoice } from "../../src/encryption/key-options.js";
import { answerRequest, parseRequest } from "../../src/encryption/key-provider.js";
import { Keyring } from "../../src/encryption/keyring.js";
import { withStore } from "../../src/stores/with-store.js";
import { keyKinds, onEachKey } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { cleanEnvironment, cli, succeeded } from "../support/process.js";
import { credential, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

/** Opens the keys as a command does, under the identity in `environment`. `more` holds the other key options. */
function withKeys({ flags: [flag, name], environment, more = {} }, work) {
  const choice = keyringChoice({ [flag.slice(2)]: name, ...more });
  const variables = { ...cleanEnvironment, ...environment };
  return withStore((store) => work(new Keyring(store, choice)), stateEnvironment(variables));
}

const named = (key, name) => ({ ...key, flags: [key.flags?.[0] ?? "--name", name] });
const init = (key) => withKeys(key, ({ primary }) => primary.init());
const rotate = (key) => withKeys(key, ({ primary }) => primary.rotate());
const reply = async (key, request = null) =>
  JSON.parse(await withKeys(key, (keyring) => answerRequest(keyring, parseRequest(JSON.stringify(request)), {})));

function readOnly(key) {
  if (!key.vault) return key.as("reader", [{ path: key.keyName, operations: ["read"] }]);
  const transit = { [`${key.mount}/datakey/plaintext/state`]: ["update"], [`${key.mount}/decrypt/state`]: ["update"] };
  return key.vault.as(key.mount ? transit : { [`secret/data/${key.folder}/state-key`]: ["read"] });
}

test("the key-provider command prints OpenTofu's header and then the keys, or no key at all", async (t) => {
  const { flags, environment: env } = await keyKinds.credhub(t);
  const ask = (input) => cli(["key-provider", ...flags], { env, input });

  const [header, body] = (await succeeded(ask("null"))).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const refused = await ask(JSON.stringify({ external_data: { ...body.meta.external_data, salt: "A".repeat(43) } }));

  t.deepEqual(header, { magic: "OpenTofu-External-Key-Provider", version: 1 });
  t.deepEqual(Object.keys(body.keys), ["encryption_key"]);
  t.deepEqual([refused.status, refused.stdout.includes("_key")], [1, false]);
});

onEachKey(
  "both first-use inputs get a fresh key, which read access alone recovers after a rotation",
  async (t, key) => {
    const reader = { ...key, environment: await readOnly(key) };
    const [first, second] = [await reply(reader, null), await reply(reader, { external_data: null })];
    await rotate(key);

    t.not(first.keys.encryption_key, second.keys.encryption_key);
    t.is((await reply(reader, first.meta)).keys.decryption_key, first.keys.encryption_key);
  },
);

onEachKey("key init never overwrites a key", async (t, key) => {
  const { keys, meta } = await reply(key);

  await t.throwsAsync(init(key), { message: /exists already/ });

  t.is((await reply(key, meta)).keys.decryption_key, keys.encryption_key);
});

test("no resource changes or destroys a state key", async (t) => {
  const key = await keyKinds.credhub(t);
  const resource = (value) => `
resource "credhub_generic" "key" {
  name          = "${key.keyName}"
  type          = "value"
  data_value_wo = "x"
  on_exists     = "${value}"
  on_destroy    = "delete"
}`;
  const ws = await workspace("tofu", key.environment, resource("overwrite"));
  t.deepEqual((await ws.fails("apply", "-auto-approve")).errors, ["Error: State keys are protected"]);
  ws.configure(resource("adopt"));
  await ws.apply();
  t.deepEqual((await ws.fails("destroy", "-auto-approve")).errors, ["Error: State keys are protected"]);
  t.is(await key.versionCount(key.keyName), 1);
});

for (const kind of ["credhub", "vault"]) {
  test(`${kind}: a key that was overwritten stays protected, and key rotate mends it`, async (t) => {
    const key = await keyKinds[kind](t);
    const { keys, meta } = await reply(key);
    const replaces = (await key.store.read(key.keyName)).id;
    const overwrite = (options) => key.store.write(key.keyName, credential("value", "weak"), options);
    await t.throwsAsync(overwrite({ replaces, metadata: null }), { code: "protected" });
    await overwrite({ replaces, metadata: null, stateKey: true });

    await t.throwsAsync(key.store.delete(key.keyName), { code: "protected" });
    await t.throwsAsync(reply(key), { message: /is not a state key/ });
    await rotate(key);
    t.is((await reply(key, meta)).keys.decryption_key, keys.encryption_key);
  });

  test(`${kind}: metadata cannot choose a version of another key`, async (t) => {
    const key = await keyKinds[kind](t);
    const other = named(key, `${key.root}/other-key`);
    await init(other);
    const { external_data } = (await reply(other)).meta;

    await t.throwsAsync(reply(key, { external_data }), { message: /but the configured key is/ });
    await t.throwsAsync(reply(key, { external_data: { ...external_data, name: key.keyName } }), {
      message: /names a version that is not one of/,
    });
  });
}

test("the documented permissions are enough to create and rotate a key", async (t) => {
  const [credhub, { vault, folder }] = [await keyKinds.credhub(t), await vaultFixture.open(t)];
  const capabilities = ["create", "read", "update"];
  const identities = {
    "/new": credhub.as("keeper", [{ path: "/new", operations: ["read", "write"] }]),
    [`/secret/${folder}`]: await vault.as({
      [`secret/data/${folder}`]: capabilities,
      [`secret/metadata/${folder}`]: capabilities,
    }),
  };
  for (const [name, environment] of Object.entries(identities)) {
    for (const command of [init, rotate]) await t.notThrowsAsync(command({ flags: ["--name", name], environment }));
  }
});

test("an ordinary secret is neither used as a key nor rotated into one", async (t) => {
  const { root, set, environment, value } = await vaultFixture.open(t);
  await set(`${root}/db`, "value", "canary");
  for (const use of [reply, rotate]) {
    const { message } = await t.throwsAsync(use(named({ environment }, `${root}/db`)), {
      message: /is not a state key/,
    });
    t.false(message.includes("canary"));
  }
  t.is(await value(`${root}/db`), "canary");
});

test("vault: a key keeps more than ten versions, and a rotation that would prune is refused", async (t) => {
  const key = await keyKinds.vault(t);
  const path = `secret/metadata/${key.folder}/state-key`;
  t.is((await key.vault.api("GET", path)).data.max_versions, 100_000);

  await key.vault.api("POST", path, { max_versions: 2 });
  await rotate(key);

  await t.throwsAsync(rotate(key), { message: /could make Vault prune version 1/ });
  t.is((await key.store.history(key.keyName)).length, 2);
});

test("vault: a key that would expire is neither created nor used", async (t) => {
  const key = await keyKinds.vault(t);
  const { vault, folder } = key;
  await vault.api("POST", `secret/metadata/${folder}/expiring`, { delete_version_after: "1h" });
  const expiring = named(key, `${key.root}/expiring`);

  await t.throwsAsync(init(expiring), { message: /delete_version_after/ });
  await vault.api("POST", `secret/data/${folder}/expiring`, { data: { value: await key.value(key.keyName) } });
  await t.throwsAsync(reply(expiring), { message: /will delete the current version/ });
});

test("vault: a key that was restored by hand is protected too, and marked at its next rotation", async (t) => {
  const { vault, folder, root, store, value, keyName, environment } = await keyKinds.vault(t);
  for (const text of [await value(keyName), "overwritten"])
    await vault.api("POST", `secret/data/${folder}/copy`, { data: { value: text } });

  await t.throwsAsync(store.delete(`${root}/copy`), { code: "protected" });
  await rotate(named({ environment }, `${root}/copy`));

  t.deepEqual((await store.read(`${root}/copy`)).metadata, { "credhub-tf.state-key": "true" });
});

test("a key restored into another store opens old files with --restored", async (t) => {
  const [lost, spare] = [await keyKinds.credhub(t), await vaultFixture.open(t)];
  const { keys, meta } = await reply(lost);
  await spare.set(`${spare.root}/restored`, "value", `${await lost.value(lost.keyName)}\n`);

  const restored = ["key-provider", "--name", `${spare.root}/restored`, "--restored"];

  const { stdout } = await succeeded(cli(restored, { env: spare.environment, input: JSON.stringify(meta) }));

  t.is(JSON.parse(stdout.split("\n")[1]).keys.decryption_key, keys.encryption_key);
});

test("with --restored, a transit key that does not fit leaves the others to be tried", async (t) => {
  const old = await keyKinds.transit(t);
  const next = named(old, `${old.keyName}-next`);
  await init(next);
  const { keys, meta } = await reply(old);
  const restored = (readTransit) => reply({ ...next, more: { restored: true, readTransit } }, meta);

  t.is((await restored([old.keyName])).keys.decryption_key, keys.encryption_key);
  await t.throwsAsync(restored([]), { message: /No version of .* is the key of this file/ });
});

test("a STATE_ token selects Vault, and the ordinary token is not used in its place", async (t) => {
  const [key, credhub] = [await keyKinds.vault(t), await keyKinds.credhub(t)];
  const replyWith = (variables) =>
    reply({ ...key, environment: { ...credhub.environment, ...key.environment, ...variables } });

  await replyWith({ STATE_VAULT_TOKEN: (await readOnly(key)).VAULT_TOKEN });
  await t.throwsAsync(replyWith({ STATE_VAULT_ADDR: key.vault.url }), { message: /Set STATE_VAULT_TOKEN/ });
});

test("a store that hangs gets a reason before OpenTofu's minute is up", async (t) => {
  const key = await keyKinds.credhub(t);
  const proxy = await faultProxy(t, key.environment);
  proxy.fault = () => "hang";
  const env = { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h" };

  const { status, stderr } = await cli(["key-provider", ...key.flags], { env, input: "null" });

  t.is(status, 1);
  t.regex(stderr, /did not answer within 30 s/);
});
