import test from "ava";
import { requireNoOwners, secretRequested, splitKeysFromName } from "../../../src/managed/requests.js";
import { promoteSecret } from "../../../src/rotation/promote.js";
import { describeEmptyTrash, purgeSecret, restoreSecret } from "../../../src/rotation/restore.js";
import { rollBack } from "../../../src/rotation/rollback.js";
import { rotateSecret } from "../../../src/rotation/rotate.js";
import { survey } from "../../../src/rotation/status/survey.js";
import { documentOf } from "../../../src/secrets/credential.js";
import { generate } from "../../../src/secrets/generators/generate.js";
import { noProgress } from "../../rotation/harness.js";
import { createWorld, onEachFlavour, ref, succeeds } from "../../simulation/world.js";
import { secretAt } from "../../support/managed.js";

const name = "/secret/app";
const [token, web] = ["credhub_password.token", "credhub_certificate.web"];
const tls = { certificate: "tls.crt", private_key: "tls.key" };
const owners = (shared = {}) => ({
  [token]: { name, key: "token", length: 41, ...shared },
  [web]: { name, keys: tls, common_name: "web", self_sign: true, key_algorithm: "ecdsa-p256", duration: 10, ...shared },
});

/** An operator acts on the map through the same functions as the `credhub-tf` commands. */
function operatorOf({ server, set }) {
  const map = () => documentOf(server.contents.current(name));
  const view = (request) => secretRequested(server.open(), name, request);
  return {
    map,
    view,
    patch: (changes) => set(name, "json", { ...map(), ...changes }),
    rotate: async (request, options) => rotateSecret(await view(request), noProgress, options),
    rollBack: async (request, options) => rollBack(await view(request), noProgress, options),
    status: () => survey(server.open(), ["/secret"], noProgress),
  };
}

onEachFlavour("rotate and rollback change one owner's keys, and its resource follows", async (t, world) => {
  const { map, patch, rotate, rollBack } = operatorOf(world);
  await succeeds(world.host.configure(owners()).apply());
  const first = map();

  await rotate({ key: "tls.key" });
  const { after } = await rotate({ key: "token" });
  const second = map();
  t.true(Object.keys(first).every((key) => second[key] !== first[key]));
  t.is(second.token.length, 41);
  await succeeds(world.host.apply());
  t.is(world.host.attributes(token).id, after.id);

  await patch({ host: "db" });
  await rollBack({ keys: tls });
  t.deepEqual(map(), { ...first, token: second.token, host: "db" });
  // The update only hands the adopted version to its consumers.
  t.deepEqual((await succeeds(world.host.apply())).actions, { [web]: "update" });
  t.deepEqual([map(), (await world.host.plan()).actions], [{ ...first, token: second.token, host: "db" }, {}]);
  t.is(world.host.attributes(web).certificate, first["tls.crt"]);
  await rotate({ key: "tls.crt" });
  t.not(map()["tls.key"], first["tls.key"]);
});

onEachFlavour("a request cannot split an owner's keys, or pass over the owners of a map", async (t, world) => {
  const { view } = operatorOf(world);
  await succeeds(world.host.configure(owners()).apply());

  await t.throwsAsync(view({ keys: { certificate: "tls.crt" } }), { message: /"tls.crt", "tls.key" .* as one value/ });
  const replacing = (request) => requireNoOwners(secretAt(world.store, name), request, "");
  await replacing({ whole: true });
  await t.throwsAsync(replacing({}), {
    message: /own the keys "tls.crt", "tls.key", "token"/,
  });

  await succeeds(world.host.destroy());
  await replacing({});
});

onEachFlavour("keys that no resource owns rotate in their own kind, when forced", async (t, world) => {
  const { map, rotate } = operatorOf(world);
  const pair = await generate({ type: "ssh", parameters: { key_algorithm: "ed25519" } });
  const before = { user: "app", pass: "Typed-by-a-person-1", pub: pair.public_key, id: pair.private_key };
  await world.set(name, "json", before);
  const login = { keys: { username: "user", password: "pass" } };

  await t.throwsAsync(rotate(login), { message: /--force/ });
  await rotate(login, { force: true });
  await rotate({ keys: { public_key: "pub", private_key: "id" } }, { force: true });

  t.deepEqual(
    Object.keys(before).filter((key) => map()[key] === before[key]),
    ["user"],
  );
  t.regex(map().pub, /^ssh-ed25519 /);
});

onEachFlavour("half of a value is not rotated, whether a key is gone or misspelt", async (t, world) => {
  const { map, rotate } = operatorOf(world);
  const keys = { username: "user", password: "pass" };
  await succeeds(world.host.configure({ "credhub_user.u": { name, keys, username: "app" } }).apply());
  const pair = await generate({ type: "certificate", parameters: { common_name: "a", key_algorithm: "ed25519" } });
  const before = { pass: map().pass, "tls.crt": pair.certificate, "tls.key": pair.private_key };
  await world.set(name, "json", before);

  for (const staged of [false, true])
    await t.throwsAsync(rotate({ key: "pass" }, { staged }), { message: /lacks the key "user"/ });
  await t.throwsAsync(rotate({ keys: { ...tls, private_key: "tls.ky" } }, { force: true }), {
    message: /lacks the key "tls.ky"/,
  });

  t.deepEqual(map(), before);
});

onEachFlavour("a rollback never goes back to half of a value", async (t, world) => {
  const { map, patch, rollBack } = operatorOf(world);
  await world.set(name, "json", { user: "app" });
  await patch({ pass: "p" });

  await t.throwsAsync(rollBack({ keys: { username: "user", password: "pass" } }), { message: /the key "pass"/ });

  t.deepEqual(map(), { user: "app", pass: "p" });
});

onEachFlavour("a staged key is rotated, given up and promoted without its neighbour", async (t, world) => {
  const { map, view, rotate, rollBack, status } = operatorOf(world);
  const promotions = {
    "credhub_promotion.a": { cred_id: ref(token, "id") },
    "credhub_promotion.b": { cred_id: ref(web, "id") },
  };
  await succeeds(world.host.configure({ ...owners({ staged: true }), ...promotions }).apply());
  const first = map();

  await rotate({ key: "token" });
  const { after, isStaged } = await rotate({ key: "tls.crt" });
  t.true(isStaged);
  t.deepEqual(map(), first);
  t.is((await status()).rows.find(({ type }) => type === "certificate").staged_id, after.id);

  await rollBack({ key: "token" });
  await promoteSecret(await view({ key: "tls.crt" }));
  await succeeds(world.host.apply());
  t.is(map().token, first.token);
  t.is(map()["tls.key"], after.value.reveal().private_key);
  t.deepEqual((await world.host.plan()).actions, {});

  world.host.stateRm("credhub_promotion.a");
  await succeeds(world.host.import("credhub_promotion.a", `${name}#token`));
  t.deepEqual((await world.host.plan()).actions, {});

  const published = map();
  await succeeds(world.host.configure(owners()).apply());
  t.deepEqual([map(), world.server.contents.names().sort()], [published, [name, `${name}.credhub-tf-keys`]]);
  t.false((await rotate({ key: "token" })).isStaged);
});

onEachFlavour("status gives each owner its own age and expiry", async (t, world) => {
  const { patch, status } = operatorOf(world);
  await succeeds(world.host.configure(owners()).apply());
  world.clock.advanceDays(5);
  await patch({ host: "db" });

  const [certificate, password, whole] = (await status()).rows;

  t.like(certificate, { name, keys: "certificate=tls.crt,private_key=tls.key", signer: "self" });
  t.is(certificate.expires_at, world.host.attributes(web).expiry_date);
  t.like(password, { name, keys: "token", type: "password", id: world.host.attributes(token).id });
  t.is(Math.round((Date.parse(whole.created_at) - Date.parse(password.created_at)) / 86_400_000), 5);
});

onEachFlavour("trashed keys are listed, restored and purged", async (t, world) => {
  const { map, view, status } = operatorOf(world);
  const listed = async () => (await status()).trash.map((row) => `${row.name}#${row.keys}`).sort();
  await succeeds(world.host.configure(owners({ on_destroy: "trash" })).apply());
  const before = map();
  await succeeds(world.host.destroy());
  t.deepEqual(await listed(), [`${name}#certificate=tls.crt,private_key=tls.key`, `${name}#token`]);

  await restoreSecret(await view({ key: "token" }), {});
  t.deepEqual(map(), { token: before.token });

  t.deepEqual(await listed(), [`${name}#certificate=tls.crt,private_key=tls.key`]);
  await restoreSecret(await view({ keys: tls }), { as: "/secret/copy" });
  t.is(world.value("/secret/copy")["tls.key"], before["tls.key"]);
  t.like(await purgeSecret(await view({ keys: tls })), { versions: 1 });
  t.deepEqual(await listed(), []);
});

onEachFlavour("a command that finds nothing for the whole map names the keys that it would find", async (t, world) => {
  const { host, store } = world;
  await succeeds(host.configure(owners({ staged: true, on_destroy: "trash" })).apply());
  const naming = (verb) => new RegExp(`credhub-tf ${verb} ${name} --key token`);

  const { message } = await t.throwsAsync(promoteSecret(secretAt(store, name)), { message: naming("promote") });
  t.true(message.includes(`promote ${name} --keys certificate=tls.crt,private_key=tls.key`));
  await succeeds(host.destroy());
  await t.throwsAsync(promoteSecret(secretAt(store, name)), { message: /has no staged version/ });
  await t.throwsAsync(restoreSecret(secretAt(store, name), {}), { message: naming("restore") });
  t.regex(await describeEmptyTrash(secretAt(store, name), "purge"), naming("purge"));
});

test("a secret whose name holds a # is not taken for a key, be it live, staged or trashed", async (t) => {
  const { set, store } = createWorld("vault");
  await set(`${name}#live`, "password", "p");
  await set(`${name}#staged.credhub-tf-next`, "password", "p");
  await store.trash.discard(`${name}#trashed`, (await set(`${name}#trashed`, "password", "p")).id);

  for (const leaf of ["live", "staged", "trashed"])
    t.deepEqual(await splitKeysFromName(`${name}#${leaf}`, store), { name: `${name}#${leaf}`, placement: undefined });
  t.like(await splitKeysFromName(`${name}#token`, store), { name, placement: { key: "token" } });
});
