import { onEachFlavour, succeeds, summaries } from "../../simulation/world.js";

const name = "/secret/it";
const rotation_triggers = { imported: "true" };

onEachFlavour("generated configuration needs no value until it has to write one", async (t, world) => {
  const { host, set, values, store } = world;
  const [address, body] = ["credhub_generic.it", { name, type: "value", rotation_triggers }];
  const errorsOf = async (options) => summaries((await host.apply(options)).errors);
  await set(name, "value", "first");
  t.deepEqual((await succeeds(host.configure({ [address]: body, import: { [address]: name } }).apply())).actions, {});

  await set(name, "value", "by hand");
  t.deepEqual((await succeeds(host.apply())).actions, {});
  t.deepEqual(await errorsOf({ replace: [address] }), ["No value"]);
  host.configure({ [address]: { ...body, rotation_triggers: { n: "1" } } });
  t.deepEqual(await errorsOf(), ["No value"]);
  t.deepEqual(values(name), ["first", "by hand"]);

  await store.delete(name);
  host.configure({ [address]: body });
  t.deepEqual(await errorsOf(), ["No value"]);
});

onEachFlavour("a certificate with no known signer is never reissued", async (t, { host, generate, versionCount }) => {
  await generate(name, "certificate", { common_name: "a", self_sign: true });
  const [address, body] = ["credhub_certificate.it", { name, common_name: "a", rotation_triggers }];
  await succeeds(host.configure({ [address]: body, import: { [address]: name } }).apply());

  const { errors } = await host.configure({ [address]: { ...body, common_name: "b" } }).apply();

  t.deepEqual([summaries(errors), versionCount(name)], [["No signer"], 1]);
});
