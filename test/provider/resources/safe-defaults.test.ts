// One case of each kind of loss, through a real host and a real Vault. lifecycle/safe-defaults.test.ts has the many.
import test from "ava";
import { rollBack } from "../../../src/rotation/rollback.js";
import { documentOf } from "../../../src/secrets/credential.js";
import { managing, secretAt } from "../../support/managed.js";
import { vaultFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const noProgress = () => ({ step() {}, done() {} });
const password = (name, more = "") => `resource "credhub_password" "it" {\n name = "${name}"\n ${more}\n}`;

test("a destroyed secret stays in the trash under more new versions than Vault keeps", async (t) => {
  const { root, store, value, environment } = await vaultFixture.open(t);
  const ws = await workspace("terraform", environment, password(`${root}/db`));
  await ws.apply();
  const first = await value(`${root}/db`);
  await ws.must(["destroy", "-auto-approve"]);
  await ws.apply();
  for (let round = 0; round < 11; round++) await managing(store, `${root}/db`).rotate();

  await store.trash.restoreAs(`${root}/db`, `${root}/copy`);
  t.is(await value(`${root}/copy`), first);
});

test("twelve keys that rotate in one apply can each go back, and no whole map replaces them", async (t) => {
  const { root, store, environment } = await vaultFixture.open(t);
  const name = `${root}/app`;
  const map = async () => documentOf(await store.read(name));
  const keys = (round) =>
    password(name, `count = 12\n key = "k\${count.index}"\n rotation_triggers = { n = ${round} }`);
  const ws = await workspace("tofu", environment, keys(1));
  await ws.apply();
  const first = await map();
  ws.configure(keys(2));
  await ws.apply();
  t.notDeepEqual(await map(), first);

  for (const key of Object.keys(first))
    await rollBack(secretAt(store, name, { type: "password", key }), noProgress, {});
  t.deepEqual(await map(), first);

  const whole = `resource "credhub_generic" "it" {
  name         = "${name}"
  type         = "json"
  data_json_wo = { host = "db" }
  on_exists    = "overwrite"
}`;
  const other = await workspace("terraform", environment, whole);
  t.deepEqual((await other.fails("apply", "-auto-approve")).errors, ["Error: Another resource owns these keys"]);
  t.deepEqual(await map(), first);
});
