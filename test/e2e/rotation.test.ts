import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { holdsSecret, keyCanary, unzipped } from "../support/leaks.js";
import { onEachHost, onEachHostAndStore } from "../support/matrix.js";
import { devServer } from "../support/stores.js";
import { consumer, daysLater, workspace } from "../support/workspace.js";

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
  const { root, value, store, environment } = backend;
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
  t.deepEqual(await store.list(root), []);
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

onEachHost("editing the schedule or a policy writes nothing, however late the plan is applied", async (t, host) => {
  const { environment, versionCount } = await devServer(t);
  const ws = await workspace(host, environment, password("/db", 'rotate_interval = "90d"'));
  await ws.apply();

  ws.configure(password("/db", 'rotate_interval = "90d"\n on_drift = "repair"\n on_destroy = "retain"'));
  await ws.plan();
  await ws.must(["apply", "saved.plan"], daysLater(400));
  ws.configure(password("/DB", 'rotate_interval = "1h30m"'));
  await ws.must(["apply", "-auto-approve"], daysLater(400));
  const { last_generation, next_rotation_at } = ws.attributes("credhub_password.db");
  ws.configure(password("db", 'rotate_interval = "300y"\n length = 30\n exclude_lower = false'));
  await ws.apply();

  t.is(Date.parse(next_rotation_at) / 1000, Number(last_generation) + 5400);
  t.false((await ws.plan([], daysLater(400))).hasChanges);
  t.is(await versionCount("/db"), 1);
  t.is(ws.attributes("credhub_password.db").name, "db");
});

onEachHost("an argument, a trigger or a pending marker each write one version in place", async (t, host) => {
  const { environment, versionCount, value } = await devServer(t);
  const ws = await workspace(host, environment, password("/db", "length = 20"));
  await ws.apply();
  const reasonAfter = async (more) => {
    ws.configure(password("/db", more));
    await ws.apply();
    return ws.attributes("credhub_password.db").rotation_reason.split(";")[0];
  };

  t.is(await reasonAfter(""), "length changed");
  t.is(await reasonAfter('rotation_triggers = { incident = "1" }'), "rotation_triggers changed");
  ws.editState("credhub_password.db", { changed: true });
  t.regex(await reasonAfter('rotation_triggers = { incident = "1" }'), /regeneration was pending/);

  t.is(await versionCount("/db"), 4);
  t.is((await value("/db")).length, 30);
  t.is(ws.read("db.received"), await value("/db"));
});

onEachHostAndStore(
  "an outside version is adopted or repaired, and a deleted secret is created again",
  async (t, host, backend) => {
    const name = `${backend.root}/db`;
    const ws = await workspace(host, backend.environment, password(name));
    await ws.apply();

    await backend.set(name, "password", "emergency");
    ws.configure(password(name, 'on_drift = "repair"'));
    await ws.apply();
    t.is(ws.read("db.received"), "emergency");

    await backend.set(name, "password", "tampered");
    await ws.must(refreshOnly);
    await ws.apply();
    t.regex(ws.read("db.received"), /^\w{30}$/);
    t.is(await backend.versionCount(name), 4);

    await backend.store.delete(name);
    await ws.apply();
    t.is(ws.read("db.received"), await backend.value(name));
  },
);

onEachHostAndStore(
  "a certificate is reissued inside renew_before, and under its CA's new version",
  async (t, host, backend) => {
    const { root, generate, versionCount, environment } = backend;
    const newCa = () => generate(`${root}/ca`, "certificate", { common_name: "ca", is_ca: true });
    const leaf = (window) => `
resource "credhub_certificate" "leaf" {
  name         = "${root}/leaf"
  ca           = "${root}/ca"
  common_name  = "leaf"
  duration     = 90
  renew_before = "${window}"
}`;
    await newCa();
    const ws = await workspace(host, environment, leaf("10d"));
    await ws.apply();

    ws.configure(leaf("30d"));
    await ws.must(["apply", "-auto-approve"], daysLater(61));
    t.is(await versionCount(`${root}/leaf`), 1);
    t.false((await ws.plan([], daysLater(59))).hasChanges);
    t.regex((await ws.plan([], daysLater(61))).text, /within renew_before of 30d/);

    const ca = (await newCa()).value.reveal().certificate;
    t.regex((await ws.apply()).text, /its CA's active version is no longer its signer/);
    const { certificate, ca_certificate } = ws.attributes("credhub_certificate.leaf");
    t.true(new X509Certificate(certificate).verify(new X509Certificate(ca).publicKey));
    t.is(ca_certificate, ca);
  },
);

onEachHost("arguments that the store would ignore or refuse fail validation", async (t, host) => {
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
  const ws = await workspace(host, {}, hcl.join("\n"));

  const { errors } = await ws.fails("validate");

  t.deepEqual(
    errors.sort(),
    Object.values(cases)
      .map(([, summary]) => `Error: ${summary}`)
      .sort(),
  );
});
