import test from "ava";
import { createWorld, onEachFlavour, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const db = "credhub_password.db";
const [name, renamed] = ["/secret/db", "/secret/renamed"];
const replace = { replace: [db] };
const createFirst = { lifecycle: { create_before_destroy: true } };

for (const on_destroy of [null, "delete", "trash", "retain"]) {
  onEachFlavour(`-replace and taint each add a version, with on_destroy = ${on_destroy}`, async (t, world) => {
    const { host, server, value, values } = world;
    await succeeds(host.configure({ [db]: { name, on_destroy } }).apply());
    const first = value(name);
    server.afterCall = () => t.truthy(value(name));

    t.deepEqual((await succeeds(host.apply(replace))).warnings, []);
    host.taint(db);
    t.deepEqual((await succeeds(host.apply({ refresh: false }))).warnings, []);

    t.is(new Set(values(name)).size, 3);
    t.is(values(name)[0], first);
    t.deepEqual((await host.plan()).actions, {});
  });
}

onEachFlavour("a replacement keeps the metadata that it does not configure", async (t, { host, store, generate }) => {
  await generate(name, "password", {}, { owner: "ops" });
  await succeeds(host.configure({ [db]: { name }, import: { [db]: name } }).apply());
  await succeeds(host.apply(replace));

  t.deepEqual((await store.read(name)).metadata, { owner: "ops" });
});

onEachFlavour("an adopted secret is only regenerated if its resource would remove it", async (t, world) => {
  const { host, versionCount } = world;
  await succeeds(host.configure({ [db]: { name, on_exists: "adopt" } }).apply());
  t.deepEqual(summaries((await succeeds(host.apply(replace))).warnings), ["Adopted, not generated"]);
  t.is(versionCount(name), 1);

  await succeeds(host.configure({ [db]: { name, on_exists: "adopt", on_destroy: "trash" } }).apply());
  await succeeds(host.apply(replace));
  t.is(versionCount(name), 2);
});

onEachFlavour("create_before_destroy never costs the secret", async (t, { host, values }) => {
  await succeeds(host.configure({ [db]: { name, ...createFirst } }).apply());
  const [first] = values(name);
  const { errors } = await host.apply(replace);
  t.deepEqual(summaries(errors), ["The secret already exists"]);
  t.regex(errors[0].detail, /create_before_destroy, apply once with on_exists = "overwrite"/);

  // The old resource is destroyed last, with the policy that it had.
  host.configure({ [db]: { name, on_exists: "adopt", on_destroy: "delete", ...createFirst } });
  t.true(summaries((await succeeds(host.apply(replace))).warnings).includes("The secret was kept"));
  t.deepEqual(values(name), [first]);

  await succeeds(host.configure({ [db]: { name, on_exists: "overwrite", ...createFirst } }).apply(replace));
  t.deepEqual([values(name).length, values(name)[0]], [2, first]);
});

onEachFlavour("a deposed object of an interrupted replacement cannot delete the secret", async (t, world) => {
  const { host, server, versionCount } = world;
  host.configure({ [db]: { name, on_exists: "overwrite", on_destroy: "delete", ...createFirst } });
  await succeeds(host.apply());
  const plan = await succeeds(host.plan(replace));
  // Once the successor has been written, the old object's removal reads.
  server.setFault({ on: (call) => call.method === "read" && call.name === name && versionCount(name) === 2 });
  t.false((await host.applySaved(plan)).ok);

  const { errors } = await host.plan();
  t.regex(errors[0].detail, /deposed object from an interrupted replacement, "state rm" the resource and import it/);
  host.stateRm(db);
  await succeeds(host.import(db, name));
  await succeeds(host.apply());
  t.is(versionCount(name), 2);
});

for (const kind of ["outage", "interrupt"]) {
  onEachFlavour(`after an ${kind} in a replacement's write, the next apply finishes`, async (t, world) => {
    const { host, server, values } = world;
    await succeeds(host.configure({ [db]: { name } }).apply());
    const before = values(name);

    server.setFault({ on: "write", kind });
    t.deepEqual(summaries((await host.apply(replace)).warnings), ["The replacement did not finish"]);
    t.deepEqual(values(name), before);

    server.setFault();
    t.deepEqual((await succeeds(host.apply())).actions, { [db]: "replace" });
    t.is(values(name).length, 2);
  });
}

onEachFlavour("a replacement does not write over a version that its plan did not show", async (t, world) => {
  const { host, set, value } = world;
  await succeeds(host.configure({ [db]: { name } }).apply());
  const plan = await succeeds(host.plan(replace));
  await set(name, "password", "emergency");

  t.deepEqual(summaries((await host.applySaved(plan)).errors), ["The secret has changed since the plan"]);
  t.is(value(name), "emergency");
  t.truthy(host.attributes(db));
});

for (const lifecycle of [{}, createFirst]) {
  const order = lifecycle === createFirst ? "last" : "first";
  onEachFlavour(`a rename removes the old secret ${order}, as its plan says`, async (t, { host, value, store }) => {
    await succeeds(host.configure({ [db]: { name, ...lifecycle } }).apply());
    const { plan } = await succeeds(host.configure({ [db]: { name: renamed, ...lifecycle } }).apply());

    t.deepEqual(summaries(plan.warnings), [`"${name}" will be moved to the trash`]);
    t.deepEqual([value(name), typeof value(renamed)], [undefined, "string"]);
    t.like(await store.trash.inspect(name), { state: "trashed" });
  });
}

onEachFlavour("a rename is refused if it could cost a secret", async (t, { host, set }) => {
  const errorsFor = async (body) => summaries((await host.configure({ [db]: body }).plan()).errors);
  await succeeds(host.configure({ [db]: { name } }).apply());
  await set("/secret/taken", "password", "theirs");

  t.deepEqual(await errorsFor({ name: "/secret/taken" }), ["The secret already exists"]);
  t.deepEqual(await errorsFor({ name: unknownUntilApply(name) }), ["The secret's name is not known yet"]);
  await succeeds(host.configure({ [db]: { name, on_destroy: "delete" } }).apply());
  for (const on_destroy of ["retain", "trash"])
    t.deepEqual(await errorsFor({ name: renamed, on_destroy }), ["The old secret would not be retained"]);
});

onEachFlavour(
  "a tainted resource whose name changes keeps its old secret, since no plan named it",
  async (t, world) => {
    const { host, versionCount } = world;
    await succeeds(host.configure({ [db]: { name } }).apply());
    host.taint(db);
    await succeeds(host.configure({ [db]: { name: unknownUntilApply(name) } }).apply());
    t.is(versionCount(name), 2);

    host.taint(db);
    const { warnings } = await succeeds(host.configure({ [db]: { name: renamed } }).apply());
    t.deepEqual(summaries(warnings), ["The secret was kept"]);
    t.deepEqual([versionCount(name), versionCount(renamed)], [2, 1]);
  },
);

const it = "credhub_generic.it";
const asText = { name, type: "value", data_value_wo: "one" };
const asJson = { name, type: "json", data_json_wo: { a: 1 } };

test("another type on CredHub is a removal, which only a tainted resource's plan can announce", async (t) => {
  const { host, values } = createWorld("credhub");
  await succeeds(host.configure({ [it]: asText }).apply());
  host.configure({ [it]: asJson });
  const refused = ["A secret's type cannot change"];
  t.deepEqual(summaries((await host.plan({ replace: [it] })).errors), refused);

  host.taint(it);
  t.deepEqual(summaries((await host.apply({ refresh: false })).errors), refused);
  t.deepEqual(values(name), ["one"]);

  t.deepEqual(summaries((await succeeds(host.apply())).plan.warnings), [`"${name}" will be moved to the trash`]);
  t.deepEqual(values(name), [{ a: 1 }]);
});

test("another type on Vault is one more version", async (t) => {
  const { host, values } = createWorld("vault");
  await succeeds(host.configure({ [it]: asText }).apply());
  host.taint(it);

  t.deepEqual((await succeeds(host.configure({ [it]: asJson }).apply())).warnings, []);
  t.deepEqual(values(name), ["one", { a: 1 }]);
});

for (const create_before_destroy of [false, true]) {
  onEachFlavour(
    `a replacement may not take a name that ignore_changes hid (${create_before_destroy})`,
    async (t, { host }) => {
      const lifecycle = { ignore_changes: ["name"], create_before_destroy };
      await succeeds(host.configure({ [db]: { name, lifecycle } }).apply());

      const { errors } = await host.configure({ [db]: { name: renamed, lifecycle } }).plan(replace);
      t.deepEqual(summaries(errors), ["This replacement would rename the secret"]);
    },
  );
}

onEachFlavour("a rename onto a secret of another type fails before the old one goes", async (t, { host, set }) => {
  await succeeds(host.configure({ [db]: { name } }).apply());
  await set(renamed, "json", { a: 1 });

  const { errors } = await host.configure({ [db]: { name: renamed, on_exists: "adopt" } }).plan();
  t.deepEqual(summaries(errors), ["Wrong secret type"]);
  t.true(errors[0].detail.startsWith(`"${renamed}" is of type json`));
});

test("a change of type does not remove a secret that the same edit would retain", async (t) => {
  const { host } = createWorld("credhub");
  await succeeds(host.configure({ [it]: asText }).apply());
  host.taint(it);

  const { errors } = await host.configure({ [it]: { ...asJson, on_destroy: "retain" } }).plan();
  t.deepEqual(summaries(errors), ["The old secret would not be retained"]);
});
