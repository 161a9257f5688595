import { randomUUID } from "node:crypto";
import test from "ava";
import { connect, devServer } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const grant = { path: "/team/app/*", actor: "uaa-client:app", operations: ["read"] };
const hcl = `resource "credhub_permission" "app" {
  path       = "${grant.path}"
  actor      = "${grant.actor}"
  operations = ["read"]
}`;

test("without read_acl a permission is an error, and never drops out of state", async (t) => {
  const { as, store, environment } = await devServer(t);
  const ws = await workspace("tofu", as("blind", [{ path: "/team/*", operations: ["write_acl"] }]), hcl);
  const applyAsAdmin = async () => {
    await ws.must(["apply", "-auto-approve"], environment);
    return ws.attributes("credhub_permission.app").id;
  };

  t.regex((await ws.fails("apply", "-auto-approve")).stderr, /"read_acl"/);
  // This would conflict if the failed apply had left its grant in force.
  const id = await applyAsAdmin();
  t.regex((await ws.fails("destroy", "-auto-approve")).stderr, /"read_acl"/);
  t.is(ws.attributes("credhub_permission.app").id, id);

  await store.permissions.delete(id);
  t.not(await applyAsAdmin(), id);
});

test("a hidden permission is told from one that is gone", async (t) => {
  const { as, store } = await devServer(t);
  const holding = async (path, ...operations) =>
    (await connect(t, as(randomUUID(), [{ path, operations }]))).permissions;
  const { id, path } = await store.permissions.create(grant);

  const stranger = await holding("/other/*", "read_acl", "write_acl");
  for (const blind of [await holding("/team/*", "write_acl"), stranger])
    await t.throwsAsync(blind.read(id, path), { code: "forbidden", message: /may still be in force/ });
  await t.throwsAsync(stranger.delete(id, path), { code: "forbidden" });

  await store.permissions.delete(id, path);
  for (const covering of ["/*", "/team/*", path]) {
    const sighted = await holding(covering, "read_acl", "write_acl");
    await t.throwsAsync(sighted.read(id, path), { code: "not_found" });
    await sighted.delete(id, path);
  }
});
