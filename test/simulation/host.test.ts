import test from "ava";
import { provider } from "../../src/provider/provider.js";
import { HostCheckError } from "./host/checks.js";
import { createWorld, onEachFlavour, ref, succeeds, summaries, unknownUntilApply } from "./world.js";

const a = "credhub_password.a";
const name = "/secret/a";

onEachFlavour(
  "a rotation reaches a dependent resource in the same apply",
  async (t, { host, clock, value, values }) => {
    host.configure({
      [a]: { name, rotate_interval: "30d" },
      "ephemeral.credhub_password.a": { cred_id: ref(a, "id") },
      "credhub_generic.copy": {
        name: "/secret/copy",
        type: "json",
        data_json_wo: { password: ref("ephemeral.credhub_password.a", "password"), port: 5432 },
      },
    });
    await succeeds(host.apply());
    t.deepEqual((await succeeds(host.plan())).actions, {});

    clock.advanceDays(31);
    t.deepEqual((await succeeds(host.apply())).actions, { [a]: "update", "credhub_generic.copy": "update" });
    t.deepEqual(value("/secret/copy"), { password: values(name)[1], port: 5432 });
  },
);

onEachFlavour("a data source with an unknown argument is read at apply", async (t, { host, set }) => {
  const { id } = await set(name, "password", "one");
  host.configure({ "data.credhub_password.a": { name: unknownUntilApply(name) } });

  t.deepEqual((await succeeds(host.apply())).actions, { "data.credhub_password.a": "read" });
  t.is(host.attributes("data.credhub_password.a").id, id);
});

onEachFlavour("a saved plan is refused once the state has changed", async (t, { host, versionCount }) => {
  const plan = await host.configure({ [a]: { name } }).plan();
  await succeeds(host.apply());

  t.deepEqual(summaries((await host.applySaved(plan)).errors), ["Saved plan is stale"]);
  t.is(versionCount(name), 1);
});

onEachFlavour("a fault strikes before or after its call takes effect", async (t, { host, server, versionCount }) => {
  host.configure({ [a]: { name } });

  server.setFault({ on: "write" });
  t.deepEqual(summaries((await host.apply()).errors), ["The store is failing"]);
  t.is(versionCount(name), 0);

  server.setFault({ on: "write", when: "after", kind: "interrupt" });
  t.deepEqual(summaries((await host.apply()).errors), ["Interrupted", "Execution halted"]);
  t.is(versionCount(name), 1);
});

test("the simulated host rejects a provider whose second plan contradicts its first", async (t) => {
  let plans = 0;
  const planCreate = async () => ({ computed: { id: String(++plans) } });
  const resources = provider.resources.map((resource) => ({ ...resource, planCreate }));
  const { host } = createWorld("credhub", { provider: { ...provider, resources } });

  await t.throwsAsync(host.configure({ [a]: { name } }).apply(), { instanceOf: HostCheckError, message: /final plan/ });
});
