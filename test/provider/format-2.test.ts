// Release 0.1.0 made each fixture on a server in memory, with made-up values. A fixture holds the server's contents,
// the configuration and state that go with them, and the value that each id in state `delivered`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { fromWire } from "../../src/framework/tfplugin6/convert.js";
import { mapValues } from "../../src/framework/values.js";
import { credhubTf, credhubTfSucceeds } from "../simulation/commands.js";
import { describeAddress } from "../simulation/host/configuration.js";
import { flavours } from "../simulation/stores/server.js";
import { certificatesIn, trustBundleOf, verifies } from "../simulation/trust.js";
import { createWorld, ref, succeeds } from "../simulation/world.js";

const rotations = ["ca-staged", "ca-switched", "ca-reissued"];
const scenes = ["plain", "staged", "keys", "placeholders", "trash", ...rotations];

/** The world's clock shows an hour after the fixture was made, so that nothing has fallen due. */
function load(flavour, scene) {
  const text = readFileSync(join(import.meta.dirname, "../fixtures/format-2", flavour, `${scene}.json`), "utf8");
  const fixture = JSON.parse(text, (_key, value) => (value?.reference ? ref(...value.reference) : value));
  const world = createWorld(flavour);
  world.clock.setTo(Date.parse(fixture.madeAt) + 3_600_000);
  world.server.contents.load(fixture.server);
  world.host.configure(fixture.configuration).state = mapValues(fixture.state, (object, address) => {
    const { definition } = describeAddress(world.host.provider, address);
    return { ...object, attributes: fromWire(definition, { json: Buffer.from(JSON.stringify(object.attributes)) }) };
  });
  return { ...world, pending: [], ...fixture, server: world.server };
}

function inEach(titles, title, body) {
  for (const flavour of flavours) {
    for (const scene of titles) test(`${flavour}, ${scene}: ${title}`, (t) => body(t, load(flavour, scene)));
  }
}

/** Every plan moves the revision of a pending version, so that its consumers are sent it again. */
const marksOf = (state, pending) =>
  mapValues(state, ({ attributes: { id, fingerprint, revision } }, address) =>
    pending.includes(address) ? { id } : { id, fingerprint, revision },
  );

async function assertNoChange(t, { host, pending }) {
  const { actions } = await succeeds(host.plan());
  t.deepEqual(actions, Object.fromEntries(pending.map((address) => [address, "update"])));
}

async function assertDelivers(t, { host, state, delivered }, addresses = Object.keys(delivered)) {
  for (const address of addresses) {
    const reading = host.read("ephemeral.credhub_generic.it", { cred_id: state[address].attributes.id });
    t.deepEqual((await succeeds(reading)).attributes.credential, delivered[address], address);
  }
}

const published = ({ value }, { name, key }) => (key ? value(name)?.[key] : value(name));
const keyOf = ({ key, keys }) => key ?? Object.values(keys ?? {})[0];
const isGenerated = (address) => /^credhub_(password|user|rsa|ssh|certificate)\./.test(address);

inEach(scenes, "a plan has no change and writes nothing, and no id or revision moves", async (t, world) => {
  const { host, server, state, pending } = world;
  const before = server.contents.dump();
  await assertNoChange(t, world);
  await assertDelivers(t, world);
  t.deepEqual(server.contents.dump(), before);

  await succeeds(host.apply());
  t.deepEqual(marksOf(host.state, pending), marksOf(state, pending));
  await assertNoChange(t, world);
  await assertDelivers(t, world);
});

inEach(["plain", "staged", "keys", "placeholders", "trash"], "one rotation moves no other id", async (t, world) => {
  const { host, configuration, state, pending } = world;
  const blocks = { ...configuration };
  const untouched = new Set(Object.keys(state).filter((address) => /^credhub_(?!promotion|placeh)/.test(address)));
  const marks = (objects) => [...untouched].map((address) => marksOf(objects, pending)[address]);
  for (const address of Object.keys(state).filter((key) => isGenerated(key) && !pending.includes(key))) {
    blocks[address] = { ...blocks[address], rotation_triggers: { round: "next" } };
    await succeeds(host.configure(blocks).apply());
    untouched.delete(address);

    t.not(host.attributes(address).id, state[address].attributes.id);
    t.deepEqual(marks(host.state), marks(state), `after ${address}`);
  }
  await assertNoChange(t, world);
});

inEach(["plain", "keys"], "the rotate command still knows how each value was made", async (t, world) => {
  const { host, state, delivered, pending } = world;
  for (const address of Object.keys(state).filter((key) => isGenerated(key) && !pending.includes(key))) {
    const { attributes } = state[address];
    const { id } = await credhubTfSucceeds(world, "rotate", attributes.name, { key: keyOf(attributes) });
    const { credential } = (await succeeds(host.read("ephemeral.credhub_generic.it", { cred_id: id }))).attributes;

    t.notDeepEqual(credential, delivered[address]);
    if (attributes.length) t.is(Object.values(credential)[0].length, attributes.length, address);
  }
});

inEach(["plain", "keys"], "a rollback finds the value before", async (t, world) => {
  const owner = world.state["credhub_password.db"] ?? world.state["credhub_password.token"];
  const { name, key } = owner.attributes;
  const history = world.values(name).map((value) => (key ? value[key] : value));
  const earlier = history.findLast((value) => value && value !== history.at(-1));

  await credhubTfSucceeds(world, "rollback", name, { key });

  t.truthy(earlier);
  t.is(published(world, owner.attributes), earlier);
});

const promotions = {
  "the promote command": (world, _address, { name, key }) => credhubTfSucceeds(world, "promote", name, { key }),
  credhub_promotion({ host, configuration }, address) {
    configuration[`credhub_promotion.${address.split(".")[1]}`] = { cred_id: ref(address, "id") };
    return succeeds(host.configure(configuration).apply());
  },
};
for (const [how, promote] of Object.entries(promotions)) {
  inEach(["staged", "keys"], `${how} publishes each pending version`, async (t, world) => {
    for (const address of world.pending) {
      const { attributes } = world.state[address];
      const [value] = Object.values(world.delivered[address]);
      t.not(published(world, attributes), value);

      await promote(world, address, attributes);

      t.is(published(world, attributes), value);
    }
    await succeeds(world.host.apply());
    await assertNoChange(t, { ...world, pending: [] });
    for (const address of world.pending) t.is(world.host.attributes(address).id, world.state[address].attributes.id);
    await assertDelivers(t, world);
  });
}

inEach(["trash"], "everything in a trash can be restored", async (t, world) => {
  for (const entry of world.trashed) {
    const { name, key, value, earlier, pending, isNameInUse } = entry;
    t.not(published(world, entry), value ?? pending);
    if (isNameInUse) t.false((await credhubTf(world, "restore", name)).ok);

    await credhubTfSucceeds(world, "restore", name, { key, overwrite: isNameInUse });

    t.is(published(world, entry), value, `${name} ${key}`);
    if (earlier) await credhubTfSucceeds(world, "rollback", name);
    if (pending) await credhubTfSucceeds(world, "promote", name, { key });
    t.is(published(world, entry), earlier ?? pending ?? value, `${name} ${key}`);
  }
  t.like(world.value("/secret/app"), { host: "db.example.test", "db.user": "app" });
  await assertDelivers(t, world);
});

inEach(["trash"], "everything in a trash can be purged", async (t, world) => {
  for (const { name, key } of world.trashed) await credhubTfSucceeds(world, "purge", name, { key });

  const left = JSON.stringify(world.server.contents.dump());
  for (const { name, key, value, pending } of world.trashed) {
    t.false((await credhubTf(world, "restore", name, { key })).ok, `${name} ${key}`);
    // A map's earlier versions keep the values of its keys.
    if (!key)
      t.false(
        [value, pending].some((text) => text && left.includes(text)),
        name,
      );
  }
  await assertNoChange(t, world);
  await assertDelivers(t, world);
});

inEach(["placeholders"], "an unfilled placeholder is still known as one, and can be filled", async (t, world) => {
  const { host, set } = world;
  const { errors } = await host.read("ephemeral.credhub_value.it", { name: "/secret/empty" });
  t.regex(errors[0].detail, /is a placeholder that nobody has filled yet/);

  await set("/secret/empty", "value", "supplied");
  await succeeds(host.apply());

  t.true(host.attributes("credhub_placeholder.empty").filled);
});

inEach(rotations, "the rotation can finish, and every certificate verifies on the way", async (t, world) => {
  const { host, state, rotation, value } = world;
  const signed = Object.values(state).filter(({ attributes }) => attributes.ca);
  async function assertTrusted(when) {
    for (const { name, ca, keys } of signed.map(({ attributes }) => attributes))
      t.true(
        verifies(value(name)[keys?.certificate ?? "certificate"], await trustBundleOf(host, ca)),
        `${name} ${when}`,
      );
  }
  const trusted = async () => certificatesIn(await trustBundleOf(host, rotation.name));
  const both = await trusted();
  t.is(both.length, 2);
  await assertTrusted("at first");

  for (const step of ["stage", "switch", "reissue", "retire"].slice(rotation.done.length)) {
    await credhubTfSucceeds(world, "rotate-ca", rotation.name, { step });
    await assertTrusted(`after ${step}`);
    await succeeds(host.apply());
    await assertTrusted(`after ${step} and an apply`);
  }

  // The active version comes first in a bundle.
  const successor = both[rotation.done.includes("switch") ? 0 : 1];
  t.deepEqual((await trusted()).map(String), [String(successor)]);
  await assertNoChange(t, world);
});

inEach(
  ["staged", "keys"],
  "revoking earlier values destroys their staged copies, and moves no id",
  async (t, world) => {
    const { name, key } = world.state["credhub_password.published"].attributes;
    const history = world.values(name).map((value) => (key ? value[key] : value));
    const earlier = history.findLast((value) => value && value !== history.at(-1));
    const holders = () =>
      world.server.contents.versions().filter(({ value }) => JSON.stringify(value.reveal()).includes(earlier));
    t.true(holders().some((version) => version.name.endsWith(".credhub-tf-next")));

    await credhubTfSucceeds(world, "revoke", name, { key, force: true });

    if (world.flavour === "vault") t.deepEqual(holders(), []);
    t.false((await credhubTf(world, "rollback", name, { key })).ok);
    await assertNoChange(t, world);
    await assertDelivers(t, world);
  },
);

inEach(["trash"], "whatever is revoked in a trash cannot be restored", async (t, world) => {
  for (const { name, key } of world.trashed) {
    await credhubTfSucceeds(world, "revoke", name, { key, force: true });
    t.regex((await credhubTf(world, "restore", name, { key, as: "/secret/other" })).error, /trash/, `${name} ${key}`);
  }
  const kept = JSON.stringify(world.server.contents.versions().map(({ value }) => value.reveal()));
  const values = world.trashed.flatMap(({ value, pending, earlier }) => [value, pending, earlier].filter(Boolean));
  if (world.flavour === "vault")
    t.deepEqual(
      values.filter((value) => kept.includes(value)),
      [],
    );
});
