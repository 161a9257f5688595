import { requireNoOwners } from "../../../src/managed/requests.js";
import { purgeSecret, restoreSecret } from "../../../src/rotation/restore.js";
import { onEachFlavour, succeeds } from "../../simulation/world.js";
import { secretAt } from "../../support/managed.js";

const name = "/secret/app";

const token = (others = {}) => ({ "credhub_password.token": { name, key: "token", ...others } });
const ownsToken = { message: /Resources own the key "token".*--as OTHER.*--overwrite --whole/ };

async function trashMap({ store, set }, under) {
  await store.trash.discard(under, (await set(under, "json", { host: "db" })).id);
}

onEachFlavour("a trashed map is restored over an owner's key only when that is asked for", async (t, world) => {
  const { host, store, value } = world;
  await trashMap(world, name);
  await succeeds(host.configure(token()).apply());
  const before = value(name);

  for (const given of [name, `${name}.credhub-tf-trash`])
    for (const overwrite of [false, true])
      await t.throwsAsync(restoreSecret(secretAt(store, given), { overwrite }), ownsToken);
  await restoreSecret(secretAt(store, name), { as: "/secret/copy" });
  t.deepEqual(value(name), before);

  await restoreSecret(secretAt(store, name), { overwrite: true, whole: true });
  t.deepEqual(value(name), { host: "db" });
});

onEachFlavour("an owner whose key is only staged is not written over either", async (t, world) => {
  const { host, store, value, set } = world;
  await trashMap(world, name);
  await set(name, "json", { host: "other" });
  await succeeds(host.configure(token({ staged: true })).apply());

  await t.throwsAsync(restoreSecret(secretAt(store, name), { overwrite: true }), ownsToken);
  await t.throwsAsync(requireNoOwners(secretAt(store, name), {}, ""), { message: /own the key "token"/ });

  t.deepEqual(value(name), { host: "other" });
});

onEachFlavour("adopting or purging a trashed map leaves an owner's key alone", async (t, world) => {
  const { host, newHost, store, value } = world;
  await trashMap(world, name);
  await succeeds(host.configure(token({ on_exists: "adopt" })).apply());
  const before = value(name);
  const adopter = newHost().configure({ "credhub_placeholder.it": { name, on_exists: "adopt" } });

  await succeeds(adopter.apply());
  t.like(await purgeSecret(secretAt(store, name)), { versions: 1 });

  t.deepEqual(value(name), before);
  t.deepEqual((await succeeds(host.plan())).actions, {});
});
