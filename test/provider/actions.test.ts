import test from "ava";
import { countsIn } from "../../src/provider/actions/shared.js";
import { holdsSecret } from "../support/leaks.js";
import { credhubFixture, devServer, vaultFixture } from "../support/stores.js";
import { consumer, workspace } from "../support/workspace.js";

const action = (type, label, body) => `action "credhub_${type}" "${label}" {\n config {\n ${body}\n }\n}\n`;

test("-invoke rotates a secret with progress, and its resource follows", async (t) => {
  const { root, environment, value, versionCount, store } = await vaultFixture.open(t);
  const name = `${root}/db`;
  const hcl = `resource "credhub_password" "db" { name = "${name}" }\n${action("rotate", "db", `name = "${name}"`)}`;
  const ws = await workspace("terraform", environment, hcl);
  await ws.apply();
  const first = await value(name);

  const { text } = await ws.apply("-invoke=action.credhub_rotate.db");

  const { id } = await store.read(name);
  t.is(await versionCount(name), 2);
  t.true(text.includes(`Rotating "${name}"`) && text.includes(`"${name}" is at version ${id}`), text);
  await ws.apply();
  t.is(ws.attributes("credhub_password.db").id, id);
  for (const secret of [first, await value(name)]) t.false(holdsSecret(text + ws.read("terraform.tfstate"), secret));
});

test("action_trigger rotates at apply, and not at plan, with a name that is known only then", async (t) => {
  const { environment, generate, value, versionCount } = await devServer(t);
  await generate("/db", "password");
  const trigger = `
resource "terraform_data" "name" { input = "/db" }
resource "terraform_data" "release" {
  input = terraform_data.name.output
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.credhub_rotate.db]
    }
  }
}
`;
  const hcl = trigger + action("rotate", "db", "name = terraform_data.name.output");
  // The installed plugin runs, so that the bundle's streams and its lazily loaded code are tried too.
  const ws = await workspace("terraform", environment, hcl, { launch: true });

  await ws.plan();
  t.is(await versionCount("/db"), 1);
  await ws.must(["apply", "saved.plan"], { TF_LOG: "trace", TF_LOG_PATH: "trace.log" });
  t.is(await versionCount("/db"), 2);
  t.regex(ws.read("trace.log"), /InvokeAction/);
  t.false(holdsSecret(ws.read("trace.log"), await value("/db")));
});

test("a refusal reaches the user in its own words, and nothing is written", async (t) => {
  const { environment, generate, versionCount } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/leaf", "certificate", { common_name: "leaf", ca: "/ca" });
  const hcl = action("rotate", "ca", 'name = "/ca"') + action("rotate", "typo", 'name = "/ca "');
  const ws = await workspace("terraform", environment, hcl);

  const { text } = await ws.fails("apply", "-auto-approve", "-invoke=action.credhub_rotate.ca");

  t.regex(text, /"\/ca" is a CA that is in use.*It has signed "\/leaf".*credhub-tf rotate-ca/);
  t.is(await versionCount("/ca"), 1);
  t.deepEqual((await ws.fails("plan", "-invoke=action.credhub_rotate.typo")).errors, ["Error: Invalid name"]);
});

test("actions stage a rotation, replace it only by force, and stage a rollback", async (t) => {
  const { root, environment, value } = await credhubFixture.open(t);
  const name = `${root}/db`;
  const hcl = `
resource "credhub_password" "db" {
  name   = "${name}"
  staged = true
}
ephemeral "credhub_password" "db" { cred_id = credhub_password.db.id }
${consumer("app", { db: "ephemeral.credhub_password.db.password" }, "credhub_password.db.revision")}
resource "credhub_promotion" "db" {
  cred_id    = credhub_password.db.id
  depends_on = [terraform_data.app]
}
${action("rotate", "db", `name = "${name}"`)}
${action("rotate", "forced", `name = "${name}"\n force = true`)}
${action("rollback", "db", `name = "${name}"`)}`;
  const ws = await workspace("terraform", environment, hcl);
  const invoke = async (address) => (await ws.apply(`-invoke=action.credhub_${address}`)).text;
  const publishedAndDelivered = async () => [await value(name), ws.read("db.received")];
  await ws.apply();
  const first = await value(name);

  t.regex(await invoke("rotate.db"), /has the staged version .* consumers and publishes it/);
  const pending = await value(`${name}.credhub-tf-next`);
  const refused = await ws.fails("apply", "-auto-approve", "-invoke=action.credhub_rotate.db");
  t.regex(refused.text, /not published yet.* To replace it anyway, set force = true in the action's config\./);
  await invoke("rotate.forced");
  const second = await value(`${name}.credhub-tf-next`);
  t.is(new Set([first, pending, second]).size, 3);
  t.deepEqual(await publishedAndDelivered(), [first, first]);
  await ws.apply();
  t.deepEqual(await publishedAndDelivered(), [second, second]);

  t.regex(await invoke("rollback.db"), /Rolling back .* has the staged version .* It has the value of /);
  t.deepEqual(await publishedAndDelivered(), [second, second]);
  await ws.apply();
  t.deepEqual(await publishedAndDelivered(), [first, first]);
});

test("triggered actions take their options, and a rollback to the current value writes nothing", async (t) => {
  const { root, environment, set, store, value, versionCount } = await vaultFixture.open(t);
  const name = `${root}/db`;
  const values = ["first-set-by-hand", "second-set-by-hand", "third-set-by-hand"];
  for (const password of values) await set(name, "password", password);
  const hcl = `
resource "terraform_data" "release" {
  lifecycle {
    action_trigger {
      events  = [before_create]
      actions = [action.credhub_rollback.first, action.credhub_rollback.again]
    }
    action_trigger {
      events  = [after_create]
      actions = [action.credhub_rotate.staged, action.credhub_rotate.direct]
    }
  }
}
${action("rollback", "first", `name = "${name}"\n to = 1`)}
${action("rollback", "again", `name = "${name}"\n to = "1\\n"`)}
${action("rotate", "staged", `name = "${name}"\n force = true\n staged = true`)}
${action("rotate", "direct", `name = "${name}"\n force = true\n staged = false`)}
${action("rotate", "unforced", `name = "${name}"`)}`;
  const ws = await workspace("terraform", environment, hcl);
  const refused = await ws.fails("apply", "-auto-approve", "-invoke=action.credhub_rotate.unforced");
  t.regex(refused.text, /Or set force = true in the action's config to generate one of the same shape/);

  const { text } = await ws.apply();

  t.regex(text, /It has the value of \S+@1@.* Nothing was written, because it has the value of \S+@1@/);
  t.is((await store.readVersion("4", name)).value.reveal(), values[0]);
  t.deepEqual([await versionCount(name), await versionCount(`${name}.credhub-tf-next`)], [5, 1]);
  t.false(values.includes(await value(name)));
  ws.configure(action("rollback", "empty", `name = "${name}"\n to = ""`));
  t.regex((await ws.fails("validate")).text, /The version is empty/);
});

test("rotating or rolling back a CA says what must follow", async (t) => {
  const { environment, generate } = await devServer(t);
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true });
  const verbs = ["rotate", "rollback"];
  const ws = await workspace(
    "terraform",
    environment,
    verbs.map((verb) => action(verb, "ca", 'name = "/ca"')).join(""),
  );

  for (const verb of verbs)
    t.regex((await ws.apply(`-invoke=action.credhub_${verb}.ca`)).text, /Whatever it signed must then be reissued/);
});

test("actions change one owner's keys, and a shared map as a whole only when asked", async (t) => {
  const { root, environment, set, value } = await vaultFixture.open(t);
  const name = `${root}/app`;
  await set(name, "json", { host: "db" });
  const hcl = `
resource "credhub_user" "db" {
  name     = "${name}"
  username = "app"
  keys     = { username = "user", password = "pass" }
}
${action("rotate", "key", `name = "${name}"\n key = "pass"`)}
${action("rollback", "keys", `name = "${name}"\n keys = credhub_user.db.keys`)}
${action("rollback", "unchosen", `name = "${name}"`)}
${action("rollback", "whole", `name = "${name}"\n whole = true\n to = 1`)}`;
  const ws = await workspace("terraform", environment, hcl);
  const invoking = (address) => `-invoke=action.credhub_${address}`;
  const map = async () => ({ ...(await value(name)) });
  await ws.apply();
  const first = await map();

  const { text } = await ws.apply(invoking("rotate.key"));
  const { pass } = await map();
  t.deepEqual(await map(), { ...first, pass });
  t.false(pass === first.pass || holdsSecret(text, pass));
  await set(name, "json", { ...first, pass, host: "moved" });
  const refused = await ws.fails("apply", "-auto-approve", invoking("rollback.unchosen"));
  t.regex(refused.text, /Resources own the keys "pass", "user" .* Set key in the action's config/);
  await ws.apply(invoking("rollback.keys"));
  t.deepEqual(await map(), { ...first, host: "moved" });
  await ws.apply(invoking("rollback.whole"));
  t.deepEqual(await map(), { host: "db" });

  const mistakes = ['key = ""', "keys = {}", 'key = "a"\n whole = true'];
  ws.configure(mistakes.map((body, index) => action("rotate", `a${index}`, `name = "/a"\n ${body}`)).join(""));
  t.is((await ws.fails("validate")).errors.length, mistakes.length);
});

test("a long count takes a few lines, and none after it has ended", (t) => {
  const lines = [];
  const start = countsIn((line) => lines.push(line));

  const whole = start("Reading", 1005);
  for (let count = 0; count < 1005; count++) whole.step();
  const failed = start("Writing", 2);
  failed.done();
  failed.step();

  t.deepEqual([lines.length, ...lines.slice(-3)], [12, "Reading 909/1005", "Reading 1005/1005", "Writing 0/2"]);
});
