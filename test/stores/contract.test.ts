import test from "ava";
import { newStateKey } from "../../src/secrets/state-key.js";
import { certificateParameters } from "../../src/secrets/x509.js";
import { encodeMetadata } from "../../src/stores/credhub/records.js";
import { StoreError } from "../../src/stores/errors.js";
import { encodeRecords } from "../../src/stores/vault/records.js";
import { onAnyStore } from "../simulation/any-store.js";
import { onEachStore } from "../support/matrix.js";
import { credential } from "../support/stores.js";

const fails = (t, promise, code) => t.throwsAsync(promise, { instanceOf: StoreError, code });
const first = { replaces: null, metadata: null };

onAnyStore("an overwritten version stays readable", async (t, { root, set, reopen }) => {
  const [old, current] = [await set(`${root}/a`, "password", "old"), await set(`${root}/a`, "password", "new")];
  const store = await reopen();

  t.is((await store.readVersion(old.id)).value.reveal(), "old");
  t.is((await store.readBack(`${root}/a`, 1)).id, old.id);
  t.like(await store.read(`${root.slice(1)}/a`), { id: current.id, name: `${root}/a`, createdAt: current.createdAt });
  t.regex(current.createdAt, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
  await fails(t, store.readBack(`${root}/a`, 2), "not_found");
  await fails(t, store.readVersion("../../sys"), "refused");
});

onAnyStore("every type reads back as what was written", async (t, { root, generate, store }) => {
  const generated = async (type, parameters) =>
    (await generate(`${root}/source/${type}`, type, parameters)).value.reveal();
  const values = {
    value: " spaces, \r\n and 🔑 ",
    password: "p",
    user: { password: "no name" },
    json: JSON.parse('{"constructor":1,"__proto__":{"a":[null]}}'),
    rsa: await generated("rsa"),
    ssh: await generated("ssh"),
    certificate: await generated("certificate", { common_name: "a", self_sign: true }),
  };
  for (const [type, value] of Object.entries(values)) {
    await store.write(`${root}/${type}`, credential(type, value), first);
    const version = await store.read(`${root}/${type}`);
    t.is(version.type, type);
    t.true(store.rules.hasValue(version, credential(type, value)), type);
    t.false(store.rules.hasValue(version, credential("password", "other")), type);
  }
});

// Refresh drops a resource from state on this code, so every store must agree on it.
onAnyStore(
  "a deleted secret is not found, by name or by an id that was read before",
  async (t, { root, set, store }) => {
    const { id } = await set(`${root}/a`, "value", "x");
    await store.delete(`${root}/a`);
    await store.delete(`${root}/a`);

    await fails(t, store.read(`${root}/a`), "not_found");
    await fails(t, store.history(`${root}/a`), "not_found");
    await set(`${root}/a`, "value", "y");
    await fails(t, store.readVersion(id), "not_found");
    await fails(t, store.write(`${root}/a`, credential("value", "z"), { ...first, replaces: id }), "conflict");
  },
);

onAnyStore("a write over an unexpected version changes nothing", async (t, { root, set, store, value }) => {
  const stale = await set(`${root}/a`, "password", "one");
  await set(`${root}/a`, "password", "two");

  for (const replaces of [null, stale.id]) {
    await fails(t, store.write(`${root}/a`, credential("password", "x"), { ...first, replaces }), "conflict");
    await fails(
      t,
      store.generator.generate(`${root}/a`, { type: "password", parameters: {} }, { ...first, replaces }),
      "conflict",
    );
  }
  t.is(await value(`${root}/a`), "two");
});

onAnyStore("a listing is recursive and stops at the folder's edge", async (t, { root, set, store }) => {
  for (const name of ["team", "team/b", "team/deep/a+1", "teams/x"]) await set(`${root}/${name}`, "value", "x");

  t.deepEqual(await store.list(`${root}/team`), [`${root}/team/b`, `${root}/team/deep/a+1`]);
  t.deepEqual(await store.list(`${root}/nothing/`), []);
});

onAnyStore("a missing CA is named", async (t, { root, generate }) => {
  const error = await fails(
    t,
    generate(`${root}/leaf`, "certificate", { common_name: "a", ca: `${root}/no-ca` }),
    "not_found",
  );
  t.true(error.message.includes(`${root}/no-ca`));
});

onAnyStore("only a key command may change a state key", async (t, { root, store, reopen }) => {
  const name = `${root}/key`;
  const { id } = await store.write(name, newStateKey(), { ...first, stateKey: true });
  const over = { ...first, replaces: id };

  await fails(t, store.write(name, credential("value", "x"), over), "protected");
  await fails(t, store.generator.generate(name, { type: "password", parameters: {} }, over), "protected");
  await fails(t, store.trash.discard(name, id), "protected");
  await fails(t, store.delete(name), "protected");
  t.is((await (await reopen()).read(name)).id, id);
  t.not((await store.write(name, newStateKey(), { ...over, stateKey: true })).id, id);
});

const recipe = { length: 12, exclude_upper: true };
const records = { recipe, isRollback: true };

onAnyStore("records stay with their version, and out of users' metadata", async (t, { root, store, reopen }) => {
  const name = `${root}/a`;
  const first = await store.write(name, credential("password", "x"), { replaces: null, metadata: null, records });
  t.deepEqual(first.records, records);
  t.like(await (await reopen()).read(name), { records, metadata: null });

  await store.write(name, credential("password", "y"), { replaces: first.id, metadata: null });
  t.is((await store.read(name)).records, undefined);
  t.deepEqual((await (await reopen()).readVersion(first.id)).records, records);
});

onAnyStore("a value that was set with a recipe can be regenerated, again and again", async (t, { root, store }) => {
  const name = `${root}/a`;
  await store.write(name, credential("password", "x"), { replaces: null, metadata: null, records: { recipe } });
  t.regex((await store.generator.regenerate(name)).value.reveal(), /^[a-z0-9]{12}$/);
  t.regex((await store.generator.regenerate(name)).value.reveal(), /^[a-z0-9]{12}$/);
});

onAnyStore("a recipe comes back from the trash with its version", async (t, { root, store }) => {
  const name = `${root}/a`;
  const options = { replaces: null, metadata: null, records: { recipe } };
  await store.trash.discard(name, (await store.write(name, credential("password", "x"), options)).id);
  t.deepEqual((await store.trash.restore(name)).records, { recipe });
});

test("the stored form of records is frozen", (t) => {
  t.deepEqual(encodeRecords(records, 3), {
    "credhub-tf.generated": '{"version":3,"length":12,"exclude_upper":true}',

    "credhub-tf.rollback": '{"version":3}',
  });
  t.deepEqual(encodeMetadata({ metadata: { team: "a" }, records }), {
    team: "a",
    "credhub-tf.generated": recipe,

    "credhub-tf.rollback": true,
  });
});

test("parameters that do not fit in Vault's metadata are left to be read off the value", (t) => {
  const wanted = { alternative_names: ["a".repeat(250), "b".repeat(250)] };
  t.deepEqual(encodeRecords({ recipe: { ca: "/ca", wanted } }, 1), {
    "credhub-tf.generated": '{"version":1,"ca":"/ca"}',
  });
});

const subjectOf = ({ certificate }) => {
  const { duration, is_ca, key_length, ...subject } = certificateParameters(certificate);
  return subject;
};

onEachStore("text stays text in a subject, and through regeneration", async (t, { root, generate, store, value }) => {
  const subject = {
    locality: "a \\b+c",
    organization: "Acme, Inc.,OU=ops",
    state: ' say "hi";<b> ',
    country: "US",
    organization_unit: "#1 Müller, a\\2Cb",
    common_name: `${"a,".repeat(30)}bc`,
  };

  await generate(`${root}/a`, "certificate", { ...subject, self_sign: true });
  t.deepEqual(subjectOf(await value(`${root}/a`)), subject);

  t.deepEqual(subjectOf((await store.generator.regenerate(`${root}/a`)).value.reveal()), subject);
});
