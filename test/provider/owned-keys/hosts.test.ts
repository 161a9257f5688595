import { createPrivateKey, X509Certificate } from "node:crypto";
import test from "ava";
import { documentOf } from "../../../src/secrets/credential.js";
import { holdsSecret, keyCanary } from "../../support/leaks.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { cli, succeeded } from "../../support/process.js";
import { vaultFixture } from "../../support/stores.js";
import { consumer, daysLater, workspace } from "../../support/workspace.js";

const shapes = (root) => `
resource "credhub_user" "db" {
  name            = "${root}/db"
  username        = "app"
  keys            = { username = "username", password = "password" }
  rotate_interval = "30d"
}
resource "credhub_password" "api" {
  name            = "${root}/api"
  key             = "token"
  rotate_interval = "30d"
}
resource "credhub_certificate" "web" {
  name         = "${root}/web"
  keys         = { certificate = "tls.crt", private_key = "tls.key" }
  common_name  = "web"
  self_sign    = true
  duration     = 40
  renew_before = "10d"
}
ephemeral "credhub_user" "db" { cred_id = credhub_user.db.id }
ephemeral "credhub_password" "api" { cred_id = credhub_password.api.id }
ephemeral "credhub_certificate" "web" { cred_id = credhub_certificate.web.id }
${consumer(
  "app",
  {
    password: "ephemeral.credhub_user.db.password",
    token: "ephemeral.credhub_password.api.password",
    key: "ephemeral.credhub_certificate.web.private_key",
  },
  "[credhub_user.db.revision, credhub_password.api.revision, credhub_certificate.web.revision]",
)}`;

onEachHostAndStore(
  "a login, a token and a TLS pair generate, rotate and renew in their maps",
  async (t, host, backend) => {
    const { root, set, store, environment } = backend;
    const maps = () =>
      Promise.all(["db", "api", "web"].map(async (leaf) => documentOf(await store.read(`${root}/${leaf}`))));
    await set(`${root}/db`, "json", { host: "canary-host", port: 5432 });
    await set(`${root}/web`, "json", { note: "canary-note" });
    const ws = await workspace(host, environment, shapes(root));
    const rounds = [];

    for (const variables of [{}, daysLater(31)]) {
      const { output } = await ws.must(["apply", "-auto-approve"], variables);
      const [db, api, web] = await maps();
      const [password, token, key] = ["password", "token", "key"].map((part) => ws.read(`${part}.received`));

      t.deepEqual(db, { host: "canary-host", port: 5432, username: "app", password });
      t.deepEqual(api, { token });
      t.deepEqual(web, {
        note: "canary-note",
        "tls.crt": ws.attributes("credhub_certificate.web").certificate,
        "tls.key": key,
      });
      t.true(new X509Certificate(web["tls.crt"]).checkPrivateKey(createPrivateKey(key)));
      const secrets = [password, token, keyCanary(key), "canary-host", "canary-note"];
      const foundIn = (text) => secrets.filter((secret) => holdsSecret(text, secret));
      t.deepEqual(foundIn(ws.read("terraform.tfstate") + output), []);
      t.deepEqual(foundIn(JSON.stringify([db, api, web])), secrets);
      rounds.push([password, token, key]);
    }

    t.true(rounds[0].every((value, index) => value !== rounds[1][index]));
    await succeeded(cli(["scan", ws.path("terraform.tfstate"), "--path", root], { env: environment }));
    await ws.apply("-destroy");
    t.deepEqual(await maps(), [{ host: "canary-host", port: 5432 }, {}, { note: "canary-note" }]);
  },
);

test("owners in separate states apply at once on Vault, lose no key, and then plan no change", async (t) => {
  const { root, set, store, environment } = await vaultFixture.open(t);
  await set(`${root}/app`, "json", { host: "db" });
  const hcl = (state, round) => `
resource "credhub_password" "it" {
  count             = 4
  name              = "${root}/app"
  key               = "${state}\${count.index}"
  rotation_triggers = { round = ${round} }
}`;
  const states = ["a", "b", "c"];
  const spaces = await Promise.all(states.map((_, index) => workspace(index ? "tofu" : "terraform", environment)));
  let before = {};

  for (let round = 0; round < 2; round++) {
    for (const [index, ws] of spaces.entries()) ws.configure(hcl(states[index], round));
    await Promise.all(spaces.map((ws) => ws.apply()));

    const { host, ...owned } = documentOf(await store.read(`${root}/app`));
    t.is(host, "db");
    t.is(Object.entries(owned).filter(([key, value]) => value !== before[key]).length, 12);
    before = owned;
  }

  for (const ws of spaces) {
    const { status, text } = await ws.attempt(["plan", "-refresh-only", "-detailed-exitcode"]);
    t.is(status, 0, text);
  }
  t.false((await spaces[0].plan()).hasChanges);
});

test("keys are imported by id and by identity, and their generated configuration plans no change", async (t) => {
  const { root, set, store, environment } = await vaultFixture.open(t);
  const name = `${root}/app`;
  const { id } = await set(name, "json", { token: "canary-token", user: "app", pass: "canary-password" });
  await store.setMetadata(name, { team: "web" });
  const hcl = `
import {
  provider = credhub
  to       = credhub_password.api
  id       = "${name}#token"
}
import {
  provider = credhub
  to       = credhub_user.db
  identity = { name = "${name}", keys = "username=user,password=pass" }
}`;
  const ws = await workspace("terraform", environment, hcl);

  await ws.must(["plan", "-generate-config-out=generated.tf"]);
  // Terraform takes a provider in an import block only while the resource has no configuration.
  ws.configure(hcl.replaceAll("provider = credhub", ""));
  const { text } = await ws.apply();

  t.regex(text, /2 imported, 0 added, 0 changed/);
  t.like(ws.attributes("credhub_user.db"), { name, username: "app", keys: { username: "user", password: "pass" } });
  t.like(await store.read(name), { id, metadata: { team: "web" } });
  t.notRegex(ws.read("generated.tf") + ws.read("terraform.tfstate"), /canary/);
});
