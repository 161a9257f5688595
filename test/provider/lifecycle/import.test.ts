import { onEachFlavour, succeeds, summaries } from "../../simulation/world.js";

const name = "/secret/it";
const certificate = { common_name: "a", self_sign: true, alternative_names: ["b.example", "10.0.0.1"] };

// By resource type: how the secret was generated, and the arguments that describe it.
const types = {
  password: [{ length: 40 }, { length: 40, rotate_interval: "1y" }],
  user: [{ username: "app" }, { username: "app" }],
  rsa: [{}, { key_length: 2048 }],
  ssh: [{}, {}],
  certificate: [certificate, certificate],
  generic: [null, { type: "password", data_value_wo: "other", data_wo_version: 1 }],
};

const ways = {
  "an import block": (host, address, body) => host.configure({ [address]: body, import: { [address]: name } }),
  "the import command": async (host, address, body) => {
    await succeeds(host.configure({ [address]: body }).import(address, name));
    await succeeds(host.apply({ refreshOnly: true }));
  },
};

for (const [type, [parameters, stated]] of Object.entries(types)) {
  const address = `credhub_${type}.it`;
  const existing = ({ set, generate }) => (parameters ? generate(name, type, parameters) : set(name, "password", "x"));

  for (const [way, bringIn] of Object.entries(ways)) {
    onEachFlavour(`${address}: after ${way} and one apply, the first rotation_triggers rotate`, async (t, world) => {
      const { host, versionCount } = world;
      await existing(world);
      await bringIn(host, address, { name, ...stated });
      await succeeds(host.apply());
      t.is(versionCount(name), 1);
      t.deepEqual((await host.plan()).actions, {});

      await succeeds(host.configure({ [address]: { name, ...stated, rotation_triggers: { n: "1" } } }).apply());
      t.is(versionCount(name), 2);
    });
  }
}

for (const [way, bringIn] of Object.entries(ways)) {
  onEachFlavour(`arguments that come with ${way} are recorded, and later edits count`, async (t, world) => {
    const { host, generate, versionCount } = world;
    const [address, body] = ["credhub_certificate.it", { name, ...certificate, rotation_triggers: { n: "1" } }];
    await generate(name, "certificate", certificate);
    await bringIn(host, address, { ...body, duration: 60 });

    const [warning] = (await succeeds(host.apply())).warnings;
    t.is(warning.summary, "Recorded, not rotated");
    t.regex(warning.detail, /only records rotation_triggers, duration/);
    t.is(versionCount(name), 1);

    await succeeds(host.configure({ [address]: { ...body, duration: 30 } }).apply());
    t.regex(host.attributes(address).rotation_reason, /^duration changed/);
  });
}

onEachFlavour("an imported secret that misses an argument gets a new version", async (t, { host, set, value }) => {
  await set(name, "password", "short");
  ways["an import block"](host, "credhub_password.it", { name, length: 20 });
  await succeeds(host.apply());

  t.regex(host.attributes("credhub_password.it").rotation_reason, /^the imported secret does not meet length/);
  t.is(value(name).length, 20);
});

onEachFlavour(
  "an imported mark that the first release left behind plans no change, and hides no edit",
  async (t, world) => {
    const { host, versionCount } = world;
    const address = "credhub_certificate.it";
    await succeeds(host.configure({ [address]: { name, ...certificate } }).apply());
    host.editState(address, { rotation_reason: "imported" }, { written: host.attributes(address).id, imported: true });
    t.deepEqual((await host.plan()).actions, {});

    const { warnings } = await succeeds(host.configure({ [address]: { name, ...certificate, duration: 30 } }).apply());
    t.deepEqual([summaries(warnings), versionCount(name)], [[], 2]);
  },
);

for (const rotation_triggers of [null, {}]) {
  onEachFlavour(
    `importing a CA never regenerates it (triggers: ${JSON.stringify(rotation_triggers)})`,
    async (t, world) => {
      const { host, generate, versionCount } = world;
      await generate(name, "certificate", { common_name: "ca", is_ca: true });
      const body = { name, common_name: "ca", is_ca: true, self_sign: true, duration: 900, rotation_triggers };
      await succeeds(ways["an import block"](host, "credhub_certificate.it", body).apply());

      t.deepEqual([versionCount(name), (await host.plan()).actions], [1, {}]);
    },
  );
}

onEachFlavour("a leaf with generated configuration plans no change, and then follows its CA", async (t, world) => {
  const { host, generate, versionCount } = world;
  const newCa = () => generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  const leaf = { common_name: "leaf", ca: "/secret/ca", key_usage: ["digital_signature"] };
  await newCa();
  await generate(name, "certificate", leaf);
  await newCa();
  ways["an import block"](host, "credhub_certificate.it", { name, ...leaf, rotation_triggers: { imported: "true" } });
  t.deepEqual((await succeeds(host.apply())).actions, {});

  await succeeds(host.apply());
  t.is(versionCount(name), 2);
});
