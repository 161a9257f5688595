import test from "ava";
import { createWorld, onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";
import { holdsSecret } from "../../support/leaks.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { consumer, workspace } from "../../support/workspace.js";

const name = "/secret/api";
const it = "credhub_placeholder.it";
const metadata = { owner: "payments" };
const unfilled = /"\/secret\/api" is a placeholder that nobody has filled yet/;

onEachFlavour("every way of reading an unfilled placeholder says so", async (t, { host, newHost, value }) => {
  await succeeds(host.configure({ [it]: { name, metadata } }).apply());
  const { id, filled } = host.attributes(it);
  t.false(filled);
  t.is(value(name), undefined);
  t.deepEqual((await host.plan()).actions, {});

  for (const reader of [
    { "data.credhub_value.a": { name } },
    { "ephemeral.credhub_json.a": { cred_id: id } },
    { "ephemeral.credhub_json.a": { name, cred_id: id } },
    { "data.credhub_json.a": { name: `${name}.credhub-tf-placeholder` } },
    { "data.credhub_user.a": { name, keys: { password: "p" } } },
    { "data.credhub_secrets.a": { names: [name] } },
    { "data.credhub_template.a": { template: "((api)) ((other))", paths: ["/secret"] } },
  ])
    t.regex((await newHost().configure(reader).plan()).errors[0].detail, unfilled, JSON.stringify(reader));

  const tolerant = newHost().configure({
    "data.credhub_value.a": { name, allow_missing: true },
    "data.credhub_secrets.a": { path: "/secret" },
  });
  await succeeds(tolerant.apply());
  t.false(tolerant.attributes("data.credhub_value.a").exists);
  t.deepEqual(tolerant.attributes("data.credhub_secrets.a").ids, {});
});

onEachFlavour("a person's value of any type gets the metadata, and outlasts a replacement", async (t, world) => {
  const { host, set, store, value } = world;
  await succeeds(host.configure({ [it]: { name, metadata } }).apply());
  await succeeds(host.configure({ [it]: { name, metadata: { owner: "web" } } }).apply());
  t.deepEqual((await host.plan()).actions, {});
  const { revision } = host.attributes(it);

  await set(name, "user", { username: "u", password: "p" });
  await succeeds(host.apply());
  t.true(host.attributes(it).filled);
  t.not(host.attributes(it).revision, revision);
  t.deepEqual((await store.read(name)).metadata, { owner: "web" });
  t.deepEqual((await host.plan()).actions, {});

  const { id } = host.attributes(it);
  await succeeds(host.apply({ replace: [it] }));
  t.like(host.attributes(it), { id, filled: true });
  t.deepEqual(value(name), { username: "u", password: "p" });
});

onEachFlavour(
  "a value that arrives after the plan is not destroyed, and one in the trash comes back",
  async (t, world) => {
    const { host, set, store, value } = world;
    await succeeds(host.configure({ [it]: { name, on_destroy: "trash" } }).apply());
    const plan = await host.plan({ destroy: true });

    await set(name, "value", "supplied");
    t.deepEqual(summaries((await host.applySaved(plan)).errors), ["The secret has changed since the plan"]);

    await succeeds(host.destroy());
    t.is(value(name), undefined);
    await succeeds(host.configure({ [it]: { name, on_exists: "adopt" } }).apply());
    t.is(value(name), "supplied");
    t.deepEqual(await store.list("/secret"), [name]);
  },
);

onEachFlavour("a name is taken once, can be imported unfilled, and is free after a destroy", async (t, world) => {
  const [host, other] = [world.host, world.newHost()].map((each) => each.configure({ [it]: { name } }));
  await succeeds(host.apply());

  t.deepEqual(summaries((await other.apply()).errors), ["The secret already exists"]);
  await succeeds(other.import(it, name));
  t.like(other.attributes(it), { id: host.attributes(it).id, filled: false });
  await succeeds(host.destroy());
  t.deepEqual(await world.store.list("/secret"), []);
});

onEachFlavour("an owner of a key can come and go beside a placeholder", async (t, { host, value, set }) => {
  await succeeds(host.configure({ [it]: { name }, "credhub_password.a": { name: ref(it, "name"), key: "a" } }).apply());
  await set(name, "json", { ...value(name), supplied: "s" });

  await succeeds(host.configure({ [it]: { name } }).apply());

  t.deepEqual(value(name), { supplied: "s" });
});

const withOwners = (on_destroy) => ({
  [it]: { name, on_destroy },
  "credhub_password.a": { name: ref(it, "name"), key: "a", on_destroy },
  "credhub_password.b": { name: ref(it, "name"), key: "b", on_destroy },
});

onEachFlavour("a placeholder is destroyed in the same run as the owners of its keys", async (t, { flavour }) => {
  for (const policy of ["delete", "trash"]) {
    const { host, value } = createWorld(flavour);
    await succeeds(host.configure(withOwners(policy)).apply());

    await succeeds(host.destroy());

    t.is(value(name), undefined);
  }
});

onEachFlavour("a placeholder gets new metadata in the run that removes the owners of its keys", async (t, world) => {
  const { host, store, value } = world;
  await succeeds(host.configure(withOwners("delete")).apply());

  await succeeds(host.configure({ [it]: { name, metadata } }).apply());

  t.deepEqual([value(name), (await store.read(name)).metadata], [{}, metadata]);
});

onEachFlavour("a person's write before, between or after the owners' stops the destroy", async (t, { flavour }) => {
  for (const ownWrites of [0, 1, 2]) {
    const { host, server, set, value } = createWorld(flavour);
    await succeeds(host.configure(withOwners("delete")).apply());
    const plan = await host.plan({ destroy: true });
    const supply = () => set(name, "json", { ...value(name), supplied: "s" });
    let seen = 0;
    server.afterCall = (call) => call.method === "write" && call.name === name && ++seen === ownWrites && supply();
    if (ownWrites === 0) await supply();

    t.deepEqual(summaries((await host.applySaved(plan)).errors), ["The secret has changed since the plan"]);
    t.deepEqual(value(name), { supplied: "s" });
  }
});

test("on CredHub, a person's write that an owner's lands on unseen stops the destroy", async (t) => {
  const { host, server, set, value } = createWorld("credhub");
  await succeeds(host.configure(withOwners("delete")).apply());
  let count = 0;
  server.beforeCall = ({ method }) =>
    method === "write" && ++count === 1 && set(name, "json", { ...value(name), supplied: "s" });

  t.deepEqual(summaries((await host.destroy()).errors), ["The secret has changed since the plan"]);
  t.deepEqual(value(name), { supplied: "s" });
});

onEachHostAndStore(
  "a placeholder's value reaches a consumer once it is filled, and never state",
  async (t, host, backend) => {
    const { root, store, set, environment } = backend;
    const placeholder = `resource "credhub_placeholder" "it" {\n name = "${root}/api"\n metadata = { owner = "payments" }\n}`;
    const ws = await workspace(host, environment, placeholder);
    await ws.apply();
    await t.throwsAsync(store.read(`${root}/api`), { code: "not_found" });

    const reader = 'ephemeral "credhub_value" "it" { cred_id = credhub_placeholder.it.id }';
    ws.configure(`${placeholder}\n${reader}${consumer("app", { api: "ephemeral.credhub_value.it.value" })}`);
    t.regex((await ws.fails("plan")).text, /\/api" is a placeholder that nobody has filled yet/);

    await set(`${root}/api`, "value", "canary-from-a-person");
    const { output } = await ws.apply();

    t.true(holdsSecret(ws.read("api.received"), "canary-from-a-person"));
    t.false(holdsSecret(ws.read("terraform.tfstate") + output, "canary-from-a-person"));
    t.deepEqual((await store.read(`${root}/api`)).metadata, metadata);
  },
);
