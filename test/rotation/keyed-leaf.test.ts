import { X509Certificate } from "node:crypto";
import { documentOf } from "../../src/secrets/credential.js";
import { onEachHostAndStore } from "../support/matrix.js";
import { workspace } from "../support/workspace.js";
import { step } from "./harness.js";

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
