import { readFileSync } from "node:fs";
import test from "ava";
import { holdsSecret, keyCanary, unzipped } from "../../support/leaks.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { consumer, daysLater, workspace } from "../../support/workspace.js";

// OpenTofu 1.11 fails any refresh-only run that reaches an ephemeral resource.
const refreshOnly = ["apply", "-refresh-only", "-auto-approve", "-target=credhub_password.db"];

const password = (name, more = "") => `
resource "credhub_password" "db" {
  name = "${name}"
  ${more}
}
ephemeral "credhub_password" "db" { cred_id = credhub_password.db.id }
${consumer("app", { db: "ephemeral.credhub_password.db.password" }, "credhub_password.db.revision")}`;

onEachHostAndStore("every type is generated, kept out of state, left alone and destroyed", async (t, host, backend) => {
  const { root, liveNames, value, store, environment } = backend;
  const ws = await workspace(
    host,
    { ...environment, TF_LOG: "trace", TF_LOG_PATH: "trace.log" },
    `
resource "credhub_password" "it" {
  name          = "${root}/password"
  length        = 50
  exclude_upper = true
  metadata      = { owner = "ops" }
}
resource "credhub_user" "it" {
  name     = "${root}/user"
  username = "app"
}
resource "credhub_rsa" "it" { name = "${root}/rsa" }
resource "credhub_ssh" "it" {
  name        = "${root}/ssh"
  ssh_comment = "me@host"
}
resource "credhub_certificate" "it" {
  name        = "${root}/certificate"
  common_name = "a.example"
  self_sign   = true
}
ephemeral "credhub_user" "it" { cred_id = credhub_user.it.id }
resource "credhub_generic" "it" {
  name          = "${root}/copy"
  type          = "value"
  data_value_wo = ephemeral.credhub_user.it.password
}`,
  );

  const { output } = await ws.apply();
  const again = await ws.plan();

  t.false(again.hasChanges);
  t.notRegex(output + again.output, /Warning/);
  t.regex(await value(`${root}/password`), /^[a-z0-9]{50}$/);
  t.deepEqual((await store.read(`${root}/password`)).metadata, { owner: "ops" });
  t.is(await value(`${root}/copy`), (await value(`${root}/user`)).password);
  t.is(ws.attributes("credhub_ssh.it").public_key, (await value(`${root}/ssh`)).public_key);
  t.regex(ws.attributes("credhub_ssh.it").public_key, / me@host$/);
  const keys = await Promise.all(
    ["rsa", "ssh", "certificate"].map(async (type) => keyCanary((await value(`${root}/${type}`)).private_key)),
  );
  const notes = ws.state().resources.map(({ instances }) => Buffer.from(instances[0]?.private ?? "", "base64"));
  const written = [
    ws.read("terraform.tfstate"),
    notes,
    unzipped(readFileSync(ws.path("saved.plan"))),
    ws.read("trace.log"),
    output,
  ].join();
  for (const secret of [await value(`${root}/password`), await value(`${root}/copy`), ...keys]) {
    t.false(holdsSecret(written, secret));
    t.true(holdsSecret(written + Buffer.from(`x${secret}`).toString("base64"), secret));
  }

  await ws.must(["destroy", "-auto-approve"]);
  t.deepEqual(await liveNames(), []);
});

onEachHostAndStore(
  "a due rotation survives refresh-only runs, says why, and reaches its consumer",
  async (t, host, backend) => {
    const name = `${backend.root}/db`;
    const ws = await workspace(host, backend.environment, password(name, 'rotate_interval = "90d"'));
    await ws.apply();
    const first = ws.attributes("credhub_password.db");
    t.is(Date.parse(first.next_rotation_at) / 1000, Number(first.last_generation) + 90 * 86_400);
    t.is(ws.read("db.received"), await backend.value(name));

    for (const days of [91, 182]) await ws.must(refreshOnly, daysLater(days));
    const { text } = await ws.plan([], daysLater(182));
    t.true(
      text.includes(`-> "rotate_interval of 90d ran out at ${first.next_rotation_at}; replaces version ${first.id}"`),
    );
    for (const attribute of ["id", "fingerprint", "revision"])
      t.regex(text, new RegExp(`~ ${attribute} = \\S+ -> \\(known after apply\\)`));
    await ws.must(["apply", "saved.plan"]);

    t.is(await backend.versionCount(name), 2);
    t.is(ws.read("db.received"), await backend.value(name));
    t.false((await ws.plan()).hasChanges);
  },
);

test("arguments that the store would ignore or refuse fail validation", async (t) => {
  const cases = {
    'credhub_password" "a': ['rotate_interval = "90 days"', "Invalid rotate_interval"],
    'credhub_password" "b': ["length = 3", "Invalid length"],
    'credhub_password" "c': ["exclude_upper = true\nexclude_lower = true\nexclude_number = true", "No characters left"],
    'credhub_rsa" "a': ["key_length = 1024", "Invalid key_length"],
    'credhub_ssh" "a': ['ssh_comment = "a\\nb"', "Invalid ssh_comment"],
    'credhub_certificate" "a': ['common_name = "a"', "No signer"],
    'credhub_certificate" "b': ['common_name = "a"\nis_ca = true\nrenew_before = "1y"', "Invalid renew_before"],
    'credhub_generic" "a': ['type = "value"', "No value"],
    'credhub_generic" "b': ['type = "json"\ndata_json = "{}"\ndata_value = "a"', "More than one value"],
    'credhub_generic" "c': ['type = "json"\ndata_json_wo = "{oops"', "Invalid data_json_wo"],
    'credhub_generic" "d': ['type = "json"\ndata_value_wo = "{}"', "The value does not fit the type"],
  };
  const hcl = Object.entries(cases).map(([label, [body]]) => `resource "${label}" {\nname = "/a"\n${body}\n}`);
  const ws = await workspace("terraform", {}, hcl.join("\n"));

  const { errors } = await ws.fails("validate");

  t.deepEqual(
    errors.sort(),
    Object.values(cases)
      .map(([, summary]) => `Error: ${summary}`)
      .sort(),
  );
});
