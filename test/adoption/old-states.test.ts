// What the old providers recorded can be stale, hashed or a mere default. The value decides.
import { createHash } from "node:crypto";
import test from "ava";
import { generateCertificate } from "../../src/secrets/generators/certificate.js";
import { workspaceWithPeers } from "../support/peers.js";
import { cli, succeeded } from "../support/process.js";
import { vaultFixture } from "../support/stores.js";
import { newEstate } from "./estate.js";

const passwords = {
  "the defaults of an import": [
    { result: "0123abcd".repeat(4), special: true },
    "length = 32",
    /override_special.*each class/,
  ],
  "an exclusion that it breaks": [{ result: "Aa1bcdefgh", upper: false }, "length = 10", /follow exclude_upper as/],
  "a minimum that it misses": [{ result: "Aa1bcdefgh", min_numeric: 4 }, "length = 10", /follow min_numeric as/],
  "another length": [{ result: "Aa1bcdefgh", length: 40 }, "length = 10"],
  "other punctuation": [
    { result: "Aa1bcdefg~", special: true },
    "length = 10\n include_special = true",
    /other punctuation/,
  ],
  "more than 200 characters": [{ result: "aB3".repeat(70) }, ""],
  "3 characters": [{ result: "aB3" }, "", /will have 30 characters/],
};
for (const [title, [recorded, expected, note = /^$/]] of Object.entries(passwords)) {
  test(`a password with ${title} gets the arguments that its value meets`, async (t) => {
    const { password, secret, adopt } = newEstate();
    await secret("vault_kv_secret_v2.db", "db", { password: password("random_password.db", recorded) });

    const { hcl, notes } = await adopt();

    t.is(/name = "\/secret\/db"\n([^}]*)\}/.exec(hcl)[1].trim(), expected);
    t.regex(notes["random_password.db"] ?? "", note);
  });
}

test("a reader of an earlier version keeps it where state shows the choice, and otherwise gets both answers", async (t) => {
  const { add, set, adopt } = newEstate();
  for (const token of ["the first value", "the second value"]) await set("/secret/app", "json", { token });
  const read = { data_json: '{"token":"the first value"}', version: 1 };
  add("data.vault_generic_secret.pinned", { path: "secret/app", ...read });
  add("data.vault_generic_secret.stale", { path: "secret/app", ...read, version: -1 });
  add("data.vault_kv_secret_v2.either", { mount: "secret", name: "app", ...read });

  const { hcl, left } = await adopt();

  t.regex(hcl, /"pinned" \{\n name = "\/secret\/app"\n cred_id = "1"\n\}/);
  t.regex(hcl, /"stale" \{\n name = "\/secret\/app"\n\}/);
  t.deepEqual(Object.keys(left), ["data.vault_kv_secret_v2.either"]);
  t.regex(left["data.vault_kv_secret_v2.either"], /cred_id = "1". Otherwise apply with -refresh-only/);
});

test("a certificate is taken over although version 3 of the tls provider saved only digests of its inputs", async (t) => {
  const { certificate, secret, add, adopt } = newEstate();
  const digest = (pem) => createHash("sha1").update(pem.trim()).digest("hex");
  const { cert_request_pem } = add("tls_cert_request.leaf", { cert_request_pem: "a request\n" });
  const ca = await certificate("ca", { is_ca: true });
  const saved = { ca_cert_pem: digest(ca.certificate), cert_request_pem: digest(cert_request_pem) };
  const leaf = await certificate("leaf", { signer: ca }, saved);
  await secret("vault_kv_secret_v2.ca", "ca", ca.pair);
  await secret("vault_kv_secret_v2.leaf", "leaf", { ...leaf.pair, ca: ca.certificate.trim() });

  const { left, hcl, removed, notes } = await adopt();

  t.deepEqual(left, {});
  t.true(removed.includes("tls_cert_request.leaf"));
  t.regex(hcl, /ca = "\/secret\/ca"/);
  t.regex(notes["tls_self_signed_cert.ca"], /key usages key_cert_sign, crl_sign/);
  t.regex(notes["tls_locally_signed_cert.leaf"], /a new one\..*Its next ca will end in a line break/);
});

test("--store-under is not advised where it would not help", async (t) => {
  const { certificate, keyPair, adopt } = newEstate();
  keyPair("tls_private_key.small", "ec", { namedCurve: "P-224" });
  await certificate("unstored");

  const { left } = await adopt();

  t.regex(left["tls_private_key.small"], /none of the algorithms/);
  t.regex(left["tls_private_key.unstored"], /tls_self_signed_cert.unstored stays/);
  t.notRegex(Object.values(left).join(), /--store-under/);
});

test("a certificate that its store could not renew stays", async (t) => {
  const { add, set, adopt } = newEstate("credhub");
  const made = await generateCertificate({ common_name: "a", self_sign: true, alternative_names: ["spiffe://a/b"] });
  add("tls_self_signed_cert.a", { cert_pem: made.certificate });
  await set("/secret/a", "certificate", made);

  t.regex((await adopt({ path: ["/secret"] })).left["tls_self_signed_cert.a"], /could not be renewed.*knows no URIs/);
});

test("a secret that was rotated by hand under the real vault provider is taken over as it is now", async (t) => {
  const { root, folder, environment, set, value, versionCount } = await vaultFixture.open(t);
  const old = `
resource "vault_kv_secret_v2" "app" {
  mount     = "secret"
  name      = "${folder}/app"
  data_json = jsonencode({ token = "the first value" })
}
data "vault_generic_secret" "pinned" {
  path       = "secret/${folder}/app"
  version    = 1
  depends_on = [vault_kv_secret_v2.app]
}`;
  const ws = await workspaceWithPeers("tofu", environment, old, ["vault"]);
  await ws.apply();
  await set(`${root}/app`, "json", { token: "rotated by hand" });

  const adopted = await succeeded(cli(["adopt", "terraform.tfstate"], { env: environment, cwd: ws.folder }));
  ws.configure(adopted.stdout);
  await ws.apply();

  t.regex(adopted.stderr, /has a newer value than the state/);
  t.deepEqual([await value(`${root}/app`), await versionCount(`${root}/app`)], [{ token: "rotated by hand" }, 2]);
  t.regex(ws.attributes("data.credhub_json.pinned").id, /app@1@/);
});
