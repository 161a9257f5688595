import test from "ava";
import { readEach } from "../../../src/stores/bulk.js";
import { http2Server, serverIdentity } from "../../http/harness.js";
import { createWorld, onEachFlavour, succeeds, summaries } from "../../simulation/world.js";
import { faultProxy } from "../../support/fault-proxy.js";
import { onEachHost, onEachHostAndStore, onEachStore } from "../../support/matrix.js";
import { devServer, vaultFixture } from "../../support/stores.js";
import { consumer, workspace } from "../../support/workspace.js";

onEachHostAndStore(
  "a folder is read in bulk at the planned versions, and stays out of state",
  async (t, host, { root, set, store, environment }) => {
    const password = await set(`${root}/app/password`, "password", "canary-one");
    await set(`${root}/app/deep/doc`, "json", { port: 5432, token: "canary-two" });
    const ws = await workspace(
      host,
      environment,
      `
data "credhub_identity" "me" {}
data "credhub_secrets" "app" { path = "${root}/app" }
data "credhub_secrets" "some" {
  names         = ["${root.slice(1)}/app/password", "${root}/absent"]
  allow_missing = true
}
ephemeral "credhub_secrets" "pinned" { cred_ids = data.credhub_secrets.app.ids }
ephemeral "credhub_secrets" "listed" { cred_ids = values(data.credhub_secrets.some.ids) }
ephemeral "credhub_secrets" "current" { path = "${root}/app" }
${consumer("app", Object.fromEntries(["pinned", "listed", "current"].map((name) => [name, `jsonencode(ephemeral.credhub_secrets.${name}.values)`])))}`,
    );
    await ws.plan();
    await set(`${root}/app/password`, "password", "canary-three");

    await ws.must(["apply", "saved.plan"]);

    const received = (name) => JSON.parse(ws.read(`${name}.received`));
    t.deepEqual(received("pinned"), {
      [`${root}/app/deep/doc`]: { port: 5432, token: "canary-two" },
      [password.name]: "canary-one",
    });
    t.deepEqual(received("listed"), { [password.name]: "canary-one" });
    t.is(received("current")[password.name], "canary-three");
    t.like(ws.attributes("data.credhub_secrets.app").secrets[password.name], {
      id: password.id,
      type: "password",
      exists: true,
    });
    t.deepEqual(ws.attributes("data.credhub_secrets.some").ids, { [password.name.slice(1)]: password.id });
    t.false(ws.attributes("data.credhub_secrets.some").secrets[`${root}/absent`].exists);
    t.deepEqual(ws.attributes("data.credhub_identity.me"), {
      store: store.server.product,
      ...(await store.server.identity()),
    });
    t.false(ws.read("terraform.tfstate").includes("canary"));
  },
);

onEachHostAndStore("a bulk read gives each type's public parts, and its document", async (t, host, backend) => {
  const { root, set, generate, environment } = backend;
  await set(`${root}/user`, "user", { username: "app", password: "canary-of-the-user" });
  await set(`${root}/value`, "value", "canary-of-the-value");
  const ca = (await generate(`${root}/ca`, "certificate", { common_name: "CA", is_ca: true })).value.reveal();
  const ws = await workspace(
    host,
    environment,
    `
data "credhub_secrets" "all" { path = "${root}" }
ephemeral "credhub_secrets" "all" {
  cred_ids     = data.credhub_secrets.all.ids
  as_documents = true
}
${consumer("app", { documents: "jsonencode(ephemeral.credhub_secrets.all.values)" })}`,
  );

  await ws.apply();

  const parts = ws.attributes("data.credhub_secrets.all").public_parts;
  t.deepEqual(Object.keys(parts), [`${root}/ca`, `${root}/user`]);
  t.like(parts[`${root}/user`], { username: "app", certificate: "" });
  t.like(parts[`${root}/ca`], { username: "", certificate: ca.certificate });
  t.like(JSON.parse(ws.read("documents.received")), {
    [`${root}/user`]: { password: "canary-of-the-user" },
    [`${root}/value`]: { value: "canary-of-the-value" },
    [`${root}/ca`]: { private_key: ca.private_key },
  });
  t.notRegex(ws.read("terraform.tfstate"), /canary|PRIVATE KEY/);
});

onEachStore(
  "over HTTP/1.1, a bulk read has 64 requests in flight, and no more",
  async (t, { root, set, environment }) => {
    await readEach(
      Array.from({ length: 128 }, (_, index) => index),
      (index) => set(`${root}/${index}`, "value", "x"),
      8,
    );
    const proxy = await faultProxy(t, environment);
    const held = [];
    const batches = [];
    // Replies wait until 64 requests are open, and a little longer for any that should not come.
    proxy.fault = ({ url }) =>
      /\/data\/|name=/.test(url) &&
      new Promise((release) => {
        if (held.push(release) !== 64) return;
        setTimeout(() => {
          batches.push(held.length);
          for (const next of held.splice(0)) next(undefined);
        }, 300);
      });
    const ws = await workspace(
      "tofu",
      proxy.environment,
      `provider "credhub" { timeout = "4m" }\ndata "credhub_secrets" "all" { path = "${root}" }`,
    );

    await ws.plan();

    t.deepEqual(batches, [64, 64]);
  },
);

test("over HTTP/2, a bulk read has more requests in flight, on one connection", async (t) => {
  const { vault, root, set } = await vaultFixture.open(t);
  const indexes = Array.from({ length: 80 }, (_, index) => index);
  await readEach(indexes, (index) => set(`${root}/${index}`, "value", "x"), 8);
  const held = [];
  // No secret is answered until all have been asked for.
  const server = await http2Server(t, async (response, { method, url }) => {
    const body = await vault.api(method, url.slice("/v1/".length));
    const answer = () => response.end(JSON.stringify(body));
    if (!url.includes("/data/")) answer();
    else if (held.push(answer) === indexes.length) for (const each of held) each();
  });
  const ws = await workspace(
    "tofu",
    { ...vault.environment, VAULT_ADDR: server.url, VAULT_CACERT_BYTES: serverIdentity.cert },
    `provider "credhub" { timeout = "4m" }\ndata "credhub_secrets" "all" { path = "${root}" }`,
  );

  await ws.plan();

  t.deepEqual([held.length, server.connections], [80, 1]);
});

onEachHost("a vault block selects Vault, which explains deleted versions and permissions", async (t, host) => {
  const { vault, folder, root, set } = await vaultFixture.open(t);
  const credhub = await devServer(t);
  for (const name of ["deleted", "destroyed"]) await set(`${root}/${name}`, "value", "x");
  await vault.api("DELETE", `secret/data/${folder}/deleted`);
  await vault.api("POST", `secret/destroy/${folder}/destroyed`, { versions: [1] });
  const ws = await workspace(
    host,
    credhub.environment,
    `
provider "credhub" {
  vault {
    address = "${vault.url}"
    token   = "${vault.environment.VAULT_TOKEN}"
    ca_cert = ${JSON.stringify(vault.located.VAULT_CACERT_BYTES ?? null)}
  }
}
data "credhub_value" "deleted" { name = "${root}/deleted" }
data "credhub_value" "destroyed" {
  name    = "${root}/destroyed"
  cred_id = 1
}
resource "credhub_permission" "it" {
  path       = "/a"
  actor      = "b"
  operations = ["read"]
}`,
  );

  const { errors } = await ws.fails("plan");

  t.deepEqual(errors.sort(), [
    "Error: Not supported by this store",
    "Error: Secret version deleted",
    "Error: Secret version destroyed",
  ]);
  t.deepEqual(credhub.requests, []);
});

test("too many names are refused before any request", (t) => {
  t.throws(() => readEach(new Array(50_001), () => t.fail()), { code: "refused", message: /At most 50000/ });
});

onEachHostAndStore("a mistyped path, and two versions in a list of ids, fail the plan", async (t, host, backend) => {
  const { root, set, environment } = backend;
  const ids = [(await set(`${root}/app/a`, "value", "old")).id, (await set(`${root}/app/a`, "value", "new")).id];
  const ws = await workspace(
    host,
    environment,
    `
data "credhub_secrets" "typo" { path = "${root}/ap" }
ephemeral "credhub_secrets" "both" { cred_ids = ${JSON.stringify(ids)} }
${consumer("app", { both: "jsonencode(ephemeral.credhub_secrets.both.values)" })}`,
  );

  const { errors, text } = await ws.fails("plan");

  t.deepEqual(errors.sort(), ["Error: No secrets below this path", "Error: Several versions of one secret"]);
  t.regex(text, /several versions of ".*\/app\/a".* Give a map/);
});

test("a list may repeat an id, and a map may hold two versions of one secret", async (t) => {
  const { host, set } = createWorld("vault");
  const [first, second] = [await set("/secret/a", "password", "first"), await set("/secret/a", "password", "second")];

  for (const cred_ids of [[first.id, first.id], { old: first.id, new: second.id }])
    t.like(await host.configure({ "ephemeral.credhub_secrets.it": { cred_ids } }).plan(), { ok: true, warnings: [] });
});

onEachFlavour("a path with nothing below it needs allow_missing", async (t, { host, set }) => {
  await set("/secret/app/db", "password", "p");

  for (const address of ["data.credhub_secrets.a", "ephemeral.credhub_secrets.a"]) {
    for (const path of ["/secret/ap", "/secret/app/db"]) {
      const { errors } = await host.configure({ [address]: { path } }).plan();
      t.deepEqual(summaries(errors), ["No secrets below this path"]);
      await succeeds(host.configure({ [address]: { path, allow_missing: true } }).plan());
    }
  }
});

onEachFlavour("a path that no secret can be below is refused, and not read as an empty folder", async (t, world) => {
  await world.set("/secret/app/db/password", "password", "p");
  const reading = (path) => world.host.configure({ "data.credhub_secrets.a": { path } }).plan();

  for (const path of ["/secret/app\n", "/secret//db"])
    t.regex((await reading(path)).errors[0]?.detail ?? "", /^No secret can be below "\/secret/);
  for (const path of ["/secret", "secret/app/"]) await succeeds(reading(path));
});
