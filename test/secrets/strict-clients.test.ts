import "../support/shortcuts.js";
import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { comparableName, parseAlternativeName } from "../../src/secrets/generators/alternative-name.js";
import { generate } from "../../src/secrets/generators/generate.js";
import { generatePassword } from "../../src/secrets/generators/password.js";
import { publicParts } from "../../src/secrets/public-parts.js";
import { keyAlgorithms } from "../../src/secrets/recipe.js";
import { certificateParameters } from "../../src/secrets/x509.js";
import { onEachStore } from "../support/matrix.js";
import { run, temporaryFolder } from "../support/process.js";
import { credential } from "../support/stores.js";

const issue = (parameters, signer?) =>
  generate(
    { type: "certificate", parameters: { key_algorithm: "ed25519", ...parameters, ca: signer && "/ca" } },
    signer && { certificate: signer.certificate, privateKey: signer.private_key },
  );

const chainOf = (value) => publicParts(credential("certificate", value)).chain;

/** The client trusts only the root, and is sent only the leaf's chain. */
async function verify(root, leaf, ...options) {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "root"), root.certificate);
  writeFileSync(join(cwd, "chain"), chainOf(leaf));
  const args = ["verify", "-x509_strict", ...options, "-CAfile", "root", "-untrusted", "chain", "chain"];
  return (await run("openssl", args, { cwd })).output.trim();
}

for (const key_algorithm of keyAlgorithms) {
  test(`a strict client with a slow clock accepts a default ${key_algorithm} root, intermediate and leaf`, async (t) => {
    const slowClock = ["-attime", String(Math.floor(Date.now() / 1000) - 120)];
    const root = await issue({ key_algorithm, common_name: "root", is_ca: true });
    const intermediate = await issue({ key_algorithm, common_name: "intermediate", is_ca: true }, root);
    const leaf = await issue({ key_algorithm, common_name: "leaf" }, intermediate);

    for (const purpose of ["sslserver", "sslclient"])
      t.is(await verify(root, leaf, "-purpose", purpose, ...slowClock), "chain: OK");
    const { validFrom, validTo } = new X509Certificate(leaf.certificate);
    t.is(Date.parse(validTo) - Date.parse(validFrom), 365 * 86_400_000);
  });
}

onEachStore("a strict client accepts the store's default CAs, and refuses the leaf alone", async (t, backend) => {
  const { root: folder, generate: make } = backend;
  const made = async (name, parameters) =>
    (await make(`${folder}/${name}`, "certificate", { common_name: name, ...parameters })).value.reveal();
  const root = await made("root", { is_ca: true });
  await made("intermediate", { is_ca: true, ca: `${folder}/root` });
  const leaf = await made("leaf", { ca: `${folder}/intermediate` });

  t.is(await verify(root, leaf), "chain: OK");
  t.regex(await verify(root, { certificate: leaf.certificate }), /unable to get local issuer/);
});

test("a self-signed certificate with names can serve as its own anchor, whether or not it is a CA", async (t) => {
  for (const signer of [{ is_ca: true }, { self_sign: true }]) {
    const own = await issue({ key_algorithm: "rsa", common_name: "a", alternative_names: ["a.example"], ...signer });
    t.is(await verify(own, own, "-purpose", "sslserver"), "chain: OK");
  }
});

test("a leaf may have URIs and e-mail addresses in place of a subject", async (t) => {
  const root = await issue({ common_name: "root", is_ca: true });
  const alternative_names = ["spiffe://example.test/App", "Ops+ci@example.test", "urn:example:a", "a.example"];

  const leaf = await issue({ alternative_names }, root);

  t.is(await verify(root, leaf, "-verify_email", "Ops+ci@example.test"), "chain: OK");
  t.regex(new X509Certificate(leaf.certificate).subjectAltName, /^URI:spiffe:\/\/example.test\/App, email:Ops/);
  t.deepEqual(certificateParameters(leaf.certificate).alternative_names, alternative_names);
  for (const [parameters, signer] of [[{}, root], [{ alternative_names, is_ca: true }, root], [{ alternative_names }]])
    await t.throwsAsync(issue(parameters, signer), { message: /needs a subject/ });
});

test("a mistyped host is taken for neither a URI nor an e-mail address", (t) => {
  for (const text of ["host:8443", "spiffe:///a", "spiffe://a/b c", "https://é.example", "@a", "a@", "a@b@c", "a@*.b"])
    t.is(parseAlternativeName(text), null, text);
  const comparable = ["A.Example", "Ops@Example.Test", "spiffe://a/B"].map(comparableName);
  t.deepEqual(comparable, ["a.example", "Ops@example.test", "spiffe://a/B"]);
});

test("a chain leaves out the root, and the other version of a CA that is being rotated", async (t) => {
  const root = await issue({ common_name: "root", is_ca: true });
  const [signer, other] = await Promise.all([1, 2].map(() => issue({ common_name: "ca", is_ca: true }, root)));
  const leaf = await issue({ common_name: "leaf" }, signer);
  const both = leaf.certificate + signer.certificate;

  t.is(chainOf({ ...leaf, ca: other.certificate + signer.certificate }), both);
  t.is(chainOf({ ...leaf, certificate: both + root.certificate }), both);
  t.deepEqual([chainOf(signer), chainOf(root)], [signer.certificate, root.certificate]);
});

test("punctuation that consumers mangle is left out of a password unless it is asked for", (t) => {
  const drawn = (rules) => Array.from({ length: 50 }, () => generatePassword({ length: 200, ...rules })).join("");

  t.is([...new Set(drawn({ include_special: true }).match(/[^a-z\d]/gi))].sort().join(""), "!#%&()*,-.:<=>?[]^_{|}~");
  t.regex(drawn({ override_special: "\\" }), /\\/);
});
