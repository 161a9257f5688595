import { X509Certificate } from "node:crypto";
import { documentOf } from "../../src/secrets/credential.js";
import { onEachHostAndStore } from "../support/matrix.js";
import { workspace } from "../support/workspace.js";
import { rotate, step, steps } from "./harness.js";

onEachHostAndStore("a leaf that is kept in keys follows its CA once that has switched", async (t, host, backend) => {
  const { root, store, environment, generate } = backend;
  const [ca, name] = [`${root}/ca`, `${root}/app`];
  await generate(ca, "certificate", { common_name: "ca", is_ca: true });
  const leaf = `resource "credhub_certificate" "web" {
    name        = "${name}"
    keys        = { certificate = "tls.crt", private_key = "tls.key", ca = "ca.crt" }
    common_name = "web"
    ca          = "${ca}"
  }`;
  const ws = await workspace(host, environment, leaf);
  const take = (expected) => step(store, ca, { expected, paths: [root] });
  await ws.apply();

  await take("stage");
  t.false((await ws.plan()).hasChanges);
  await take("switch");
  await t.throwsAsync(take("retire"), { message: /credhub-tf rotate \S+\/app --key tls.crt/ });
  await ws.apply();

  const certificate = new X509Certificate(documentOf(await store.read(name))["tls.crt"]);
  t.true(certificate.verify(new X509Certificate((await backend.value(ca)).certificate).publicKey));
  await take("retire");
});

onEachHostAndStore("a staged leaf holds up a rotation only while it is pending", async (t, host, backend) => {
  const { root, store, environment, generate } = backend;
  const [ca, name] = [`${root}/ca`, `${root}/leaf`];
  await generate(ca, "certificate", { common_name: "ca", is_ca: true });
  const leaf = `resource "credhub_certificate" "web" {
    name        = "${name}"
    common_name = "web"
    ca          = "${ca}"
    staged      = true
  }
  resource "credhub_promotion" "web" { cred_id = credhub_certificate.web.id }`;
  const ws = await workspace(host, environment, leaf);
  const take = (expected) => step(store, ca, { expected, paths: [root] });
  await ws.apply();

  const { after: pending } = await rotate(store, name);
  await t.throwsAsync(take("stage"), { message: /not published yet/ });
  await ws.apply();
  t.is((await backend.value(name)).certificate, pending.value.reveal().certificate);

  for (const expected of steps) {
    await take(expected);
    const { hasChanges, text } = await ws.plan();
    t.false(hasChanges, `after ${expected}: ${text}`);
  }
});
