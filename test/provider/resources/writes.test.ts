import { randomUUID } from "node:crypto";
import test from "ava";
import { faultProxy } from "../../support/fault-proxy.js";
import { onEachHostAndStore } from "../../support/matrix.js";
import { devServer } from "../../support/stores.js";
import { daysLater, workspace } from "../../support/workspace.js";

const pair = (root, text) => `
resource "credhub_password" "db" {
  name            = "${root}/db"
  rotate_interval = "1d"
}
resource "credhub_generic" "token" {
  name          = "${root}/token"
  type          = "value"
  data_value_wo = "${text}"
}`;

onEachHostAndStore(
  "a failed write leaves state true, and the next plan shows the work",
  async (t, host, { root, environment, value }) => {
    const proxy = await faultProxy(t, environment);
    const ws = await workspace(host, { ...proxy.environment, ...daysLater(2) }, pair(root, "old"));
    await ws.apply();
    const attributes = () => ["credhub_password.db", "credhub_generic.token"].map(ws.attributes);
    const before = attributes();

    ws.configure(pair(root, "new"));
    proxy.fault = ({ isWrite }) => isWrite && { status: 503, headers: { "retry-after": "3600" } };
    const { errors, text } = await ws.fails("apply", "-auto-approve");

    t.deepEqual(errors, ["Error: The store is failing", "Error: The store is failing"]);
    t.regex(text, /HTTP 503/);
    t.deepEqual(attributes(), before);
    t.is(await value(`${root}/token`), "old");
    proxy.fault = () => undefined;
    t.regex((await ws.plan()).text, /0 to add, 2 to change/);
  },
);

onEachHostAndStore(
  "a write whose reply is lost is read back, not repeated",
  async (t, host, { root, environment, store, versionCount }) => {
    const proxy = await faultProxy(t, environment);
    proxy.fault = ({ isWrite }) => isWrite && "lose-reply";
    const ws = await workspace(host, { ...proxy.environment, ...daysLater(2) }, pair(root, "old"));

    await ws.apply();
    ws.configure(pair(root, "new"));
    await ws.apply();

    t.deepEqual([await versionCount(`${root}/db`), await versionCount(`${root}/token`)], [2, 2]);
    t.is(ws.attributes("credhub_password.db").id, (await store.read(`${root}/db`)).id);
  },
);

test("further applies add no version, and each reads a secret once, even with 5,000 versions", async (t) => {
  const credentials = Array.from({ length: 5000 }, () => ({
    id: randomUUID(),
    name: "/db",
    type: "password",
    value: "x",
  }));
  const { environment, requests, versionCount } = await devServer(t, { load: JSON.stringify({ credentials }) });
  const ws = await workspace(
    "tofu",
    environment,
    `${pair("", "same").replace("rotate_interval", 'on_exists = "adopt"\n rotate_interval')}
resource "credhub_certificate" "ca" {
  name        = "/ca"
  common_name = "ca"
  is_ca       = true
}
resource "credhub_certificate" "leaf" {
  name        = "/leaf"
  common_name = "leaf"
  ca          = credhub_certificate.ca.name
}`,
  );
  await ws.apply();

  for (let run = 0; run < 2; run++) {
    requests.length = 0;
    await ws.apply();
    t.deepEqual(requests.filter((request) => request.includes("/api/")).sort(), [
      "GET /api/v1/data?name-like=.credhub-tf-delivery",
      ...["ca", "db", "leaf", "token"].map((name) => `GET /api/v1/data?name=%2F${name}&current=true`),
    ]);
  }
  t.deepEqual([await versionCount("/db"), await versionCount("/token")], [5000, 1]);
});

test("what CredHub substitutes or drops is noticed", async (t) => {
  const { environment, generate, store, value, versionCount } = await devServer(t, { minimumDurationDays: 400 });
  const hcl = (owner, trigger) => `
resource "credhub_rsa" "key" {
  name              = "/key"
  key_length        = 3072
  metadata          = { owner = "${owner}" }
  rotation_triggers = { n = "${trigger}" }
}
resource "credhub_certificate" "short" {
  name        = "/short"
  common_name = "a"
  self_sign   = true
}`;
  const ws = await workspace("tofu", environment, hcl("a", 1));
  t.regex((await ws.apply()).text, /The store changed the duration.* valid for 400 days/);
  const first = await value("/key");

  ws.configure(hcl("b", 1));
  t.regex((await ws.apply()).text, /Metadata waits for the next version/);
  t.deepEqual(await value("/key"), first);

  await generate("/key", "rsa");
  await ws.apply();
  t.is(await versionCount("/key"), 2);
  const planned = await ws.plan();
  t.false(planned.hasChanges);
  t.regex(planned.text, /does not meet key_length/);
  t.regex(planned.text, /Metadata waits for the next version/);

  ws.configure(hcl("b", 2));
  await ws.apply();
  t.deepEqual((await store.read("/key")).metadata, { owner: "b" });
  t.notRegex((await ws.plan()).text, /Warning/);
});

test("a wrong password fails a plan that only creates", async (t) => {
  const { environment } = await devServer(t);
  const ws = await workspace(
    "terraform",
    { ...environment, CREDHUB_SECRET: "wrong" },
    `provider "credhub" {}${pair("", "x")}`,
  );
  t.deepEqual((await ws.fails("plan")).errors, ["Error: Login failed"]);
});
