import test from "ava";
import { commandLine } from "../simulation/commands.js";
import { createConsumerWorld, secretName, stagedPattern } from "../simulation/consumers.js";
import { flavours } from "../simulation/stores/server.js";
import { createWorld, onEachFlavour, succeeds } from "../simulation/world.js";
import { inProcess } from "../support/in-process.js";
import { vaultFixture } from "../support/stores.js";
import { issueUnder } from "./harness.js";

const status = (world, ...words) => commandLine(world, "status", "--path", "/secret", ...words);
const spelt = ({ name, keys }) => name.replace("/secret/", "") + (keys ? `#${keys}` : "");
const matching = async (world, ...words) => (await status(world, "--json", ...words)).json.secrets.map(spelt).sort();
const certificate = { common_name: "a", self_sign: true };

onEachFlavour("--overdue judges each secret as its own resource does, with no state", async (t, world) => {
  const { host, clock, set } = world;
  const blocks = {
    "credhub_password.plain": { name: "/secret/plain", rotate_interval: "10d" },
    "credhub_password.key": { name: "/secret/map", key: "token", rotate_interval: "20d" },
    "credhub_certificate.tls": { name: "/secret/tls", ...certificate, duration: 60, renew_before: "20d" },
    ...stagedPattern({ roles: [], rotate_interval: "30d" }),
  };
  await succeeds(host.configure(blocks).apply());
  await set("/secret/typed", "value", "x");

  const rows = Object.fromEntries((await status(world, "--json")).json.secrets.map((row) => [spelt(row), row]));
  for (const [row, block] of Object.entries({
    plain: "password.plain",
    "map#token": "password.key",
    db: "password.db",
    tls: "certificate.tls",
  })) {
    const {
      next_rotation_at,
      last_generation,
      rotate_interval,
      renew_before = null,
    } = host.attributes(`credhub_${block}`);
    t.like(rows[row], { due_at: next_rotation_at, rotate_interval, renew_before, pending_since: null });
    t.is(Date.parse(rows[row].last_rotated_at), last_generation * 1000);
  }
  t.like(rows.typed, { due_at: null, rotate_interval: null });
  t.like(await status(world, "--overdue"), { status: 0, stdout: "None of the 6 secrets matches.\n" });

  clock.advanceDays(1);
  const due = [];
  for (const next of ["plain", "map#token", "db"]) {
    clock.advanceDays(10);
    due.push(next);
    t.deepEqual(await matching(world, "--overdue"), due.toSorted());
  }
  const late = await status(world, "--overdue");
  t.is(late.status, 2);
  t.regex(late.stdout, /\/secret\/plain .* overdue by 21d/);
  t.regex(late.stderr, /No schedule is on record for 2 of 6 secrets/);

  await succeeds(host.apply());
  t.is((await status(world, "--overdue")).status, 0);
  clock.advanceDays(9.5);
  t.deepEqual(await matching(world, "--overdue"), ["tls"]);
});

onEachFlavour("a schedule follows its resource, also when the metadata changes with it", async (t, world) => {
  const apply = (body) =>
    succeeds(world.host.configure({ "credhub_password.a": { name: "/secret/a", ...body } }).apply());
  const schedule = async () => (await status(world, "--json")).json.secrets[0].rotate_interval;

  for (const [round, rotate_interval] of ["10d", "20d", null].entries()) {
    await apply({ ...(rotate_interval && { rotate_interval }), metadata: { round: String(round) } });
    t.is(await schedule(), rotate_interval);
  }
  const blind = await status(world, "--overdue");
  t.is(blind.status, 1);
  t.regex(blind.stderr, /No secret has a schedule on record/);
});

test("a schedule that an operator has erased is recorded again by the next apply", async (t) => {
  const world = createWorld("vault");
  await succeeds(world.host.configure({ "credhub_password.a": { name: "/secret/a", rotate_interval: "9d" } }).apply());
  world.server.contents.putMetadata("/secret/a", {});

  t.is((await status(world, "--overdue")).status, 1);
  await succeeds(world.host.apply());
  t.is((await status(world, "--overdue")).status, 0);
});

for (const flavour of flavours) {
  for (const [what, settings] of Object.entries({
    unpublished: {},
    undelivered: { staged: false, promotes: false },
    "undelivered in a key": { staged: false, promotes: false, key: "password" },
  })) {
    test(`${flavour}: --pending-for catches a version that stays ${what} while each apply fails`, async (t) => {
      const world = createConsumerWorld(flavour);
      const { host, clock, database } = world;
      await succeeds(host.configure(stagedPattern(settings)).apply());
      t.is((await status(world, "--pending-for", "0s")).status, 0);

      database.failing.add("app");
      clock.advanceDays(90);
      for (const expected of [0, 0, 2]) {
        clock.advanceDays(1);
        t.false((await host.apply()).ok);
        t.is((await status(world, "--pending-for", "36h")).status, expected);
      }
      const { stdout } = await status(world, "--pending-for", "0s");
      t.regex(stdout, new RegExp(`${secretName}.*(one staged|undelivered) \\(2d\\)`));
      // A staged version has replaced nothing until it is published.
      t.is((await status(world, "--overdue")).status, what === "unpublished" ? 2 : 0);

      database.failing.clear();
      await succeeds(host.apply());
      t.is((await status(world, "--overdue", "--pending-for", "0s")).status, 0);
    });
  }
}

onEachFlavour("--pending-for catches a CA that is halfway through its rotation", async (t, world) => {
  await world.generate("/secret/ca", "certificate", { common_name: "ca", is_ca: true });
  world.clock.advanceDays(10);
  t.is((await commandLine(world, "rotate-ca", "/secret/ca", "--step", "stage")).status, 0);
  world.clock.advanceDays(3);

  t.deepEqual(
    [await matching(world, "--pending-for", "2d"), await matching(world, "--pending-for", "4d")],
    [["ca"], []],
  );
});

onEachFlavour("a certificate inside a map counts, with its chain", async (t, world) => {
  const issue = (signer, duration, more) => issueUnder(signer, { common_name: `for ${duration}`, duration, ...more });
  const [lasting, ending] = [await issue(undefined, 900, { is_ca: true }), await issue(undefined, 5, { is_ca: true })];
  const [short, long, doomed] = [await issue(lasting, 1), await issue(lasting, 300), await issue(ending, 300)];
  const maps = {
    plain: { "tls.crt": short.certificate, "tls.key": short.private_key },
    nested: { web: [{ crt: Buffer.from(short.certificate).toString("base64") }] },
    chain: { "tls.crt": doomed.certificate, "ca.crt": ending.certificate },
    authority: { "ca.crt": ending.certificate },
    // The leaf does not depend on the CA that is about to expire.
    healthy: { "tls.crt": long.certificate, "ca.crt": lasting.certificate + ending.certificate },
  };
  for (const [name, map] of Object.entries(maps)) await world.set(`/secret/${name}`, "json", map);

  const { status: code, json, stdout } = await status(world, "--expires-within", "30d", "--json");

  t.is(code, 2);
  t.deepEqual(Object.fromEntries(json.secrets.map((row) => [spelt(row), row.limited_by])), {
    plain: "/secret/plain#tls.crt",
    nested: "/secret/nested#web.0.crt",
    chain: "/secret/authority#ca.crt",
    authority: "/secret/authority#ca.crt",
  });
  t.notRegex(stdout, /BEGIN/);
});

onEachFlavour("--overdue takes at most two requests for each secret", async (t, world) => {
  const blocks = [1, 2, 3, 4, 5].map((at) => [
    `credhub_password.a${at}`,
    { name: `/secret/a${at}`, rotate_interval: "9d" },
  ]);
  await succeeds(world.host.configure(Object.fromEntries(blocks)).apply());
  world.server.calls.length = 0;

  t.is((await status(world, "--overdue")).status, 0);
  t.is(
    world.server.calls.filter(({ name }) => name?.startsWith("/secret/a")).length,
    world.flavour === "vault" ? 5 : 10,
  );
});

test("a record that may not be read fails the gates that need it, and no other", async (t) => {
  const { vault, folder, root, set } = await vaultFixture.open(t);
  await set(`${root}/db`, "password", "x");
  await set(`${root}/db.credhub-tf-record`, "json", { format: 3, resource: { rotate_interval: "1s" } });
  const env = await vault.as({
    [`secret/metadata/${folder}/*`]: ["list"],
    [`secret/data/${folder}/*`]: ["read"],
    [`secret/data/${folder}/db.credhub-tf-record`]: ["deny"],
  });
  const gate = (...words) => inProcess(["status", "--path", root, ...words], { env });

  const blind = await gate("--pending-for", "1d");
  t.is(blind.status, 1);
  t.regex(blind.stderr, /its record may not be read: ".*\/db"/);
  t.is((await gate("--older-than", "1y")).status, 0);
});
