import test from "ava";
import { faultProxy, onceOn } from "../support/fault-proxy.js";
import { onEachHost, onEachHostAndStore } from "../support/matrix.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const password = (name, more = "", label = "db") => `
resource "credhub_password" "${label}" {
  name = "${name}"
  ${more}
}`;
const deletesAnother = "Error: One resource would delete the secret of another";
const createFirst = "lifecycle { create_before_destroy = true }";

onEachHostAndStore(
  "a taken name fails, is adopted or is overwritten, and then outlives the resource",
  async (t, host, backend) => {
    const { root, set, value, environment } = backend;
    for (const name of ["a", "b"]) await set(`${root}/${name}`, "password", "theirs", { owner: "them" });
    const ws = await workspace(host, environment, password(`${root}/a`));
    t.deepEqual((await ws.fails("apply", "-auto-approve")).errors, ["Error: The secret already exists"]);
    t.is(ws.attributes("credhub_password.db"), undefined);

    ws.configure(
      password(`${root}/a`, 'on_exists = "adopt"') + password(`${root}/b`, 'on_exists = "overwrite"', "other"),
    );
    await ws.apply();
    await ws.must(["destroy", "-auto-approve"]);

    t.is(await value(`${root}/a`), "theirs");
    t.regex(await value(`${root}/b`), /^\w{30}$/);
    t.deepEqual((await backend.store.read(`${root}/b`)).metadata, { owner: "them" });
  },
);

onEachHostAndStore(
  "no replacement leaves the store without the secret",
  async (t, host, { root, set, value, versionCount, environment }) => {
    const name = `${root}/db`;
    const replace = ["apply", "-auto-approve", "-replace=credhub_password.db"];
    const ws = await workspace(host, environment, password(name, createFirst));
    await ws.apply();
    const first = await value(name);

    t.deepEqual((await ws.fails(...replace)).errors, ["Error: The secret already exists"]);
    // The old resource is destroyed last, with the on_destroy = "delete" that it had.
    ws.configure(password(name, `on_exists = "adopt"\n on_destroy = "delete"\n${createFirst}`));
    const { text } = await ws.must(replace);
    t.regex(text, /may delete a secret that it did not create/);
    t.regex(text, /The secret was kept/);
    t.is(await value(name), first);

    await set(`${root}/taken`, "password", "theirs");
    ws.configure(password(`${root}/taken`));
    t.deepEqual((await ws.fails("plan")).errors, ["Error: The secret already exists"]);
    ws.configure(password(`${root}/renamed`));
    t.regex((await ws.apply()).text, /Renaming deletes the old secret/);
    await ws.must(replace);
    t.deepEqual([await versionCount(name), await versionCount(`${root}/renamed`)], [0, 1]);
  },
);

onEachHostAndStore("importing writes nothing unless the secret misses its arguments", async (t, host, backend) => {
  const { root, set, generate, versionCount, environment } = backend;
  await generate(`${root}/password`, "password", { length: 40 });
  await generate(`${root}/user`, "user", { username: "app" });
  await generate(`${root}/rsa`, "rsa");
  await generate(`${root}/ssh`, "ssh");
  await generate(`${root}/certificate`, "certificate", {
    common_name: "a",
    self_sign: true,
    alternative_names: ["b.example", "10.0.0.1"],
  });
  await set(`${root}/generic`, "value", "same");
  await set(`${root}/short`, "password", "short");
  const bodies = {
    password: 'length = 40\n rotate_interval = "1y"\n rotation_triggers = { a = "1" }',
    user: 'username = "app"',
    rsa: "key_length = 2048",
    ssh: "",
    certificate: 'common_name = "a"\n self_sign = true\n alternative_names = ["10.0.0.1", "b.example"]',
    generic: 'type = "value"\n data_value_wo = uuid()\n data_wo_version = 1',
  };
  const importing = (address, name) => `\nimport {\n to = ${address}\n id = "${root}/${name}"\n}`;
  const blocks = Object.entries(bodies).map(
    ([type, body]) =>
      `\nresource "credhub_${type}" "it" {\n name = "${root}/${type}"\n ${body}\n}${importing(`credhub_${type}.it`, type)}`,
  );
  const ws = await workspace(
    host,
    environment,
    blocks.join("") + password(`${root}/short`, "length = 20") + importing("credhub_password.db", "short"),
  );

  t.regex((await ws.apply()).text, /the imported secret does not meet length.*Recorded, not rotated/);

  for (const type of Object.keys(bodies)) t.is(await versionCount(`${root}/${type}`), 1, type);
  t.is(await versionCount(`${root}/short`), 2);
  t.false((await ws.plan()).hasChanges);
});

onEachHost("a plan that would delete a secret by accident is refused", async (t, host) => {
  const { environment, value } = await devServer(t);
  const viaOutput = (size) =>
    `resource "terraform_data" "env" { input = { name = "db", size = ${size} } }${password("/${terraform_data.env.output.name}")}`;
  const ws = await workspace(host, environment, viaOutput(1));
  await ws.apply();
  const first = await value("/db");

  ws.configure(viaOutput(2));
  t.deepEqual((await ws.fails("plan")).errors, ["Error: The secret's name is not known yet"]);
  ws.configure(password("/db", "", "relabelled"));
  t.deepEqual((await ws.fails("plan")).errors, [deletesAnother]);
  t.deepEqual((await ws.fails("plan", "-refresh=false")).errors, [deletesAnother]);
  ws.write("moved.tf", "moved {\n from = credhub_password.db\n to = credhub_password.relabelled\n}");
  await ws.apply();

  t.is(await value("/db"), first);
});

onEachHost("a secret that another resource holds, or is shifted to, is not deleted", async (t, host) => {
  const { environment, value } = await devServer(t);
  const listed = (...names) =>
    password("/${local.names[count.index]}", `count = ${names.length}\n ${adopting}`, "listed") +
    `\nlocals { names = ${JSON.stringify(names)} }`;
  const adopting = 'on_exists = "adopt"\n on_destroy = "delete"';
  const successor = password("/db", 'on_exists = "adopt"\n depends_on = [credhub_password.listed]', "successor");
  const ws = await workspace(host, environment, password("/db") + listed("b"));
  await ws.apply();
  const before = [await value("/db"), await value("/b")];

  ws.configure(password("/db") + listed("a", "b"));
  t.deepEqual((await ws.fails("plan")).errors, [deletesAnother]);

  ws.configure(password("/db") + successor + listed("b"));
  t.regex((await ws.must(["apply", "-auto-approve", "-compact-warnings"])).text, /Adopted, not generated/);
  ws.configure(successor + listed("b"));
  t.deepEqual((await ws.fails("plan")).errors, [deletesAnother]);
  await ws.must(["state", "rm", "credhub_password.db"]);
  await ws.apply();

  t.deepEqual([await value("/db"), await value("/b")], before);
});

onEachHost("retaining is refused where it could not take effect", async (t, host) => {
  const retain = 'on_destroy = "retain"';
  const ws = await workspace(host, (await devServer(t)).environment, password("/a") + password("/b", retain, "kept"));
  await ws.apply();
  ws.configure(password("/renamed", retain) + password("/b", retain, "kept"));

  t.deepEqual((await ws.fails("plan", "-replace=credhub_password.kept")).errors.sort(), [
    "Error: The old secret would not be retained",
    "Error: The secret already exists",
  ]);
});

onEachHostAndStore(
  "a replacement that cannot write puts the value back, and is tried again",
  async (t, host, backend) => {
    const { root, value } = backend;
    const proxy = await faultProxy(t, backend.environment);
    const ws = await workspace(host, proxy.environment, password(`${root}/db`));
    await ws.apply();
    const first = await value(`${root}/db`);

    proxy.fault = onceOn(({ isWrite, method }) => isWrite && method === "POST", { status: 400 });
    t.regex((await ws.fails("apply", "-auto-approve", "-replace=credhub_password.db")).text, /was written back/);
    t.is(await value(`${root}/db`), first);

    t.regex((await ws.apply()).text, /is tainted/);
    t.not(await value(`${root}/db`), first);
  },
);

test("vault: a value that cannot be stored fails the plan, before anything is deleted for it", async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const hcl = `resource "credhub_generic" "it" {
  name         = "${root}/it"
  type         = "json"
  data_json_wo = { n = 12345678901234567891 }
}`;
  t.regex((await (await workspace("tofu", environment, hcl)).fails("plan")).text, /a number that Vault would round/);
});

onEachHost("configuration generated by an import is valid, and keeps the secrets as they are", async (t, host) => {
  const { environment, generate, versionCount } = await devServer(t);
  await generate("/password", "password", { length: 40 });
  await generate("/ca", "certificate", { common_name: "ca", is_ca: true });
  await generate("/leaf", "certificate", { common_name: "b", ca: "/ca" });
  await generate("/certificate", "certificate", { common_name: "a", self_sign: true, key_length: 3072 });
  await generate("/ssh", "ssh", { ssh_comment: "deploy key" });
  const imports = ["password", "certificate", "ssh"].map(
    (type) => `import {\n to = credhub_${type}.it\n id = "/${type}"\n provider = credhub\n}\n`,
  );
  imports.push('import {\n to = credhub_certificate.leaf\n id = "/leaf"\n provider = credhub\n}\n');
  const ws = await workspace(host, environment, imports.join(""));

  await ws.plan(["-generate-config-out=generated.tf"]);
  await ws.must(["apply", "saved.plan"]);

  t.regex(ws.read("generated.tf"), / length += 40/);
  t.regex(ws.read("generated.tf"), /key_length += 3072/);
  t.regex(
    ws.read("generated.tf"),
    / ca += "\/ca".*ssh_comment += "deploy key"|ssh_comment += "deploy key".* ca += "\/ca"/s,
  );
  t.deepEqual([await versionCount("/password"), await versionCount("/certificate")], [1, 1]);
});

test("vault: a soft delete and a field added elsewhere are pointed out before anything is lost", async (t) => {
  const { vault, folder, root, environment, value } = await vaultFixture.open(t);
  const ws = await workspace("tofu", environment, password(`${root}/db`));
  await ws.apply();

  await vault.api("DELETE", `secret/data/${folder}/db`);
  t.regex((await ws.apply()).text, /can be restored.*undelete -versions=1.*has earlier versions/);

  await vault.api("POST", `secret/data/${folder}/db`, { data: { password: "p", note: "keep" } });
  ws.configure(password(`${root}/db`, 'rotation_triggers = { n = "1" }'));
  t.deepEqual((await ws.fails("plan")).errors, ["Error: The secret has another type"]);
  t.is((await value(`${root}/db`)).note, "keep");
});

onEachHost("a secret that exists but may not be read is never regenerated or reported deleted", async (t, host) => {
  const { as, value, versionCount, environment } = await devServer(t);
  const ws = await workspace(host, environment, password("/db"));
  await ws.apply();
  const first = await value("/db");

  const undeletable = await ws.attempt(
    ["destroy", "-auto-approve"],
    as("reader", [{ path: "/*", operations: ["read"] }]),
  );
  const blind = await ws.attempt(["apply", "-auto-approve"], as("writer", [{ path: "/*", operations: ["write"] }]));

  t.regex(undeletable.text, /Error: Permission denied.* may not delete "\/db"/);
  t.regex(blind.text, /Error: Permission denied.* may write "\/db" but not read it/);
  t.deepEqual([await value("/db"), await versionCount("/db")], [first, 1]);
});

onEachHost("a permission is granted, changed, imported, restored and revoked", async (t, host) => {
  const { as, set, store, environment } = await devServer(t);
  await set("/team/db", "value", "x");
  const hcl = (actor, operations) => `
resource "credhub_permission" "it" {
  path       = "team/*"
  actor      = "uaa-client:${actor}"
  operations = ${JSON.stringify(operations)}
}`;
  const reader = await workspace(host, as("app"), 'data "credhub_value" "db" { name = "/team/db" }');
  const ws = await workspace(host, environment, hcl("app", ["read"]));
  const id = () => ws.attributes("credhub_permission.it").id;
  await ws.apply();
  await reader.plan();
  t.false((await ws.plan()).hasChanges);

  const first = id();
  await ws.must(["state", "rm", "credhub_permission.it"]);
  await ws.must(["import", "credhub_permission.it", first]);
  ws.configure(hcl("app", ["write", "read"]));
  await ws.apply();
  t.deepEqual((await store.permissions.read(first)).operations, ["read", "write"]);

  await store.permissions.delete(first);
  await ws.apply();
  t.not(id(), first);

  ws.configure(hcl("other", ["read"]));
  t.regex((await ws.apply()).text, /must be replaced/);
  t.deepEqual((await reader.fails("plan")).errors, ["Error: Not found in the store"]);
});
