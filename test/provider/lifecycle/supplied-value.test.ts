import { randomUUID } from "node:crypto";
import { onEachFlavour, ref, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const it = "credhub_generic.it";
const name = "/secret/it";
const provider = { plaintext_in_state: true };
const applying = (host, body) => succeeds(host.configure({ provider, [it]: { name, ...body } }).apply());

onEachFlavour("a changed write-only value is written, and another spelling of it is not", async (t, world) => {
  const { host, set, value, versionCount } = world;
  await applying(host, { type: "json", data_json_wo: { a: 1, b: ["x", null] } });
  await applying(host, { type: "JSON", data_json_wo: '{ "b": ["x", null], "a": 1.0 }' });
  t.is(versionCount(name), 1);

  await applying(host, { type: "JSON", data_json_wo: { a: 2 } });
  t.regex(host.attributes(it).rotation_reason, /^the value changed; replaces/);
  t.deepEqual(value(name), { a: 2 });

  await set(name, "json", { a: "tampered" });
  await succeeds(host.apply());
  t.regex(host.attributes(it).rotation_reason, /the store holds a different value/);
  t.deepEqual(value(name), { a: 2 });
});

onEachFlavour("with data_wo_version a random input settles, and a metadata edit keeps the value", async (t, world) => {
  const { host, store, value } = world;
  const random = (data_wo_version, owner) =>
    applying(host, {
      type: "value",
      data_value_wo: unknownUntilApply(randomUUID()),
      data_wo_version,
      metadata: { owner },
    });
  await random(1, "a");
  const first = value(name);
  t.deepEqual((await random(1, "a")).actions, {});

  await random(1, "b");
  t.is(value(name), first);
  t.deepEqual((await store.read(name)).metadata, { owner: "b" });

  await random(2, "b");
  t.not(value(name), first);
  t.deepEqual((await host.plan()).actions, {});
});

for (const input of ["data_value_wo", "data_value"]) {
  onEachFlavour(`with on_drift = "adopt" an outside value stands until ${input} is edited`, async (t, world) => {
    const { host, set, value } = world;
    await applying(host, { type: "value", [input]: "ours", on_drift: "adopt" });
    await set(name, "value", "emergency");
    t.deepEqual((await succeeds(host.apply())).actions, {});
    t.is(value(name), "emergency");

    await applying(host, { type: "value", [input]: "edited", on_drift: "adopt" });
    t.is(value(name), "edited");
  });
}

const inputs = {
  data_value_wo: ["value", "stand-in", "set-by-hand"],
  data_value: ["value", "stand-in", "set-by-hand"],
  data_json_wo: ["json", { a: "stand-in" }, { a: "set-by-hand" }],
  data_json: ["json", '{"a":"stand-in"}', { a: "set-by-hand" }],
  data_credential: ["json", { a: "stand-in" }, { a: "set-by-hand" }],
};

for (const [input, [type, configured, byHand]] of Object.entries(inputs)) {
  for (const ignore_changes of [[input], "all"]) {
    onEachFlavour(`${input} with ignore_changes = ${ignore_changes} leaves the value alone`, async (t, world) => {
      const { host, set, value } = world;
      const body = { type, [input]: configured, lifecycle: { ignore_changes } };
      await applying(host, body);
      t.deepEqual((await succeeds(host.plan())).actions, {});

      await set(name, type, byHand);
      t.deepEqual((await succeeds(host.apply())).actions, {});
      const { warnings } = await applying(host, { ...body, rotation_triggers: { n: "1" } });
      t.deepEqual(summaries(warnings), ignore_changes === "all" ? [] : ["The value is left alone"]);
      await applying(host, { ...body, rotation_triggers: { n: "1" }, metadata: { owner: "ops" } });
      t.deepEqual(value(name), byHand);
      t.false(JSON.stringify(host.state).includes("set-by-hand"));

      await applying(host, { ...body, lifecycle: {} });
      t.regex(JSON.stringify(value(name)), /stand-in/);
      t.is(JSON.stringify(host.state).includes("stand-in"), !input.endsWith("_wo"));
      await succeeds(host.configure({ provider, [it]: { name, ...body } }).destroy());
      t.is(value(name), undefined);
    });
  }
}

onEachFlavour("an update follows the plan for every ignored argument", async (t, { host, store, value }) => {
  const lifecycle = { ignore_changes: ["name", "length", "metadata"] };
  const password = (body) => succeeds(host.configure({ "credhub_password.it": { ...body, lifecycle } }).apply());
  await password({ name, length: 20, metadata: { owner: "a" } });
  const first = value(name);

  await password({ name: "/secret/other", length: 50, metadata: { owner: "b" }, rotation_triggers: { n: "1" } });

  t.not(value(name), first);
  t.deepEqual([value(name).length, (await store.read(name)).metadata], [20, { owner: "a" }]);
});

onEachFlavour("a data source's sealed object is not stored as if it were the secret", async (t, { host, set }) => {
  await set("/secret/db", "password", "real");
  host.configure({
    "data.credhub_password.db": { name: "/secret/db" },
    [it]: { name, type: "json", data_json_wo: { password: ref("data.credhub_password.db", "password") } },
  });
  t.deepEqual(summaries((await host.plan()).errors), ["The value holds a sealed secret"]);
});
