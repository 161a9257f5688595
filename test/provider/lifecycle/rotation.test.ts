import { X509Certificate } from "node:crypto";
import test from "ava";
import { createWorld, onEachFlavour, succeeds, summaries, unknownUntilApply } from "../../simulation/world.js";

const db = "credhub_password.db";
const name = "/secret/db";

test("editing the schedule or a policy writes nothing, however late the plan is applied", async (t) => {
  const { host, clock, versionCount } = createWorld("credhub");
  await succeeds(host.configure({ [db]: { name, rotate_interval: "90d" } }).apply());

  const plan = await host
    .configure({ [db]: { name, rotate_interval: "90d", on_drift: "repair", on_destroy: "retain" } })
    .plan();
  clock.advanceDays(400);
  await succeeds(host.applySaved(plan));
  await succeeds(host.configure({ [db]: { name: "/secret/DB", rotate_interval: "1h30m" } }).apply());
  const { last_generation, next_rotation_at } = host.attributes(db);
  host.configure({ [db]: { name: "secret/db", rotate_interval: "300y", length: 30, exclude_lower: false } });
  await succeeds(host.apply());

  t.is(Date.parse(next_rotation_at) / 1000, Number(last_generation) + 5400);
  t.deepEqual((await host.plan()).actions, {});
  t.is(versionCount(name), 1);
  t.is(host.attributes(db).name, "secret/db");
});

onEachFlavour("an argument, a trigger or a pending marker each write one version in place", async (t, world) => {
  const { host, value, versionCount } = world;
  await succeeds(host.configure({ [db]: { name, length: 20 } }).apply());
  async function reasonAfter(body) {
    t.deepEqual((await succeeds(host.configure({ [db]: { name, ...body } }).apply())).actions, { [db]: "update" });
    return host.attributes(db).rotation_reason.split(";")[0];
  }

  t.is(await reasonAfter({}), "length changed");
  t.is(await reasonAfter({ rotation_triggers: { incident: "1" } }), "rotation_triggers changed");
  host.editState(db, { changed: true });
  t.regex(await reasonAfter({ rotation_triggers: { incident: "1" } }), /regeneration was pending/);
  t.is(await reasonAfter({ rotation_triggers: { incident: "1" }, changed: true }), "changed was flipped");

  t.deepEqual([versionCount(name), value(name).length], [5, 30]);
});

onEachFlavour("an argument that is unknown in the plan writes only if it turns out changed", async (t, world) => {
  const { host, versionCount } = world;
  await succeeds(host.configure({ [db]: { name, length: 20 } }).apply());
  await succeeds(host.configure({ [db]: { name, length: unknownUntilApply(20) } }).apply());
  t.is(versionCount(name), 1);
  await succeeds(host.configure({ [db]: { name, length: unknownUntilApply(21) } }).apply());
  t.is(versionCount(name), 2);
});

onEachFlavour("twenty applies add no version", async (t, { host, versionCount }) => {
  host.configure({ [db]: { name, rotate_interval: "1d" } });
  for (let run = 0; run <= 20; run++) await succeeds(host.apply());
  t.is(versionCount(name), 1);
});

onEachFlavour("an outside version is adopted or repaired, and a deleted secret is created again", async (t, world) => {
  const { host, set, store, value, versionCount } = world;
  await succeeds(host.configure({ [db]: { name } }).apply());

  const emergency = await set(name, "password", "emergency");
  await succeeds(host.configure({ [db]: { name, on_drift: "repair" } }).apply());
  t.deepEqual([value(name), host.attributes(db).id], ["emergency", emergency.id]);

  await set(name, "password", "tampered");
  await succeeds(host.apply({ refreshOnly: true }));
  await succeeds(host.apply());
  t.regex(value(name), /^\w{30}$/);
  t.is(versionCount(name), 4);

  await store.delete(name);
  await succeeds(host.apply());
  t.is(host.attributes(db).id, (await store.read(name)).id);
});

onEachFlavour("a certificate is reissued inside renew_before, and under its CA's new version", async (t, world) => {
  const { host, clock, generate, versionCount } = world;
  const newCa = () => generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  const leaf = "credhub_certificate.leaf";
  const renewing = (renew_before) =>
    host.configure({ [leaf]: { name, ca: "/secret/ca", common_name: "leaf", duration: 90, renew_before } });
  await newCa();
  await succeeds(renewing("10d").apply());

  const ca = (await newCa()).value.reveal().certificate;
  await succeeds(host.apply());
  const { certificate, ca_certificate, rotation_reason } = host.attributes(leaf);
  t.regex(rotation_reason, /its CA's active version is no longer its signer/);
  t.true(new X509Certificate(certificate).verify(new X509Certificate(ca).publicKey));
  t.is(ca_certificate, ca);

  clock.advanceDays(61);
  await succeeds(renewing("30d").apply());
  t.is(versionCount(name), 2);
  t.regex((await host.plan()).changes[leaf].after.rotation_reason, /within renew_before of 30d/);
  clock.advanceDays(-2);
  t.deepEqual((await host.plan()).actions, {});
});

onEachFlavour("a competing write between plan and apply is a conflict", async (t, { host, clock, set, value }) => {
  const token = (data_value_wo) => ({
    "credhub_generic.token": { name: "/secret/token", type: "value", data_value_wo },
  });
  await succeeds(host.configure({ [db]: { name, rotate_interval: "1d" }, ...token("old") }).apply());
  clock.advanceDays(2);
  const plan = await host.configure({ [db]: { name, rotate_interval: "1d" }, ...token("new") }).plan();
  await set(name, "password", "theirs");
  await set("/secret/token", "value", "theirs");

  t.deepEqual(summaries((await host.applySaved(plan)).errors), ["Conflict in the store", "Conflict in the store"]);
  t.deepEqual([value(name), value("/secret/token")], ["theirs", "theirs"]);
});
