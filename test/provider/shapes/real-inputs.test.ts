import { X509Certificate } from "node:crypto";
import test from "ava";
import { rotateSecret } from "../../../src/rotation/rotate.js";
import { generateCertificate } from "../../../src/secrets/generators/certificate.js";
import { noProgress } from "../../rotation/harness.js";
import { createWorld, succeeds, unknownUntilApply } from "../../simulation/world.js";
import { secretAt } from "../../support/managed.js";
import { rawCredhub } from "../../support/raw-credhub.js";
import { credhubFixture, devServer, vaultFixture } from "../../support/stores.js";
import { workspace } from "../../support/workspace.js";

test("what BOSH generated stays as BOSH wants it after a rotation", async (t) => {
  const { root, environment, value } = await credhubFixture.open(t);
  const api = await rawCredhub(environment);
  const variables = {
    ca: { common_name: "ca", is_ca: true },
    leaf: {
      ca: `${root}/ca`,
      common_name: "leaf",
      alternative_names: ["z.example", "10.0.0.1", "a.example"],
      extended_key_usage: ["server_auth", "client_auth"],
    },
  };
  async function converge() {
    const certificates = [];
    for (const [name, parameters] of Object.entries(variables)) {
      const body = { name: `${root}/${name}`, type: "certificate", mode: "converge", parameters };
      certificates.push((await api("POST", "/api/v1/data", body)).value.certificate);
    }
    return certificates;
  }
  const stored = () => Promise.all(["ca", "leaf"].map(async (name) => (await value(`${root}/${name}`)).certificate));
  const hcl = (round) =>
    Object.entries(variables)
      .map(
        ([name, parameters]) => `
resource "credhub_certificate" "${name}" {
  name              = "${root}/${name}"
  on_exists         = "adopt"
  rotation_triggers = { round = "${round}" }
  depends_on        = [${name === "leaf" ? "credhub_certificate.ca" : ""}]
  ${Object.entries(parameters)
    .map(([argument, given]) => `${argument} = ${JSON.stringify(given)}`)
    .join("\n")}
}`,
      )
      .join("");
  const original = await converge();
  const ws = await workspace("tofu", environment, hcl(1));
  await ws.apply();
  t.deepEqual(await stored(), original);

  ws.configure(hcl(2));
  await ws.apply();

  const rotated = await stored();
  t.false(rotated.some((certificate) => original.includes(certificate)));
  t.deepEqual(await converge(), rotated);
  await api("POST", "/api/v1/regenerate", { name: `${root}/ca` });
  t.like(await api("POST", "/api/v1/bulk-regenerate", { signed_by: `${root}/ca` }), {
    regenerated_credentials: [`${root}/leaf`],
  });
});

test("a workload's certificate has its URI and a chain, and keeps them through a rotation", async (t) => {
  const { host, store, value } = createWorld("vault");
  const authorities = {
    "credhub_certificate.root": { name: "/secret/root", common_name: "root", is_ca: true },
    "credhub_certificate.ca": { name: "/secret/ca", common_name: "ca", is_ca: true, ca: "/secret/root" },
  };
  const leaf = (uri) => ({
    "credhub_certificate.leaf": { name: "/secret/leaf", ca: "/secret/ca", alternative_names: [uri] },
  });
  const names = () => new X509Certificate(value("/secret/leaf").certificate).subjectAltName;
  await succeeds(host.configure({ "credhub_certificate.root": authorities["credhub_certificate.root"] }).apply());
  await succeeds(host.configure(authorities).apply());
  await succeeds(host.configure({ ...authorities, ...leaf("spiffe://example.test/App") }).apply());
  await rotateSecret(secretAt(store, "/secret/leaf"), noProgress);

  const reader = { "data.credhub_certificate.leaf": { name: "/secret/leaf" } };
  await succeeds(host.configure({ ...authorities, ...leaf("spiffe://example.test/App"), ...reader }).apply());

  t.is(names(), "URI:spiffe://example.test/App");
  for (const address of ["credhub_certificate.leaf", "data.credhub_certificate.leaf"])
    t.is(host.attributes(address).chain, value("/secret/leaf").certificate + value("/secret/ca").certificate);
});

test("a certificate from before the default key usages is not reissued", async (t) => {
  const { host, set, versionCount } = createWorld("vault");
  const parameters = { common_name: "root", is_ca: true };
  await set("/secret/root", "certificate", await generateCertificate(parameters));
  host.configure({ "credhub_certificate.root": { name: "/secret/root", ...parameters, on_exists: "adopt" } });

  for (let apply = 0; apply < 2; apply++) await succeeds(host.apply());

  t.is(versionCount("/secret/root"), 1);
});

test("CredHub's plan refuses a URI and a missing subject, but not a subject that is still unknown", async (t) => {
  const { host } = createWorld("credhub");
  const plan = (more) =>
    host
      .configure({ "credhub_certificate.a": { name: "/a", ca: "/ca", alternative_names: ["a.example"], ...more } })
      .plan();

  t.regex((await plan({ alternative_names: ["spiffe://a/b"] })).errors[0].detail, /knows no URIs/);
  t.regex((await plan({})).errors[0].detail, /needs a subject/);
  t.deepEqual((await plan({ organization: unknownUntilApply("Acme") })).errors, []);
});

test("Terraform's plan names the cause for a CA outside KV, and for a read of what the run creates", async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const ws = await workspace(
    "terraform",
    environment,
    `
resource "credhub_certificate" "leaf" {
  name        = "${root}/leaf"
  common_name = "leaf"
  ca          = "/cubbyhole/ca"
}
resource "credhub_password" "db" { name = "${root}/db" }
ephemeral "credhub_password" "db" { name = credhub_password.db.name }`,
  );

  const { text } = await ws.fails("plan");

  t.regex(text, /"\/cubbyhole\/ca" is under "cubbyhole\/", which is not a KV mount/);
  t.regex(text, /If this run creates the secret, set cred_id/);
});

test("an import by identity finds the spelling that the grant has", async (t) => {
  const { set, as } = await devServer(t);
  await set("/Team/Db", "password", "a password");
  const ws = await workspace(
    "terraform",
    as("team", [{ path: "/Team/*", operations: ["read"] }]),
    `
import {
  to       = credhub_password.db
  identity = { name = "/team/db" }
}
resource "credhub_password" "db" { name = "/Team/Db" }`,
  );

  t.regex((await ws.apply()).text, /1 imported/);
});
