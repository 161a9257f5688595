import test from "ava";
import { createWorld, onEachFlavour, succeeds, summaries } from "../../simulation/world.js";

const [db, it] = ["credhub_password.db", "credhub_generic.it"];
const name = "/secret/db";

onEachFlavour("a taken name fails, is adopted or is overwritten, and then outlives the resource", async (t, world) => {
  const { host, set, store, value } = world;
  for (const taken of ["/secret/a", "/secret/b"]) await set(taken, "password", "theirs", { owner: "them" });
  t.deepEqual(summaries((await host.configure({ [db]: { name: "/secret/a" } }).apply()).errors), [
    "The secret already exists",
  ]);
  t.is(host.attributes(db), undefined);

  host.configure({
    [db]: { name: "/secret/a", on_exists: "adopt" },
    "credhub_password.other": { name: "/secret/b", on_exists: "overwrite" },
  });
  await succeeds(host.apply());
  await succeeds(host.destroy());

  t.is(value("/secret/a"), "theirs");
  t.regex(value("/secret/b"), /^\w{30}$/);
  t.deepEqual((await store.read("/secret/b")).metadata, { owner: "them" });
});

onEachFlavour("a name that the provider keeps for itself is refused", async (t, { host }) => {
  const { errors } = await host.configure({ [db]: { name: `${name}.credhub-tf-trash` } }).plan();
  t.deepEqual(summaries(errors), ["This name is reserved"]);
});

const login = { username: "app", password: "theirs" };

for (const data_json_wo of [login, { ...login, password: "ours" }]) {
  test(`on Vault a user's keys can be adopted as json, and end as ${data_json_wo.password}`, async (t) => {
    const { host, set, value } = createWorld("vault");
    await set(name, "user", login);
    await succeeds(host.configure({ [it]: { name, type: "json", on_exists: "adopt", data_json_wo } }).apply());
    t.deepEqual(value(name), login);

    await succeeds(host.apply());
    t.deepEqual(value(name), data_json_wo);
    t.deepEqual((await host.plan()).actions, {});
  });
}

test("the advice for a wrong type leads to a configuration that works", async (t) => {
  const { host, set } = createWorld("credhub");
  const adviceFor = async (configuration) => (await host.configure(configuration).apply()).errors[0].detail;
  await set(name, "user", login);
  const generic = { name, on_exists: "adopt", data_json_wo: login };

  t.regex(await adviceFor({ [db]: { name, on_exists: "adopt" } }), /Use credhub_generic with type = "user"/);
  t.regex(await adviceFor({ [it]: { ...generic, type: "json" } }), /Set type = "user"/);
  t.deepEqual((await succeeds(host.configure({ [it]: { ...generic, type: "user" } }).apply())).warnings, []);
});
