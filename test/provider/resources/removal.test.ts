import test from "ava";
import { faultProxy } from "../../support/fault-proxy.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { cli, succeeded } from "../../support/process.js";
import { credhubFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const password = (name, more = "") => `
resource "credhub_password" "db" {
  name = "${name}"
  ${more}
}`;
const replace = ["apply", "-auto-approve", "-replace=credhub_password.db"];

async function valuesOf(store, name) {
  const versions = await Promise.all((await store.history(name)).map(({ id }) => store.readVersion(id)));
  return versions.map(({ value }) => value.reveal()).reverse();
}

onEachHostAndStore("a replacement adds a version, also after an outage or Ctrl-C", async (t, host, backend) => {
  const name = `${backend.root}/db`;
  const proxy = await faultProxy(t, backend.environment);
  const ws = await workspace(host, proxy.environment, password(name));
  await ws.apply();
  const first = await backend.value(name);

  t.notRegex((await ws.must(replace)).text, /Warning/);
  await ws.must(["taint", "credhub_password.db"]);
  await ws.apply();
  const history = await valuesOf(backend.store, name);
  t.deepEqual([new Set(history).size, history[0]], [3, first]);

  let isDown = false;
  proxy.fault = ({ isWrite }) => {
    isDown ||= isWrite;
    return isDown && { status: 503, headers: { "retry-after": "3600" } };
  };
  t.regex((await ws.fails(...replace)).text, /The replacement did not finish.*Error: The store is failing/);
  t.deepEqual(await valuesOf(backend.store, name), history);

  proxy.requests.length = 0;
  proxy.fault = ({ isWrite }) => isWrite && "hang";
  const { child, finished, reached } = ws.start(["apply", "-auto-approve"]);
  await reached(() => proxy.requests.some(({ isWrite }) => isWrite));
  child.kill("SIGINT");
  t.regex((await finished).text, /is tainted.*The replacement did not finish.*Error: Interrupted/);
  t.deepEqual(await valuesOf(backend.store, name), history);

  proxy.fault = () => undefined;
  await ws.apply();
  t.deepEqual((await valuesOf(backend.store, name)).slice(0, -1), history);
  t.false((await ws.plan()).hasChanges);
});

onEachHostAndStore("a removal is named, and is refused if stale or still read", async (t, host, backend) => {
  const { root, set, value, versionCount, environment } = backend;
  const [name, renamed] = [`${root}/db`, `${root}/renamed`];
  const reader = (read) => `\ndata "credhub_password" "db" { name = "${read}" }`;
  const ws = await workspace(host, environment, password(name));
  await ws.apply();

  t.true((await ws.plan(["-destroy"])).text.includes(`Warning: "${name}" will be moved to the trash`));
  await set(name, "password", "newer");
  t.deepEqual((await ws.fails("apply", "saved.plan")).errors, ["Error: The secret has changed since the plan"]);
  t.deepEqual([await value(name), await versionCount(name)], ["newer", 2]);

  ws.configure(reader(name));
  t.deepEqual((await ws.fails("plan")).errors, ["Error: A secret that is still read would be removed"]);

  ws.configure(password(renamed));
  t.true((await ws.apply()).text.includes(`Warning: "${name}" will be moved to the trash`));
  // A provider that depends on an ephemeral resource has it opened even in a full destroy.
  // The reference to the name makes the host open it before the secret is destroyed.
  ws.configure(`${password(renamed)}${reader(renamed)}
ephemeral "credhub_password" "db" { name = credhub_password.db.name }
provider "credhub" {
  alias   = "dependent"
  timeout = "\${length(ephemeral.credhub_password.db.password)}s"
}
resource "credhub_password" "other" {
  provider = credhub.dependent
  name     = "${root}/other"
}`);
  await ws.apply();
  const { text } = await ws.must(["destroy", "-auto-approve"]);
  for (const removed of [renamed, `${root}/other`])
    t.true(text.includes(`Warning: "${removed}" will be moved to the trash`));
  t.deepEqual(await backend.liveNames(), []);
});

test("what a second state destroys can be restored, or adopted back", async (t) => {
  const { root, set, store, environment } = await credhubFixture.open(t);
  const name = `${root}/db`;
  const owner = await workspace("tofu", environment, password(name, 'metadata = { owner = "ops" }'));
  await owner.apply();
  await set(name, "password", "second", { owner: "ops" });
  const history = await valuesOf(store, name);

  const second = await workspace("terraform", environment, password(name));
  await second.must(["import", "credhub_password.db", name]);
  const { text } = await second.must(["destroy", "-auto-approve"]);
  t.true(text.includes(`Warning: "${name}" will be moved to the trash`));
  await t.throwsAsync(store.read(name), { code: "not_found" });

  await succeeded(cli(["restore", name], { env: environment }));
  // The owner has not seen the second value, so it hands that out, and writes nothing.
  t.regex((await owner.apply()).text, /0 added, 1 changed, 0 destroyed/);
  t.deepEqual(await valuesOf(store, name), history);

  owner.configure('provider "credhub" {}');
  await owner.apply();
  second.configure(password(name, 'on_exists = "adopt"'));
  t.regex((await second.apply()).text, /Restored from the trash/);
  t.deepEqual(await valuesOf(store, name), history);
  t.deepEqual((await store.read(name)).metadata, { owner: "ops" });
});
