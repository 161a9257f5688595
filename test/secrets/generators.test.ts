import { execFileSync } from "node:child_process";
import { createPrivateKey, createPublicKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import test from "ava";
import fc from "fast-check";
import { sshFingerprint, sshKeyLength } from "../../src/dev-server/credentials/values.js";
import { GenerationError } from "../../src/secrets/generators/error.js";
import { generate } from "../../src/secrets/generators/generate.js";
import { issueCertificate } from "../../src/secrets/generators/issue.js";
import { credhubSpecials } from "../../src/secrets/password-rules.js";
import { extendedKeyUsages, keyUsages } from "../../src/secrets/recipe.js";
import { certificateParameters } from "../../src/secrets/x509.js";

const recorded = JSON.parse(readFileSync(new URL("../fixtures/compat/credentials.json", import.meta.url), "utf8"));
const recordedValue = (name) => recorded.credentials.find((entry) => entry.name === name).value;

const password = (parameters) => generate({ type: "password", parameters });
const certificate = (parameters, signer?) => generate({ type: "certificate", parameters }, signer);
const passwords = (count, parameters) => Promise.all(Array.from({ length: count }, () => password(parameters)));
const signerOf = (value) => ({ certificate: value.certificate, privateKey: value.private_key });
const ca = signerOf(recordedValue("/compat/certificate/ca"));
const ecKeys = generateKeyPairSync("ec", { namedCurve: "P-256" });
const ecKeyPem = ecKeys.privateKey.export({ type: "pkcs8", format: "pem" });

test("a password is 30 letters and digits by default", async (t) => {
  t.regex(await password({}), /^[A-Za-z0-9]{30}$/);
});

test("even the shortest password holds each enabled class", async (t) => {
  for (const text of await passwords(200, { length: 4, include_special: true })) {
    t.true([/[A-Z]/, /[a-z]/, /\d/, /[^A-Za-z\d]/].every((members) => members.test(text)));
  }
});

test("each of 29 special characters is about as likely as the others", async (t) => {
  const only = {
    length: 200,
    exclude_upper: true,
    exclude_lower: true,
    exclude_number: true,
    override_special: credhubSpecials,
  };
  const counts = new Map();
  for (const character of (await passwords(1450, only)).join(""))
    counts.set(character, (counts.get(character) ?? 0) + 1);

  t.is([...counts.keys()].sort().join(""), "!#$%&()*,-./:;<=>?@[\\]^_`{|}~");
  // The bound is seven standard deviations. Chance never gets there, while a byte modulo 29 is off by over nine.
  t.true([...counts.values()].every((count) => Math.abs(count - 10_000) < 690));
});

test("a user gets a random name unless one is given", async (t) => {
  const user = await generate({ type: "user", parameters: { length: 8 } });

  t.deepEqual(Object.keys(user), ["username", "password"]);
  t.regex(user.username, /^[A-Za-z]{20}$/);
  t.is(user.password.length, 8);
  t.like(await generate({ type: "user", parameters: { username: "app" } }), { username: "app" });
});

test("an rsa value is a matching SPKI and PKCS#1 pair of the length asked for", async (t) => {
  const { public_key, private_key } = await generate({ type: "rsa", parameters: { key_length: 3072 } });

  t.regex(private_key, /^-----BEGIN RSA PRIVATE KEY-----\n.{64}\n/);
  t.is(createPublicKey(private_key).export({ type: "spki", format: "pem" }), public_key);
  t.is(createPublicKey(public_key).asymmetricKeyDetails.modulusLength, 3072);
});

test("an ssh public key encodes its private key's modulus, then the comment", async (t) => {
  const value = await generate({ type: "ssh", parameters: { ssh_comment: "ops team" } });
  const modulus = Buffer.from(createPrivateKey(value.private_key).export({ format: "jwk" }).n, "base64url");
  const header = Buffer.from("000000077373682d727361000000030100010000010100", "hex");

  t.deepEqual(Object.keys(value), ["public_key", "private_key"]);
  t.is(value.public_key, `ssh-rsa ${Buffer.concat([header, modulus]).toString("base64")} ops team`);
  t.is(sshKeyLength(value.public_key), 2048);
});

test("an ssh fingerprint matches the recorded one, and is null for what CredHub cannot read", (t) => {
  const { public_key, public_key_fingerprint } = recordedValue("/compat/ssh/typical");
  const ed25519 = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"A".repeat(43)}`;

  t.is(sshFingerprint(public_key), public_key_fingerprint);
  for (const line of ["", "ssh-rsa", "ssh-rsa !!", public_key.slice(0, 100), ed25519]) t.is(sshFingerprint(line), null);
});

test("a certificate without a signer signs itself, for a year", async (t) => {
  const value = await certificate({ common_name: "root", is_ca: true });
  const parsed = new X509Certificate(value.certificate);

  t.is(value.ca, value.certificate);
  t.true(parsed.ca && parsed.verify(parsed.publicKey) && parsed.checkPrivateKey(createPrivateKey(value.private_key)));
  t.is(Date.parse(parsed.validTo) - Date.parse(parsed.validFrom), 365 * 86_400_000);
  t.regex(parsed.serialNumber, /^[4-7][0-9A-F]{39}$/);
  t.regex(value.private_key, /^-----BEGIN RSA PRIVATE KEY-----\n/);
});

test("a signed certificate chains to its CA and carries its names and purposes", async (t) => {
  const alternative_names = ["*.example.com", "10.0.0.5", "::ffff:1.2.3.4"];
  const value = await certificate(
    { common_name: "web", alternative_names, extended_key_usage: ["client_auth", "server_auth"] },
    ca,
  );
  const [leaf, issuer] = [value.certificate, ca.certificate].map((pem) => new X509Certificate(pem));

  t.is(value.ca, ca.certificate);
  t.true(leaf.checkIssued(issuer) && leaf.verify(issuer.publicKey));
  t.false(leaf.ca);
  t.is(leaf.subjectAltName, "DNS:*.example.com, IP Address:10.0.0.5, IP Address:0:0:0:0:0:FFFF:102:304");
  t.deepEqual(leaf.keyUsage, ["1.3.6.1.5.5.7.3.2", "1.3.6.1.5.5.7.3.1"]);
});

test("a CA's key usage decides whether OpenSSL lets it sign", (t) => {
  for (const usage of keyUsages) {
    const pem = issueCertificate({ common_name: "ca", is_ca: true, key_usage: [usage] }, ecKeys);
    t.is(new X509Certificate(pem).ca, usage === "key_cert_sign", usage);
  }
});

test("an elliptic-curve CA can sign", async (t) => {
  const signer = { certificate: issueCertificate({ common_name: "ec", is_ca: true }, ecKeys), privateKey: ecKeyPem };

  t.true(
    new X509Certificate((await certificate({ common_name: "leaf" }, signer)).certificate).verify(ecKeys.publicKey),
  );
});

test("a key pasted beside the CA's certificate does not reach the new value", async (t) => {
  const value = await certificate({ common_name: "leaf" }, { ...ca, certificate: ca.privateKey + ca.certificate });

  t.is(value.ca, ca.certificate);
});

test("punctuation in a subject stays text", (t) => {
  for (const text of ["Acme, Inc.", "a+CN=b", '"quoted"', "#0c0161", " a\\b; <c> ", "Zürich 🔑"]) {
    const pem = issueCertificate({ common_name: text, organization: text, country: "CH" }, ecKeys);

    t.deepEqual({ ...new X509Certificate(pem).toLegacyObject().subject }, { CN: text, C: "CH", O: text });
  }
});

test("a certificate reads back into the parameters that made it", (t) => {
  const text = fc.string({ unit: "grapheme", minLength: 1, maxLength: 20 });
  const parameters = fc.record(
    {
      common_name: text,
      organization: text,
      organization_unit: text,
      locality: text,
      state: text,
      country: fc.constantFrom("US", "é1"),
      alternative_names: fc.shuffledSubarray(
        ["a.example", "*.b.example", "localhost", "10.0.0.1", "::1", "2001:db8::5"],
        { minLength: 1 },
      ),
      key_usage: fc.subarray([...keyUsages], { minLength: 1 }),
      extended_key_usage: fc.shuffledSubarray([...extendedKeyUsages], { minLength: 1 }),
      duration: fc.integer({ min: 1, max: 20_000 }),
      is_ca: fc.boolean(),
    },
    { requiredKeys: ["common_name", "duration", "is_ca"], noNullPrototype: true },
  );

  fc.assert(
    fc.property(parameters, (given) => {
      t.deepEqual(certificateParameters(issueCertificate(given, ecKeys)), { ...given, key_algorithm: "ecdsa-p256" });
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("a certificate made by other software reads back too", (t) => {
  t.like(certificateParameters(ca.certificate), { common_name: "Example CA", is_ca: true, key_length: 2048 });
});

const leafSigner = signerOf(recordedValue("/compat/certificate/minimal"));
const subject = { common_name: "x" };

for (const [fault, attempt, message] of [
  ["a password that is too short", () => password({ length: 3 }), /4 to 1024/],
  [
    "a password with no characters",
    () => password({ exclude_upper: true, exclude_lower: true, exclude_number: true }),
    /at least one/,
  ],
  ["a weak key", () => generate({ type: "rsa", parameters: { key_length: 1024 } }), /2048, 3072, 4096/],
  ["a certificate with no subject", () => certificate({}), /needs a subject/],
  [
    "a host with a port as an alternative name",
    () => certificate({ ...subject, alternative_names: ["a:443"] }),
    /not a hostname/,
  ],
  ["a named CA with no signer", () => certificate({ ...subject, ca: "/ca" }), /CA \/ca/],
  ["a signer that is not a CA", () => certificate(subject, leafSigner), /not a CA/],
  ["a signer with another's key", () => certificate(subject, { ...ca, privateKey: ecKeyPem }), /does not belong/],
  ["a signer that is not PEM", () => certificate(subject, { ...ca, privateKey: "x" }), /must hold a PEM/],
]) {
  test(`${fault} is refused`, async (t) => {
    await t.throwsAsync(attempt, { instanceOf: GenerationError, message });
  });
}

test("the ASN.1 library stays unloaded until a certificate is generated", (t) => {
  const hook = `export function resolve(name, context, next) {
    if (name.startsWith("@peculiar/")) throw new Error("library loaded");
    return next(name, context);
  }`;
  const script = `
    import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    const { generate } = await import("${new URL("../../src/secrets/generators/generate.ts", import.meta.url)}");
    console.log((await generate({ type: "password", parameters: {} })).length);
    await generate({ type: "certificate", parameters: { common_name: "x" } }).catch((error) => console.log(error.message));`;

  t.is(
    execFileSync(process.execPath, ["--import=tsx", "--input-type=module", "-e", script], { encoding: "utf8" }),
    "30\nlibrary loaded\n",
  );
});
