import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { faultProxy } from "../support/fault-proxy.js";
import { inProcess } from "../support/in-process.js";
import { onEachHostAndStore, onEachStore } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { connect, credhubFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const json = async (args, env) => JSON.parse((await succeeded(inProcess([...args, "--json"], { env }))).stdout);

onEachStore("restore and purge", async (t, { root, set, store, value, environment: env }) => {
  const name = `${root}/a`;
  const trash = async (text) => store.trash.discard(name, (await set(name, "password", text)).id);
  await trash("canary-old");
  await set(name, "password", "canary-live");

  const refused = await inProcess(["restore", name], { env });
  t.is(refused.status, 1);
  t.regex(refused.stderr, /holds a live secret.*--overwrite.*--as OTHER/s);
  t.is(await value(name), "canary-live");

  const copied = await json(["restore", name.slice(1), "--as", `${root}/b`], env);
  t.like(copied, { name: `${root}/b`, from: name, versions: 1, id: (await store.read(`${root}/b`)).id });
  const overwritten = await succeeded(inProcess(["restore", name, "--overwrite"], { env }));
  t.deepEqual([await value(name), await value(`${root}/b`)], ["canary-old", "canary-old"]);
  t.is(overwritten.stderr.includes("update_mode: no-overwrite"), store.server.product === "credhub");
  t.notRegex(refused.output + overwritten.output + JSON.stringify(copied), /canary/);

  await store.trash.discard(`${root}/b`, copied.id);
  t.deepEqual(await json(["purge", `${root}/b.credhub-tf-trash`], env), { name: `${root}/b`, versions: 1 });
  t.regex((await inProcess(["restore", `${root}/b`], { env })).stderr, /The trash holds nothing under/);
});

onEachStore("status shows the trash apart, and no filter matches it", async (t, backend) => {
  const { root, set, generate, store, environment: env } = backend;
  const expiring = await generate(`${root}/tls`, "certificate", { common_name: "a", self_sign: true, duration: 1 });
  await store.trash.discard(`${root}/tls`, expiring.id);
  await store.trash.discard(`${root}/db`, (await set(`${root}/db`, "value", "old")).id);
  await set(`${root}/db`, "value", "new");
  await set(`${root}/db.credhub-tf-next`, "value", "staged");

  const { secrets, trash } = await json(["status", "--path", root], env);

  t.deepEqual(
    secrets.map(({ name }) => name),
    [`${root}/db`],
  );
  t.like(trash, [
    { name: `${root}/db`, state: "superseded", versions: 1 },
    { name: `${root}/tls`, state: "trashed", versions: 1 },
  ]);
  t.is((await inProcess(["status", "--path", root, "--expires-within", "30d"], { env })).status, 0);
  const alone = await succeeded(inProcess(["status", "--path", `${root}/tls`], { env }));
  t.regex(alone.stdout, /^No secrets\.\n\nIN THE TRASH .*\n\S+\/tls +\S+ +1 +trashed\n$/);
});

test("status warns of an interrupted restore, and restore finishes it", async (t) => {
  const { root, set, store, value, environment: env } = await credhubFixture.open(t);
  const name = `${root}/a`;
  await set(name, "value", "old");
  await store.trash.discard(name, (await set(name, "value", "new")).id);
  const proxy = await faultProxy(t, env);
  proxy.fault = ({ body }) => (body.includes(`"${name}"`) && body.includes('"new"') ? { status: 400 } : undefined);
  await t.throwsAsync((await connect(t, proxy.environment)).trash.restore(name), { code: "refused" });

  const { stdout, stderr } = await succeeded(cli(["status", "--path", root], { env }));

  t.regex(stdout, /\/a +value +2 +restore interrupted/);
  t.true(stderr.includes(`may hold an old value. To finish its restore, run: credhub-tf restore ${name}`));
  await succeeded(cli(["restore", name], { env }));
  t.is(await value(name), "new");
});

test("scan finds a value that is in CredHub's trash", async (t) => {
  const { root, set, store, environment: env } = await credhubFixture.open(t);
  const [name, canary] = [`${root}/a`, "canary-5f1c2d3e0a4b4c5d8e6f"];
  await store.trash.discard(name, (await set(name, "password", canary)).id);
  const file = join(temporaryFolder(), "terraform.tfstate");
  const outputs = { leak: { value: canary, type: "string" } };
  writeFileSync(file, JSON.stringify({ version: 4, serial: 1, lineage: "a", outputs, resources: [] }));

  const { status, stdout } = await inProcess(["scan", "--json", "--path", name, file], { env });

  t.is(status, 2);
  t.like(JSON.parse(stdout).findings, [{ secret: `${name}.credhub-tf-trash`, status: "trashed" }]);
});

test("rotate-ca neither reissues nor waits for a leaf in the trash", async (t) => {
  const { root, generate, store, environment: env } = await credhubFixture.open(t);
  await generate(`${root}/ca`, "certificate", { common_name: "ca", is_ca: true });
  const leaf = await generate(`${root}/leaf`, "certificate", { common_name: "leaf", ca: `${root}/ca` });
  await store.trash.discard(leaf.name, leaf.id);

  for (const step of ["stage", "switch", "retire"])
    await succeeded(inProcess(["rotate-ca", `${root}/ca`, "--step", step], { env }));

  t.is((await store.read(`${root}/ca`)).transitional, undefined);
  t.is((await store.history(`${leaf.name}.credhub-tf-trash`)).length, 1);
});

onEachHostAndStore("a bulk read by path leaves reserved names out", async (t, host, backend) => {
  const { root, set, store, environment } = backend;
  await store.trash.discard(`${root}/gone`, (await set(`${root}/gone`, "value", "x")).id);
  await set(`${root}/a`, "value", "x");
  await set(`${root}/a.credhub-tf-next`, "value", "y");
  const ws = await workspace(host, environment, `data "credhub_secrets" "all" { path = "${root}" }`);

  await ws.apply();

  t.deepEqual(Object.keys(ws.attributes("data.credhub_secrets.all").ids), [`${root}/a`]);
});
