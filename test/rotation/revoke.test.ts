import test from "ava";
import { isRevoked } from "../../src/managed/revocations.js";
import { judgeAll } from "../../src/scan/pins/verdicts.js";
import { commandLine } from "../simulation/commands.js";
import { createConsumerWorld, loginsPattern, stagedPattern, user } from "../simulation/consumers.js";
import { flavours } from "../simulation/stores/server.js";
import { createWorld, onEachFlavour, succeeds } from "../simulation/world.js";
import { cli, succeeded } from "../support/process.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";
import { noProgress } from "./harness.js";

const [name, db] = ["/secret/db", "credhub_password.db"];
const leaked = "canary-l3aked/value";
const round = (number) => ({ rotation_triggers: { round: String(number) } });

async function must(world, ...words) {
  const result = await commandLine(world, ...words, "--json");
  if (result.status !== 0) throw new Error(`${words.join(" ")}: ${result.stderr}`);
  return result.json;
}

async function refusal(t, world, ...words) {
  const { status, stderr } = await commandLine(world, ...words);
  t.is(status, 1, words.join(" "));
  return stderr;
}

/** Lists the names under which the server still keeps the text, even in a deleted version. */
const keeping = ({ server }, text) =>
  server.contents
    .versions()
    .flatMap((version) => (JSON.stringify(version.value.reveal()).includes(text) ? version.name : []));

async function assertUnpinnable(t, { newHost }, body, type = "password") {
  for (const mode of ["data", "ephemeral"]) {
    const { ok, errors } = await newHost().read(`${mode}.credhub_${type}.it`, body);
    t.false(ok, `${mode} ${JSON.stringify(body)}`);
    t.regex(errors[0].detail, /was revoked|was destroyed|is gone/);
  }
}

/** Gives the option that dates a leak between all that has been written and all that will be. */
function leakNow({ clock }) {
  clock.advanceDays(1);
  const time = new Date(clock.now()).toISOString();
  clock.advanceDays(1);
  return ["--leaked-at", time];
}

async function setEach(world, values, type = "password") {
  const versions = [];
  for (const value of values) versions.push(await world.set(name, type, value));
  return versions;
}

onEachFlavour("after a revoke no rollback or pin brings the value back", async (t, world) => {
  const [old] = await setEach(world, [leaked, "second"]);
  t.true((await world.host.read("ephemeral.credhub_password.it", { cred_id: old.id })).ok);

  const { status, stdout, stderr } = await commandLine(world, "revoke", name);

  t.is(status, 0);
  t.regex(stdout, world.flavour === "vault" ? /1 +history +destroyed/ : /not destroyed.*cannot destroy those/s);
  t.notRegex(stdout + stderr, /canary/);
  if (world.flavour === "vault") {
    t.deepEqual(keeping(world, leaked), []);
    world.server.contents.putMetadata(name, {});
  }
  t.regex(await refusal(t, world, "rollback", name), /no earlier value that can still be read and is not revoked/);
  t.regex(await refusal(t, world, "rollback", name, "--to", old.id, "--force"), /was revoked|was destroyed/);
  await assertUnpinnable(t, world, { cred_id: old.id });
  await assertUnpinnable(t, world, { name, versions_back: 1 });
  const pin = { secret: name, id: old.id, choice: { by: "cred_id" } };
  t.is((await judgeAll(world.server.open(), [pin], noProgress))(pin).status, "gone");
  t.is(world.value(name), "second");
  await must(world, "revoke", name, "--version", old.id);
});

onEachFlavour("--version takes every copy of that value, and no other value", async (t, world) => {
  const [first, named, , copy] = await setEach(world, ["first", leaked, "third", leaked, "current"]);
  const label = world.store.rules.versionLabel(named.id);

  world.server.calls.length = 0;
  const dry = await must(world, "revoke", name, "--version", label, "--dry-run");
  t.false(world.server.calls.some(({ changes }) => changes));
  const real = await must(world, "revoke", name, "--version", label);

  for (const { revoked } of [dry, real])
    t.deepEqual(
      revoked.map(({ id }) => id),
      [copy.id, named.id],
    );
  await must(world, "rollback", name);
  t.is(world.value(name), "third");
  await must(world, "rollback", name, "--to", first.id);
  t.is(world.value(name), "first");
});

onEachFlavour("the current value is refused under any of its ids, and so is a pending one", async (t, world) => {
  const [early, other, current] = await setEach(world, [leaked, "other", leaked]);
  for (const { id } of [early, current])
    t.regex(await refusal(t, world, "revoke", name, "--version", other.id, "--version", id), /is the current value/);

  await must(world, "rollback", name, "--staged");
  t.regex(await refusal(t, world, "revoke", name, "--version", other.id), /waits to be published/);
  t.regex(await refusal(t, world, "revoke", name), /the value before it is still current/);
  t.regex(await refusal(t, world, "revoke", "/secret/typo"), /does not exist/);
  t.deepEqual(world.values(name), [leaked, "other", leaked]);
  t.false(await isRevoked(world.server.open(), other));
});

onEachFlavour("a value from before the leak is refused under a later copy's date", async (t, world) => {
  await setEach(world, ["first", leaked]);
  await world.generate("/secret/staged", "password");
  await must(world, "rotate", "/secret/staged", "--staged");
  const leak = leakNow(world);
  const stillCurrent = /a value from before the leak is the current value/;

  t.regex(await refusal(t, world, "revoke", name, ...leak), stillCurrent);
  await setEach(world, ["new"]);
  await must(world, "rollback", name);
  await must(world, "promote", "/secret/staged");

  for (const each of [name, "/secret/staged"]) t.regex(await refusal(t, world, "revoke", each, ...leak), stillCurrent);
  t.regex(await refusal(t, world, "revoke", name, "--leaked-at", "2030-01-31T09:30:00"), /time with its zone/);
});

onEachFlavour("after a leak, a copy that is in use stops a revoke while it can still be found", async (t, world) => {
  await setEach(world, [leaked]);
  await world.set("/secret/url", "value", `postgres://app:${encodeURIComponent(leaked)}@db`);
  const leak = leakNow(world);
  await setEach(world, ["new"]);

  t.regex(await refusal(t, world, "revoke", name, ...leak), /still in use in "\/secret\/url"/);
  await world.set("/secret/url", "value", "postgres://app:new@db");
  t.like(await must(world, "revoke", name, ...leak), { copies: [{ name: "/secret/url", status: "previous" }] });
});

onEachFlavour("a mistyped --path stops a revoke while the copies can still be found", async (t, world) => {
  const [old] = await setEach(world, [leaked, "current"]);

  t.regex(await refusal(t, world, "revoke", name, "--path", "/secret/typo"), /No secret is at or below/);
  await must(world, "rollback", name, "--to", old.id);
});

onEachFlavour("a staged id dies with its value, also one that was never published", async (t, world) => {
  const { host } = world;
  const ids = [];
  for (const number of [1, 2]) {
    await succeeds(host.configure(stagedPattern({ roles: [], ...round(number) })).apply());
    ids.push(host.attributes(db).id);
  }
  const [published] = world.values(name);
  const abandoned = (await must(world, "rotate", name)).id;
  const unpublished = world.value(`${name}.credhub-tf-next`);
  await must(world, "rotate", name, "--force");

  await must(world, "revoke", name, "--version", ids[0], "--version", abandoned);

  for (const cred_id of [ids[0], abandoned]) {
    await assertUnpinnable(t, world, { cred_id });
    await refusal(t, world, "rollback", name, "--to", cred_id);
  }
  if (world.flavour === "vault") t.deepEqual([keeping(world, published), keeping(world, unpublished)], [[], []]);
  const pending = world.value(`${name}.credhub-tf-next`);
  await succeeds(host.apply());
  t.deepEqual([world.value(name), (await succeeds(host.plan())).actions], [pending, {}]);
});

for (const isWiped of [false, true]) {
  onEachFlavour(
    `a trashed copy goes too, and the rest can be restored${isWiped ? ", without metadata" : ""}`,
    async (t, world) => {
      await world.store.trash.discard(name, (await setEach(world, ["harmless", leaked])).at(-1).id);
      const [named] = await setEach(world, [leaked, "current"]);
      if (isWiped) world.server.contents.putMetadata?.(name, {});

      const { revoked } = await must(world, "revoke", name, "--version", named.id);

      t.deepEqual(revoked.map(({ place }) => place).sort(), ["history", "trash"]);
      if (world.flavour === "vault") {
        t.deepEqual(keeping(world, leaked), []);
        t.is(world.server.contents.readable().length, 1);
      }
      await must(world, "restore", name, "--as", "/secret/other");
      t.deepEqual(world.values("/secret/other"), ["harmless"]);
      await must(world, "restore", name, "--overwrite");
      t.is(world.value(name), "harmless");
    },
  );
}

onEachFlavour("a secret that is only in the trash is destroyed on both stores", async (t, world) => {
  await world.store.trash.discard(name, (await world.set(name, "password", leaked)).id);
  await world.set("/secret/copy", "value", leaked);

  const { revoked, copies } = await must(world, "revoke", name);

  t.like([revoked, copies], [[{ place: "trash", destroyed: true }], [{ name: "/secret/copy" }]]);
  t.deepEqual(keeping(world, leaked), ["/secret/copy"]);
  t.regex(await refusal(t, world, "restore", name), /The trash holds nothing/);
});

onEachFlavour("a revoked value does not come back with a secret that is trashed and restored", async (t, world) => {
  const { host } = world;
  for (const number of [1, 2]) await succeeds(host.configure({ [db]: { name, ...round(number) } }).apply());
  const [old, current] = world.values(name);
  await must(world, "revoke", name);
  t.deepEqual((await succeeds(host.plan())).actions, {});

  await succeeds(host.destroy());
  await must(world, "restore", name);

  t.deepEqual([keeping(world, old), world.value(name)], [[], current]);
  await refusal(t, world, "rollback", name);
});

onEachFlavour("a certificate's earlier version is destroyed on both stores", async (t, world) => {
  const generate = () => world.generate(name, "certificate", { common_name: "a", self_sign: true });
  const [old, current] = [await generate(), await generate()];
  await world.set("/secret/k8s", "json", { "tls.key": btoa(old.value.reveal().private_key) });
  await world.set("/secret/public", "json", { "tls.crt": old.value.reveal().certificate });

  const { revoked, copies } = await must(world, "revoke", name);

  t.like(revoked, [{ id: old.id, destroyed: true }]);
  t.deepEqual(
    copies.map((copy) => [copy.name, copy.fields]),
    [["/secret/k8s", ["tls.key"]]],
  );
  t.deepEqual(world.values(name), [current.value.reveal()]);
});

onEachFlavour("a state key and a CA that is still trusted are refused", async (t, world) => {
  for (const verb of ["init", "rotate"])
    t.is((await commandLine(world, "key", verb, "--name", "/secret/key")).status, 0);
  t.regex(await refusal(t, world, "revoke", "/secret/key"), /state encryption key/);

  const generate = () => world.generate(name, "certificate", { common_name: "ca", is_ca: true });
  const [, old] = [await generate(), await generate()];
  for (const step of ["stage", "switch"]) await must(world, "rotate-ca", name, "--step", step);
  for (const words of [[], ["--version", old.id]])
    t.regex(await refusal(t, world, "revoke", name, ...words), /is still trusted/);
});

onEachFlavour("a replaced CA is refused while a stored leaf needs it", async (t, world) => {
  const ca = (number) => ({ "credhub_certificate.ca": { name, common_name: "ca", is_ca: true, ...round(number) } });
  await succeeds(world.host.configure(ca(1)).apply());
  const leaves = world
    .newHost()
    .configure({ "credhub_certificate.leaf": { name: "/secret/leaf", common_name: "a", ca: name } });
  await succeeds(leaves.apply());
  await succeeds(world.host.configure(ca(2)).apply());

  t.regex(await refusal(t, world, "revoke", name), /is still trusted/);
  await succeeds(leaves.apply());
  t.like(await must(world, "revoke", name), { revoked: [{ destroyed: true }], kept: [] });
});

for (const flavour of flavours) {
  for (const [place, settings] of Object.entries({ whole: {}, keys: { keys: { username: "u", password: "p" } } })) {
    test(`${flavour}, ${place}: with two logins, a value is refused until the idle one has lost it`, async (t) => {
      const world = createConsumerWorld(flavour);
      const { host, database } = world;
      const revoke = ["revoke", name, ...(settings.keys ? ["--key", "p"] : [])];
      const apply = (number) => succeeds(host.configure(loginsPattern({ ...settings, ...round(number) })).apply());
      await apply(1);
      const [{ id, logins }, password] = [host.attributes(user), database.passwords.a];
      const leak = leakNow(world);

      await apply(2);
      for (const words of [[], leak, ["--version", id]])
        t.regex(await refusal(t, world, ...revoke, ...words), /still the password of the idle login "a"/);
      // Naming the same password another way does not get round that.
      const otherWay = settings.keys ? ["--whole"] : ["--key", "password", "--force"];
      t.regex(await refusal(t, world, "revoke", name, ...otherWay), /still the password of the idle login "a"/);
      await apply(3);
      const { revoked, kept } = await must(world, ...revoke, ...leak);

      t.deepEqual([revoked.length, kept.length], [1, 1]);
      t.false(Object.values(database.passwords).includes(password));
      for (const cred_id of [id, logins.b.id]) await assertUnpinnable(t, world, { cred_id }, "user");
      t.deepEqual((await succeeds(host.plan())).actions, {});

      // The second login's password leaks, and there is an older value to revoke, which must not pass for success.
      await apply(4);
      const secondLeak = leakNow(world);
      await apply(5);
      for (const words of [[], secondLeak])
        t.regex(await refusal(t, world, ...revoke, ...words), /still the password of the idle login "b"/);
      await apply(6);
      t.regex(await refusal(t, world, ...revoke), /add --leaked-at/);
      await must(world, ...revoke, ...secondLeak);
    });
  }
}

const owners = (a, b) => ({
  ...(a && { "credhub_password.a": { name, key: "a", ...round(a) } }),
  "credhub_password.b": { name, key: "b", ...round(b) },
});

onEachFlavour("revoking a key names its neighbours first, and leaves their ids working", async (t, world) => {
  const { host, server } = world;
  for (const a of [1, 2]) await succeeds(host.configure(owners(a, 1)).apply());
  const old = world.values(name).find((map) => map.a).a;
  const pinned = (await world.host.read("data.credhub_password.it", { name, key: "a", versions_back: 1 })).attributes
    .id;
  await world.set(name, "json", { ...world.value(name), typed: "by hand" });
  t.regex(await refusal(t, world, "revoke", name), /Resources own the keys "a", "b"/);

  const { stderr, json } = await commandLine(world, "revoke", `${name}#a`, "--json");

  t.regex(stderr, /also hold the key "b"/);
  t.deepEqual([json.other_keys, json.copies], [{ unharmed: ["b"], losing: [] }, []]);
  if (server.flavour === "vault") t.deepEqual(keeping(world, old), []);
  await assertUnpinnable(t, world, { cred_id: pinned });
  await refusal(t, world, "rollback", name, "--key", "a");
  await refusal(t, world, "rollback", name, "--whole", "--to", json.revoked[0].id);
  t.deepEqual((await succeeds(host.plan())).actions, {});
  const neighbour = { cred_id: host.attributes("credhub_password.b").id };
  t.is(
    (await succeeds(world.newHost().read("ephemeral.credhub_password.it", neighbour))).attributes.password,
    world.value(name).b,
  );
});

onEachFlavour("a key whose versions hold the only copy of a neighbour's value takes --force", async (t, world) => {
  await setEach(
    world,
    [
      { a: leaked, b: "only here" },
      { a: "new", b: "newer" },
    ],
    "json",
  );

  t.regex(await refusal(t, world, "revoke", name, "--key", "a"), /earlier values of the key "b".*--force/);
  t.is(world.versionCount(name), 2);
  t.like(await must(world, "revoke", name, "--key", "a", "--force"), { other_keys: { losing: ["b"] } });
  await refusal(t, world, "rollback", name, "--key", "a");
});

onEachFlavour("a key in the trash is revoked, and no restore or apply brings it back", async (t, world) => {
  const { host } = world;
  await succeeds(host.configure(owners(1, 1)).apply());
  const old = world.value(name).a;
  await succeeds(host.configure(owners(undefined, 1)).apply());

  await must(world, "revoke", name, "--key", "a");

  await refusal(t, world, "restore", name, "--key", "a");
  await succeeds(host.configure(owners(1, 1)).apply());
  t.not(world.value(name).a, old);
});

onEachFlavour("the other secrets that hold a copy are named, and left as they are", async (t, world) => {
  await setEach(world, [leaked, "current"]);
  await world.set("/secret/app/dsn", "value", `postgres://app:${encodeURIComponent(leaked)}@db/app`);
  for (const password of [leaked, "current"]) await world.set("/secret/app/map", "json", { db: { password } });
  await world.set("/secret/app/unrelated", "value", "canary");

  const { json, stdout } = await commandLine(world, "revoke", name, "--json");

  t.deepEqual(
    json.copies.map(({ name, status, fields }) => [name, status, fields]),
    [
      ["/secret/app/dsn", "current", ["value"]],
      ["/secret/app/map", "previous", ["db.password"]],
    ],
  );
  t.notRegex(stdout, /canary/);
  t.is(world.versionCount("/secret/app/map"), 2);
});

onEachFlavour("a revoke that is cut off anywhere says so, and the next one finishes it", async (t, { flavour }) => {
  for (let at = 1, hasStruck = true; hasStruck; at++) {
    const world = createWorld(flavour);
    await world.store.trash.discard(name, (await setEach(world, [leaked, "harmless"])).at(-1).id);
    const [named] = await setEach(world, [leaked, "current"]);
    world.server.setFault({ on: ({ changes }) => changes, at, kind: "outage" });
    const { status } = await commandLine(world, "revoke", name, "--version", named.id);
    hasStruck = world.server.faultStruck;
    world.server.setFault();

    t.is(status, hasStruck ? 1 : 0, `at change ${at}`);
    await must(world, "revoke", name, "--version", named.id);
    await assertUnpinnable(t, world, { cred_id: named.id });
    await must(world, "restore", name, "--as", "/secret/other");
    t.deepEqual(world.values("/secret/other"), ["harmless"]);
  }
});

onEachFlavour("a version that is written while revoke reads is never taken for an earlier one", async (t, world) => {
  await setEach(world, [leaked, "second"]);
  world.server.afterCall = async ({ method, name: read }) => {
    if (method === "read" && read === `${name}.credhub-tf-record` && world.versionCount(name) === 2)
      await world.set(name, "password", "third");
  };

  t.regex(await refusal(t, world, "revoke", name), /changed while it was read/);
  t.deepEqual(world.values(name), [leaked, "second", "third"]);
});

test("on a real Vault, each missing grant is named, and the listed ones are enough", async (t) => {
  const { vault, folder, root, set, store } = await vaultFixture.open(t);
  const secret = `${root}/db`;
  await store.trash.discard(secret, (await set(secret, "password", leaked)).id);
  for (const value of [leaked, "current"]) await set(secret, "password", value);
  const reading = { [`secret/data/${folder}/*`]: ["read"], [`secret/metadata/${folder}/*`]: ["list", "update"] };
  async function revoke(sections, version) {
    const updating = sections.map((section) => [`secret/${section}/${folder}/*`, ["update"]]);
    const env = await vault.as({ ...reading, ...Object.fromEntries(updating) });
    return cli(["revoke", secret, "--version", version], { env });
  }
  const statuses = async () => (await store.history(secret)).map(({ status }) => status);

  const denied = await revoke(["delete"], "2");
  t.is(denied.status, 1);
  t.regex(
    denied.stderr,
    /were not destroyed, and can still be used. Grant this identity "update" on "secret\/destroy\//,
  );
  t.deepEqual(await statuses(), ["current", "previous", "deleted"]);

  const done = await revoke(["delete", "undelete", "destroy"], "2");
  t.is(done.status, 0, done.stderr);
  t.regex(done.stdout, new RegExp(`No other version at or below "${root}" holds a copy`));
  t.deepEqual(await statuses(), ["current", "destroyed", "destroyed"]);

  await vault.api("POST", `secret/data/${folder}/db`, { data: { password: "newer" } });
  await vault.api("POST", `secret/data/${folder}/db`, { data: { password: "newest" } });
  await vault.api("POST", `secret/delete/${folder}/db`, { versions: [4] });
  const unsure = await revoke(["destroy"], "3");
  t.is(unsure.status, 1);
  t.regex(unsure.stderr, /has 1 deleted version that may hold the same value/);
});

test("Terraform's rollback action is refused a version that CredHub still has", async (t) => {
  const { set, value, environment: env } = await devServer(t);
  const { id } = await set(name, "password", leaked);
  await set(name, "password", "current");
  await succeeded(cli(["revoke", name], { env }));
  const ws = await workspace(
    "terraform",
    env,
    `action "credhub_rollback" "it" {\n config {\n name = "${name}"\n to = "${id}"\n }\n}`,
  );

  t.regex((await ws.fails("apply", "-auto-approve", "-invoke=action.credhub_rollback.it")).text, /was revoked/);
  t.is(await value(name), "current");
});
