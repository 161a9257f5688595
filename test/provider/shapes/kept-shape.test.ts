import { generateKeyPairSync } from "node:crypto";
import test from "ava";
import { generate as generateValue } from "../../../src/secrets/generators/generate.js";
import { keyShapeOf } from "../../../src/secrets/inspection.js";
import { createWorld, onEachFlavour, succeeds, unknownUntilApply } from "../../simulation/world.js";
import { credential } from "../../support/stores.js";

const name = "/secret/it";
const punctuated = "k7!Qm2#xV9$pL4&wZ8*dR3?t";
const long = `${punctuated}${punctuated.toLowerCase()}`;
const keyOf = (type, parameters) => generateValue({ type, parameters });
const algorithmOf = (type, value) => keyShapeOf(credential(type, value)).algorithm;

const hasPunctuation = (password) => /[^A-Za-z0-9]/.test(password);
const secrets = {
  "a password of 24 characters with punctuation": {
    type: "password",
    make: () => punctuated,
    isKept: (password) => password.length === 30 && hasPunctuation(password),
  },
  "a user's password of 48 characters": {
    type: "user",
    body: { username: "app" },
    make: () => ({ username: "app", password: long }),
    isKept: ({ password }) => password.length === 48 && hasPunctuation(password),
  },
  "a password whose punctuation is safe in a URL": {
    type: "password",
    make: () => "k7-Qm2_xV9-pL4_wZ8-dR3_t",
    isKept: (password) => /^[\w.-]{30}$/.test(password) && hasPunctuation(password),
  },
  "an Ed25519 SSH key": {
    type: "ssh",
    make: () => keyOf("ssh", { key_algorithm: "ed25519" }),
    isKept: ({ public_key }) => public_key.startsWith("ssh-ed25519 "),
  },
  "a P-256 certificate": {
    type: "certificate",
    only: "vault",
    body: { common_name: "a", self_sign: true },
    make: () => keyOf("certificate", { common_name: "a", key_algorithm: "ecdsa-p256" }),
    isKept: (value) => algorithmOf("certificate", value) === "ecdsa-p256",
  },
};

const takeOvers = {
  imported: (host, address, body) => host.configure({ [address]: body, import: { [address]: name } }),
  adopted: (host, address, body) => host.configure({ [address]: { ...body, on_exists: "adopt" } }),
};

const routes = {
  "its schedule": ({ host, clock }) => {
    clock.advanceDays(31);
    return host.apply();
  },
  triggers: ({ host }, address, body, round) =>
    host.configure({ [address]: { ...body, rotation_triggers: { round: String(round) } } }).apply(),
  "-replace": ({ host }, address, body) => host.configure({ [address]: body }).apply({ replace: [address] }),
  taint: ({ host }, address, body) => {
    host.taint(address);
    return host.configure({ [address]: body }).apply();
  },
  "-replace under create_before_destroy": ({ host }, address, body) =>
    host
      .configure({ [address]: { ...body, on_exists: "overwrite", lifecycle: { create_before_destroy: true } } })
      .apply({ replace: [address] }),
};

for (const [title, { type, only, body: stated, make, isKept }] of Object.entries(secrets)) {
  for (const flavour of only ? [only] : ["credhub", "vault"]) {
    test(`simulated ${flavour}: ${title} rotates in kind, however it was taken over`, async (t) => {
      const [address, body] = [`credhub_${type}.it`, { name, rotate_interval: "30d", ...stated }];
      for (const [way, takeOver] of Object.entries(takeOvers)) {
        for (const [route, rotate] of Object.entries(routes)) {
          const world = createWorld(flavour);
          await world.set(name, type, await make());
          await succeeds(takeOver(world.host, address, body).apply());
          // The second rotation is modelled on the first, and no longer on the original.
          for (const round of [1, 2]) {
            await succeeds(rotate(world, address, body, round));
            t.is(world.versionCount(name), round + 1, `${way}, by ${route}`);
            t.true(isKept(world.value(name)), `${way}, by ${route}`);
          }
          t.deepEqual((await succeeds(world.host.plan())).actions, {});
        }
      }
    });
  }
}

async function importThenEdit({ host, set, value }, type, existing, body, edit) {
  const address = `credhub_${type}.it`;
  await set(name, type, existing);
  await succeeds(takeOvers.imported(host, address, { name, ...body }).apply());
  const outcome = await host.configure({ [address]: { name, ...body, ...edit } }).apply();
  return { ...outcome, now: value(name) };
}
const rotation = { rotation_triggers: { n: "1" } };

onEachFlavour("a password gets shorter and plainer if the configuration asks", async (t, world) => {
  const { now } = await importThenEdit(world, "password", long, {}, { length: 12, include_special: false });
  t.regex(now, /^[A-Za-z0-9]{12}$/);
});

onEachFlavour("removing an argument asks for its default", async (t, world) => {
  const stated = { length: 48, include_special: true };
  const { now } = await importThenEdit(world, "password", long, stated, { length: null, include_special: null });
  t.regex(now, /^[A-Za-z0-9]{30}$/);
});

onEachFlavour("a stand-in that is overwritten is no model", async (t, { host, set, value }) => {
  await set(name, "password", "please-change-me-before-anyone-uses-this");
  await succeeds(host.configure({ "credhub_password.it": { name, on_exists: "overwrite" } }).apply());
  t.regex(value(name), /^[A-Za-z0-9]{30}$/);
});

onEachFlavour("a version that is being repaired is no model", async (t, { host, set, value }) => {
  await succeeds(host.configure({ "credhub_password.it": { name, on_drift: "repair" } }).apply());
  await set(name, "password", long);
  await succeeds(host.apply());
  t.regex(value(name), /^[A-Za-z0-9]{30}$/);
});

onEachFlavour("a longer RSA key keeps its size", async (t, world) => {
  const { now } = await importThenEdit(world, "rsa", await keyOf("rsa", { key_length: 3072 }), {}, rotation);
  t.deepEqual([world.versionCount(name), keyShapeOf(credential("rsa", now)).bits], [2, 3072]);
});

onEachFlavour("key_algorithm writes a version only if it differs from the key's", async (t, world) => {
  const { host, value, versionCount } = world;
  const apply = (body) => succeeds(host.configure({ "credhub_ssh.it": { name, ...body } }).apply());
  await apply({ key_algorithm: "ed25519" });
  await apply({});
  await apply({ key_algorithm: "ed25519" });
  t.is(versionCount(name), 1);

  await apply({});
  await apply({ key_algorithm: "rsa" });
  t.regex(value(name).public_key, /^ssh-rsa /);
  t.regex(host.attributes("credhub_ssh.it").rotation_reason, /^key_algorithm changed/);
});

onEachFlavour("a key that cannot be generated again fails the plan, and stays", async (t, world) => {
  const pem = { type: "pkcs8", format: "pem" };
  const keys = generateKeyPairSync("ec", {
    namedCurve: "P-521",
    privateKeyEncoding: pem,
    publicKeyEncoding: { ...pem, type: "spki" },
  });
  const existing = { public_key: keys.publicKey, private_key: keys.privateKey };
  const { plan, now } = await importThenEdit(world, "rsa", existing, {}, rotation);

  t.regex(plan.errors[0].detail, /"\/secret\/it" has a key of an algorithm that this provider does not generate/);
  t.deepEqual(now, existing);
});

test("on CredHub, the plan refuses a certificate whose key would not be RSA, by any route", async (t) => {
  const { host, set, versionCount } = createWorld("credhub");
  const [address, body] = ["credhub_certificate.it", { name, common_name: "a", self_sign: true }];
  const refusal = /Its key would be ecdsa-p256, and CredHub holds only RSA keys/;
  const errorOf = async (planning) => (await planning).errors[0]?.detail;
  t.regex(await errorOf(host.configure({ [address]: { ...body, key_algorithm: "ecdsa-p256" } }).plan()), refusal);

  const { certificate } = await keyOf("certificate", { common_name: "a", key_algorithm: "ecdsa-p256" });
  await set(name, "certificate", { certificate });
  await succeeds(takeOvers.imported(host, address, body).apply());
  t.regex(await errorOf(host.plan({ replace: [address] })), refusal);
  t.regex(await errorOf(host.configure({ [address]: { ...body, ...rotation } }).plan()), refusal);
  t.is(versionCount(name), 1);

  await succeeds(
    host.configure({ [address]: { ...body, ...rotation, key_algorithm: unknownUntilApply("rsa") } }).apply(),
  );
  t.is(versionCount(name), 2);
});

onEachFlavour("credhub-tf rotate keeps what the recorded arguments are silent on", async (t, { store, value }) => {
  async function rotated(path, type, existing) {
    const records = { recipe: { wanted: {} } };
    await store.write(path, credential(type, existing), { replaces: null, metadata: null, records });
    await store.generator.regenerate(path);
    t.notDeepEqual(value(path), existing);
    return value(path);
  }
  const password = await rotated("/secret/password", "password", long);
  t.deepEqual([password.length, hasPunctuation(password)], [48, true]);
  const keys = await rotated("/secret/ssh", "ssh", await keyOf("ssh", { key_algorithm: "ecdsa-p384" }));
  t.is(algorithmOf("ssh", keys), "ecdsa-p384");
  await t.throwsAsync(rotated("/secret/huge", "password", "x".repeat(1025)), { message: /more than 1024 characters/ });
});
