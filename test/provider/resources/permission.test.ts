import test from "ava";
import { permissionResource } from "../../../src/provider/resources/permission.js";
import { createConnection } from "../../../src/provider/session.js";
import { versionFingerprint } from "../../../src/secrets/fingerprint.js";
import { onEachHost } from "../../support/matrix.js";
import { devServer } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

const grants = (label, actors) => `
resource "credhub_permission" "${label}" {
  count      = ${actors.length}
  path       = "/team/*"
  actor      = "uaa-client:\${${JSON.stringify(actors)}[count.index]}"
  operations = ["read"]
}`;

onEachHost("permissions that change their address without a moved block are refused at plan", async (t, host) => {
  const { store, environment } = await devServer(t);
  const actors = Array.from({ length: 12 }, (_, index) => `app-${index}`);
  const ws = await workspace(host, environment, grants("old", actors));
  await ws.apply();
  const ids = () => ws.state().resources[0].instances.map(({ attributes }) => attributes.id);
  const granted = ids();
  const refusal = "Error: Another resource needs this permission";

  ws.configure(grants("new", actors));
  const { errors, text } = await ws.fails("apply", "-auto-approve");
  t.deepEqual(errors, new Array(12).fill(refusal));
  t.regex(text, /"uaa-client:app-3" on "\/team\/\*".* Add a moved block/);

  ws.configure(grants("old", actors.slice(1)));
  t.deepEqual([...new Set((await ws.fails("plan")).errors)], [refusal]);

  ws.configure(`${grants("new", actors)}\nmoved {\n  from = credhub_permission.old\n  to = credhub_permission.new\n}`);
  await ws.apply("-replace=credhub_permission.new[0]");
  t.deepEqual(ids().slice(1), granted.slice(1));
  for (const id of ids()) t.deepEqual((await store.permissions.read(id)).operations, ["read"]);
});

const grant = { path: "/team/*", actor: "uaa-client:app", operations: ["read"] };

async function oneRun(t) {
  const { store } = await devServer(t);
  const state = await store.permissions.create(grant);
  return { store, prior: { state }, call: { connection: createConnection(store, versionFingerprint) } };
}

test("a permission that another resource has imported is not revoked", async (t) => {
  const { prior, call } = await oneRun(t);
  await permissionResource.planUpdate({ ...grant, path: "team/*" }, prior, call);

  t.throws(() => permissionResource.planDestroy(prior, call), { message: "Another resource needs this permission" });
});

test("a clash that only apply can see leaves the permission in force, whichever call comes first", async (t) => {
  const late = await oneRun(t);
  await t.throwsAsync(permissionResource.create({ config: grant }, late.call), { code: "conflict" });
  await t.throwsAsync(permissionResource.delete(late.prior, late.call), { message: /needs this permission/ });
  t.like(await late.store.permissions.read(late.prior.state.id), grant);

  const { store, prior, call } = await oneRun(t);
  const [, { computed }] = await Promise.all([
    permissionResource.delete(prior, call),
    permissionResource.create({ config: grant }, call),
  ]);
  t.like(await store.permissions.read(computed.id), grant);
});
