import test from "ava";
import { encodeMetadata } from "../../src/stores/credhub/records.js";
import { encodeRecords } from "../../src/stores/vault/records.js";
import { onAnyStore } from "../simulation/any-store.js";
import { credential } from "../support/stores.js";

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
