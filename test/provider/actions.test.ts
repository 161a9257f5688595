import test from "ava";
import { countsIn } from "../../src/provider/actions/progress.js";
import { holdsSecret } from "../support/leaks.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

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
