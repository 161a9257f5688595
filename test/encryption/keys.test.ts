import test from "ava";
import { keyKinds, onEachKey } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { cli, succeeded } from "../support/process.js";
import { credential, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const ask = ({ flags, environment }, request, env = environment) =>
  cli(["key-provider", ...flags], { env, input: JSON.stringify(request) });

async function reply(...args) {
  const [header, body] = (await succeeded(ask(...args))).stdout.split("\n");
  return { header: JSON.parse(header), ...JSON.parse(body) };
}

function readOnly(key) {
  if (!key.vault) return key.as("reader", [{ path: key.keyName, operations: ["read"] }]);
  const transit = { [`${key.mount}/datakey/plaintext/state`]: ["update"], [`${key.mount}/decrypt/state`]: ["update"] };
  return key.vault.as(key.mount ? transit : { [`secret/data/${key.folder}/state-key`]: ["read"] });
}

onEachKey("both first-use inputs get a fresh key, which read access alone recovers", async (t, key) => {
  const env = await readOnly(key);
  const [first, second] = [await reply(key, null, env), await reply(key, { external_data: null }, env)];

  t.deepEqual(first.header, { magic: "OpenTofu-External-Key-Provider", version: 1 });
  t.deepEqual(Object.keys(first.keys), ["encryption_key"]);
  t.not(first.keys.encryption_key, second.keys.encryption_key);
  t.is((await reply(key, first.meta, env)).keys.decryption_key, first.keys.encryption_key);
});

onEachKey("key init makes a key, and never overwrites it", async (t, { flags: [flag, name], environment }) => {
  const key = { flags: [flag, `${name}-2`], environment };
  await succeeded(cli(["key", "init", ...key.flags], { env: environment }));
  const { keys, meta } = await reply(key, null);

  t.like(await cli(["key", "init", ...key.flags], { env: key.environment }), { status: 1, stdout: "" });

  t.is((await reply(key, meta)).keys.decryption_key, keys.encryption_key);
});

for (const kind of ["credhub", "vault"]) {
  test(`${kind}: no resource changes or destroys a state key`, async (t) => {
    const key = await keyKinds[kind](t);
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

  test(`${kind}: a key that was overwritten stays protected, and key rotate mends it`, async (t) => {
    const key = await keyKinds[kind](t);
    const { keys, meta } = await reply(key, null);
    const replaces = (await key.store.read(key.keyName)).id;
    await key.store.write(key.keyName, credential("value", "weak"), { replaces, metadata: null, stateKey: true });

    await t.throwsAsync(key.store.delete(key.keyName), { code: "protected" });
    t.regex((await ask(key, null)).stderr, /is not a state key/);
    await succeeded(cli(["key", "rotate", ...key.flags], { env: key.environment }));
    t.is((await reply(key, meta)).keys.decryption_key, keys.encryption_key);
  });

  test(`${kind}: metadata cannot choose a version of another key`, async (t) => {
    const key = await keyKinds[kind](t);
    const other = { ...key, flags: ["--name", `${key.root}/other-key`] };
    await succeeded(cli(["key", "init", ...other.flags], { env: key.environment }));
    const { external_data } = (await reply(other, null)).meta;

    const asItIs = await ask(key, { external_data });
    const renamed = await ask(key, { external_data: { ...external_data, name: key.keyName } });

    t.regex(asItIs.stderr, /but the configured key is/);
    t.regex(renamed.stderr, /names a version that is not one of/);
    t.false(renamed.stdout.includes("_key"));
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
  for (const [name, env] of Object.entries(identities)) {
    for (const command of ["init", "rotate"])
      t.like(await cli(["key", command, "--name", name], { env }), { status: 0, stderr: "" });
  }
});

test("an ordinary secret is neither used as a key nor rotated into one", async (t) => {
  const { root, set, environment, value } = await vaultFixture.open(t);
  await set(`${root}/db`, "value", "canary");
  for (const words of [["key-provider"], ["key", "rotate"], ["key", "status"]]) {
    const { status, output } = await cli([...words, "--name", `${root}/db`], { env: environment, input: "null" });
    t.is(status, 1);
    t.regex(output, /is not a state key/);
    t.false(output.includes("canary"));
  }
  t.is(await value(`${root}/db`), "canary");
});

test("vault: a key keeps more than ten versions, and a rotation that would prune is refused", async (t) => {
  const key = await keyKinds.vault(t);
  const path = `secret/metadata/${key.folder}/state-key`;
  const rotate = () => cli(["key", "rotate", ...key.flags], { env: key.environment });
  t.is((await key.vault.api("GET", path)).data.max_versions, 100_000);

  await key.vault.api("POST", path, { max_versions: 2 });
  await succeeded(rotate());

  t.regex((await rotate()).stderr, /could make Vault prune version 1/);
  t.is((await key.store.history(key.keyName)).length, 2);
});

test("vault: a key that would expire is neither created nor used", async (t) => {
  const key = await keyKinds.vault(t);
  const { vault, folder } = key;
  await vault.api("POST", `secret/metadata/${folder}/expiring`, { delete_version_after: "1h" });
  const expiring = { ...key, flags: ["--name", `${key.root}/expiring`] };

  t.regex((await cli(["key", "init", ...expiring.flags], { env: key.environment })).stderr, /delete_version_after/);
  await vault.api("POST", `secret/data/${folder}/expiring`, { data: { value: await key.value(key.keyName) } });
  t.regex((await ask(expiring, null)).stderr, /will delete the current version/);
});

test("vault: a key that was restored by hand is protected too, and marked at its next rotation", async (t) => {
  const { vault, folder, root, store, value, keyName, environment } = await keyKinds.vault(t);
  for (const text of [await value(keyName), "overwritten"])
    await vault.api("POST", `secret/data/${folder}/copy`, { data: { value: text } });

  await t.throwsAsync(store.delete(`${root}/copy`), { code: "protected" });
  await succeeded(cli(["key", "rotate", "--name", `${root}/copy`], { env: environment }));

  t.deepEqual((await store.read(`${root}/copy`)).metadata, { "credhub-tf.state-key": "true" });
});

test("a key restored into another store opens old files with --restored", async (t) => {
  const [lost, spare] = [await keyKinds.credhub(t), await vaultFixture.open(t)];
  const { keys, meta } = await reply(lost, null);
  await spare.set(`${spare.root}/restored`, "value", `${await lost.value(lost.keyName)}\n`);

  const restored = await reply({ ...spare, flags: ["--name", `${spare.root}/restored`, "--restored"] }, meta);

  t.is(restored.keys.decryption_key, keys.encryption_key);
});

test("a STATE_ token selects Vault, and the ordinary token is not used in its place", async (t) => {
  const [key, credhub] = [await keyKinds.vault(t), await keyKinds.credhub(t)];
  const both = { ...credhub.environment, ...key.environment };

  await succeeded(ask(key, null, { ...both, STATE_VAULT_TOKEN: (await readOnly(key)).VAULT_TOKEN }));
  t.regex((await ask(key, null, { ...both, STATE_VAULT_ADDR: key.vault.url })).stderr, /Set STATE_VAULT_TOKEN/);
});

test("a store that hangs gets a reason before OpenTofu's minute is up", async (t) => {
  const key = await keyKinds.credhub(t);
  const proxy = await faultProxy(t, key.environment);
  proxy.fault = () => "hang";

  const { status, stderr } = await ask(key, null, { ...proxy.environment, CREDHUB_HTTP_TIMEOUT: "1h" });

  t.is(status, 1);
  t.regex(stderr, /did not answer within 30 s/);
});
