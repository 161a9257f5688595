import test from "ava";
import { markOf } from "../../../src/managed/stages.js";
import { secretName as name, promotion, secret, stagedPattern } from "../../simulation/consumers.js";
import { onEachFlavour, ref, succeeds, summaries } from "../../simulation/world.js";
import { managing } from "../../support/managed.js";
import { afterFirstApply, next } from "./harness.js";

const unstaged = { staged: null, promotes: false };
/** A schedule is kept in the record too, which would hide what staging itself writes and leaves. */
const unscheduled = { rotate_interval: null };
const writes = ({ calls }) => calls.filter(({ changes }) => changes);

test("the record of the version that a staged one replaces keeps its form", (t) => {
  t.is(markOf(null), "none");
  t.is(markOf({ id: "abc" }), "ba7816bf8f01cfea414140de5dae2223");
});

afterFirstApply(
  "turning staging on writes only the record, and sends nothing",
  { ...unstaged, ...unscheduled },
  async (t, world) => {
    world.server.calls.length = 0;
    const { actions } = await succeeds(world.host.configure(stagedPattern(unscheduled)).apply());

    t.deepEqual(actions, { [secret]: "update", [promotion]: "create" });
    t.like(writes(world.server), [{ name: `${name}.credhub-tf-record` }]);
    t.is(writes(world.server).length, 1);
    await world.assertSettled(world.first);

    await succeeds(world.host.configure(stagedPattern()).apply());
    const pending = await world.failRotation();
    t.is(world.value(name), world.first);
    await succeeds(world.host.apply());
    await world.assertSettled(pending);
  },
);

afterFirstApply("turning staging off keeps the value, and leaves no sibling", {}, async (t, world) => {
  const { warnings } = await succeeds(world.host.configure(stagedPattern({ ...unstaged, ...unscheduled })).apply());

  t.deepEqual(warnings, []);
  t.deepEqual(world.server.contents.names(), [name]);
  t.is(world.database.updates, 1);
  await world.assertSettled(world.first);
  t.false((await world.rotate({ force: true })).isStaged);
});

afterFirstApply("turning staging off is refused while a version is pending", {}, async (t, world) => {
  const pending = await world.failRotation();

  const { errors } = await world.host.configure(stagedPattern(unstaged)).apply();

  t.deepEqual(summaries(errors), ["Staging cannot be turned off yet"]);
  t.deepEqual([world.value(name), world.value(next)], [world.first, pending]);
});

afterFirstApply("a replacement stages its version", {}, async (t, world) => {
  world.database.failing.add("app");
  t.false((await world.host.apply({ replace: [secret] })).ok);
  t.is(world.value(name), world.first);

  const pending = world.value(next);
  world.database.failing.clear();
  await succeeds(world.host.apply());
  await world.assertSettled(pending);
});

afterFirstApply("a replacement cannot leave a staged version behind", {}, async (t, { host }) => {
  host.taint(secret);
  const { errors } = await host.configure(stagedPattern(unstaged)).plan();

  t.deepEqual(summaries(errors), ["This replacement would turn staging off"]);
});

afterFirstApply("a second resource cannot take a name that is only staged", { promotes: false }, async (t, world) => {
  const { errors } = await world.newHost().configure(stagedPattern()).apply();

  t.deepEqual(summaries(errors), ["The secret already exists"]);
  t.is(world.versionCount(next), 1);
});

afterFirstApply("a destroy that deletes leaves no name behind", { on_destroy: "delete" }, async (t, world) => {
  await world.failRotation();
  await succeeds(world.host.destroy());

  t.deepEqual(world.server.contents.names(), []);
});

for (const on_destroy of ["delete", "trash"]) {
  afterFirstApply(`a saved destroy cannot ${on_destroy} a version staged since`, { on_destroy }, async (t, world) => {
    const plan = await succeeds(world.host.plan({ destroy: true }));
    await world.rotate();

    t.deepEqual(summaries((await world.host.applySaved(plan)).errors), ["The secret has changed since the plan"]);
    t.deepEqual([world.value(name), world.versionCount(next)], [world.first, 1]);
  });
}

afterFirstApply(
  "the trash keeps a pending version, and adoption resumes",
  { on_destroy: "trash" },
  async (t, world) => {
    const pending = await world.failRotation();
    await succeeds(world.host.destroy());
    t.deepEqual([world.value(name), world.value(next)], [undefined, undefined]);

    await succeeds(world.host.configure(stagedPattern({ on_exists: "adopt", on_destroy: "trash" })).apply());

    t.deepEqual(world.values(name), [world.first, pending]);
    t.is(world.database.passwords.app, world.value(name));
  },
);

const neverPublished = { on_destroy: "trash", promotes: false };
afterFirstApply("a secret that was never published is restored and purged", neverPublished, async (t, world) => {
  const trash = managing(world.store, name);
  const staged = world.value(next);
  await succeeds(world.host.destroy());
  await trash.restore();
  t.deepEqual([world.value(name), world.value(next)], [undefined, staged]);

  await succeeds(world.host.configure(stagedPattern({ ...neverPublished, on_exists: "adopt" })).apply());
  await succeeds(world.host.destroy());
  await trash.purge();
  t.is(await trash.inspect(), null);
});

afterFirstApply("a bulk read gives the published value alone", {}, async (t, world) => {
  await world.failRotation();
  const other = world.newHost();
  await succeeds(other.configure({ "data.credhub_secrets.all": { path: "/secret" } }).apply());

  t.deepEqual(other.attributes("data.credhub_secrets.all").ids, { [name]: world.server.contents.current(name).id });
});

const types = {
  credhub_password: () => ({}),
  credhub_user: () => ({ username: "app" }),
  credhub_rsa: () => ({}),
  credhub_ssh: () => ({}),
  credhub_certificate: () => ({ common_name: "app.example.com", self_sign: true }),
  credhub_generic: (edition) => ({ type: "json", data_json_wo: { token: `token-${edition}` } }),
};

for (const [type, argumentsOf] of Object.entries(types)) {
  onEachFlavour(`${type} is staged, published with its metadata, and settles`, async (t, { host, store, value }) => {
    const address = `${type}.a`;
    const configuration = (edition, promotes) => ({
      [address]: {
        name,
        staged: true,
        metadata: { owner: "web" },
        rotation_triggers: { edition },
        ...argumentsOf(edition),
      },
      ...(promotes && { [promotion]: { cred_id: ref(address, "id") } }),
    });
    await succeeds(host.configure(configuration("1", true)).apply());
    const first = value(name);
    t.deepEqual((await host.plan()).actions, {});

    await succeeds(host.configure(configuration("2", false)).apply());
    t.deepEqual(value(name), first);
    t.notDeepEqual(value(next), first);
    const pending = await store.read(next);

    await succeeds(host.configure(configuration("2", true)).apply());
    t.true(store.rules.hasValue(await store.read(name), pending));
    t.is(value(next), undefined);
    t.deepEqual((await store.read(name)).metadata, { owner: "web" });
    t.deepEqual((await host.plan()).actions, {});
  });
}

onEachFlavour("with HMAC fingerprints, a pending version is sent again under a new revision", async (t, { host }) => {
  host.environment = { CREDHUB_FINGERPRINT_KEY: "a key of at least thirty-two characters" };
  const staged = { provider: { fingerprint_mode: "hmac" }, [secret]: { name, staged: true } };
  await succeeds(host.configure(staged).apply());
  const before = host.attributes(secret);

  await succeeds(host.configure({ ...staged, [promotion]: { cred_id: ref(secret, "id") } }).apply());

  t.not(host.attributes(secret).revision, before.revision);
  t.like(host.attributes(secret), { id: before.id, fingerprint: before.fingerprint });
  t.deepEqual((await host.plan()).actions, {});
});
