import { onEachHostAndStore } from "../../support/matrix.js";
import { cli, succeeded } from "../../support/process.js";
import { consumer, workspace } from "../../support/workspace.js";

const pattern = (name, staged = true) => `
resource "credhub_password" "db" {
  name       = "${name}"
  staged     = ${staged}
  on_destroy = "delete"
}
ephemeral "credhub_password" "db" { cred_id = credhub_password.db.id }
${consumer("app", { db: "ephemeral.credhub_password.db.password" }, "credhub_password.db.revision")}
resource "credhub_promotion" "db" {
  cred_id    = credhub_password.db.id
  depends_on = [terraform_data.app]
}`;

onEachHostAndStore("a secret is staged, rolled back from the command line and renamed", async (t, host, backend) => {
  const { root, environment: env, value, store, versionCount } = backend;
  const [name, renamed] = [`${root}/db`, `${root}/renamed`];
  const command = async (...args) => (await succeeded(cli(args, { env }))).stdout;
  const ws = await workspace(host, env, pattern(name, false));
  await ws.apply();
  const first = await value(name);

  ws.configure(pattern(name));
  await ws.apply();
  t.deepEqual([await versionCount(name), await versionCount(`${name}.credhub-tf-next`)], [1, 0]);

  const printed = [await command("rotate", name), await command("status", "--path", root)];
  const pending = await value(`${name}.credhub-tf-next`);
  t.regex(printed[1], /\/db .*staged/);
  await ws.apply("-target=terraform_data.app");
  t.deepEqual([await value(name), ws.read("db.received")], [first, pending]);

  printed.push(await command("rollback", name));
  await ws.apply();
  t.deepEqual([await value(name), ws.read("db.received")], [first, first]);
  const { secrets } = JSON.parse(await command("status", "--json", "--path", root));
  t.like(secrets, [{ name, id: (await store.read(name)).id, staged_id: null }]);
  t.is(secrets.length, 1);
  for (const secret of [first, pending]) t.false(printed.join().includes(secret));

  ws.configure(pattern(renamed));
  await ws.apply();
  t.is(ws.read("db.received"), await value(renamed));
  t.deepEqual([await versionCount(name), await versionCount(`${name}.credhub-tf-next`)], [0, 0]);
  // OpenTofu 1.11 fails a refresh-only run that reaches an ephemeral resource.
  await ws.must(["plan", "-refresh-only", "-detailed-exitcode", "-target=credhub_password.db"]);
});
