import { createPublicKey, X509Certificate } from "node:crypto";
import test from "ava";
import { certificateParameters } from "../../src/secrets/x509.js";
import { compatFile, hiddenCredential, refused, start } from "./harness.js";

const ca = "/compat/certificate/ca";
const keyLength = ({ value }) => createPublicKey(value.private_key).asymmetricKeyDetails.modulusLength;

test("each mode decides whether an existing name gets a new version", async (t) => {
  const { api } = await start(t);

  for (const [index, [mode, length, writes]] of [
    [{ mode: "overwrite" }, 10, true],
    [{ overwrite: true }, 10, true],
    [{ mode: "no-overwrite" }, 20, false],
    [{ overwrite: false }, 20, false],
    [{ mode: "converge" }, 10, false],
    [{ mode: "converge" }, 20, true],
    [{}, 10, false],
    [{}, 20, true],
  ].entries()) {
    const first = await api.generate(`/p${index}`, "password", { length: 10 }, mode);
    const second = await api.generate(`/p${index}`, "password", { length }, { ...mode, metadata: { a: 1 } });

    t.is(second.id !== first.id, writes, JSON.stringify([mode, length]));
    t.deepEqual(second.metadata, writes ? { a: 1 } : null);
  }
});

test("converge replaces a password that was set, or whose flags differ", async (t) => {
  const { api } = await start(t);
  const set = await api.set("/p", "password", "x".repeat(30));
  const generated = await api.generate("/p", "password");

  t.not(generated.id, set.id);
  t.is((await api.generate("/p", "password", { length: 30, exclude_upper: false })).id, generated.id);
  t.regex((await api.generate("/p", "password", { exclude_upper: true })).value, /^[a-z0-9]{30}$/);
});

test("a length out of range silently becomes 30, and never converges", async (t) => {
  const { api } = await start(t);
  const first = await api.generate("/p", "password", { length: 3 });

  t.is(first.value.length, 30);
  t.not((await api.generate("/p", "password", { length: 3 })).id, first.id);
});

test("racing no-overwrite requests agree on one key", async (t) => {
  const { api } = await start(t);
  const replies = await Promise.all([1, 2, 3].map(() => api.generate("/k", "rsa", {}, { mode: "no-overwrite" })));

  t.is(new Set(replies.map(({ id }) => id)).size, 1);
  t.is((await api.generate("/k", "rsa", { key_length: 2048 })).id, replies[0].id);
});

test("a username in value wins, and regenerating keeps it with the length", async (t) => {
  const { api } = await start(t);
  const first = await api.generate("/u", "user", { username: "loser", length: 12 }, { value: { username: "app" } });
  const { value } = await api.regenerate("/u");

  t.is(value.username, "app");
  t.is(value.password.length, 12);
  t.not(value.password, first.value.password);
  t.regex(value.password_hash, /^\$6\$[./\w]{8}\$[./\w]{86}$/);
});

test("an ssh key converges on length and comment; regenerating keeps the comment and drops to 2048 bits", async (t) => {
  const { api } = await start(t);
  const parameters = { key_length: 3072, ssh_comment: "ops team" };
  const first = await api.generate("/s", "ssh", parameters, { metadata: { a: 1 } });
  t.is((await api.generate("/s", "ssh", parameters)).id, first.id);
  const second = await api.regenerate("/s");

  t.deepEqual([keyLength(first), keyLength(second)], [3072, 2048]);
  t.regex(second.value.public_key, /^ssh-rsa \S+ ops team$/);
  t.regex(second.value.public_key_fingerprint, /^[\w+/]{43}$/);
  t.is(second.metadata, null);
  t.not((await api.generate("/s", "ssh", { ssh_comment: "other" })).id, second.id);
});

test("a certificate converges despite its duration, but not once its names or its CA change", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const parameters = {
    ca,
    common_name: "web",
    alternative_names: ["0:0::1"],
    key_usage: ["key_agreement", "digital_signature"],
  };
  const first = await api.generate("/c", "certificate", parameters);
  t.like(await api.generate("/c", "certificate", { ...parameters, duration: 5 }), { id: first.id, duration_used: 0 });

  const newCa = await api.regenerate(ca);
  const second = await api.generate("/c", "certificate", parameters);
  t.is(second.value.ca, newCa.value.certificate);
  t.not((await api.generate("/c", "certificate", { ...parameters, alternative_names: ["web"] })).id, second.id);
});

test("a regenerated certificate has a new key and everything else as before", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const name = "/compat/certificate/typical";
  const [before] = await api.read(name);
  const after = await api.regenerate(name);
  const describe = ({ value }) => {
    const parsed = new X509Certificate(value.certificate);
    const days = (Date.parse(parsed.validTo) - Date.parse(parsed.validFrom)) / 86_400_000;
    return [{ ...parsed.toLegacyObject().subject }, parsed.subjectAltName, parsed.keyUsage, days, value.ca];
  };

  t.deepEqual(describe(after), describe(before));
  t.not(after.value.private_key, before.value.private_key);
});

test("a server minimum raises a certificate's duration and says so", async (t) => {
  const { api } = await start(t, { minimumDurationDays: 100 });
  const version = await api.generate("/c", "certificate", { common_name: "c", self_sign: true, duration: 7 });
  const { validFrom } = new X509Certificate(version.value.certificate);

  t.like(version, {
    duration_overridden: true,
    duration_used: 100,
    key_length: 2048,
    self_signed: true,
    generated: true,
  });
  t.is(Date.parse(version.expiry_date) - Date.parse(validFrom), 100 * 86_400_000);
});

test("a generation that CredHub would refuse is refused", async (t) => {
  const { api } = await start(t, { load: compatFile });
  const [{ value }] = await api.read(ca);
  await api.set("/keyless", "certificate", { certificate: value.certificate });
  const certificate = (parameters) => ({ type: "certificate", parameters: { common_name: "c", ca, ...parameters } });

  for (const [change, status, message] of [
    [{ extra: 1 }, 400, /unrecognized parameter 'extra'/],
    [{ parameters: { key_length: 2048 } }, 400, /unrecognized parameter 'key_length'/],
    [{ type: "secret" }, 400, /Valid values for generate/],
    [{ type: "json" }, 400, /cannot be generated/],
    [{ mode: "converge", overwrite: false }, 400, /cannot be combined/],
    [{ mode: "sometimes" }, 400, /did not meet expectation/],
    [{ name: "/compat/rsa/minimal", mode: "no-overwrite" }, 400, /type cannot be modified/],
    [
      { parameters: { exclude_upper: true, exclude_lower: true, exclude_number: true } },
      400,
      /combination of parameters/,
    ],
    [{ type: "ssh", parameters: { key_length: 0 } }, 400, /key length is not supported/],
    [{ type: "certificate" }, 400, /value for 'parameters'/],
    [certificate({ common_name: "" }), 400, /At least one subject/],
    [certificate({ country: "USA" }), 400, /country is too long/],
    [certificate({ ca: null }), 400, /must specify a signing CA/],
    [certificate({ self_sign: true }), 400, /cannot be used in combination/],
    [certificate({ duration: 3651 }), 400, /Invalid duration/],
    [certificate({ alternative_names: ["a@example.com"] }), 400, /not a valid hostname/],
    [certificate({ alternative_names: ["10.0.0.256"] }), 400, /not a valid hostname/],
    [certificate({ key_usage: ["server_auth"] }), 400, /provided key usage 'server_auth'/],
    [certificate({ extended_key_usage: ["crl_sign"] }), 400, /extended key usage 'crl_sign'/],
    [certificate({ ca: "/compat/certificate/minimal" }), 400, /not a certificate authority/],
    [certificate({ ca: "/keyless" }), 400, /associated private key/],
    [certificate({ ca: "/compat/rsa/minimal" }), 404, /the CA does not exist/],
    [{ ...certificate({ ca: "/absent" }), name: ca, mode: "no-overwrite" }, 404, /the CA does not exist/],
  ]) {
    refused(t, await api.send("POST", "/api/v1/data", { name: "/new", type: "password", ...change }), status, message);
  }
});

test("only what was generated, or has a known signer, can be regenerated", async (t) => {
  const { api } = await start(t, { load: compatFile });
  await api.set("/set", "password", "p");
  await api.set("/orphan", "certificate", (await api.read("/compat/certificate/typical"))[0].value);
  await api.generate("/generated", "password");

  for (const [name, status, message] of [
    ["/set", 400, /the value was statically set/],
    ["/orphan", 400, /the certificate was statically set/],
    ["/compat/generic/value", 400, /Valid values for regenerate/],
    ["/absent", 404, hiddenCredential],
    ["generated", 404, hiddenCredential],
  ]) {
    refused(t, await api.send("POST", "/api/v1/regenerate", { name }), status, message);
  }
});

test("the server uses all of CredHub's punctuation, and adds nothing to a certificate", async (t) => {
  const { api } = await start(t);
  const rules = { length: 200, exclude_upper: true, exclude_lower: true, exclude_number: true, include_special: true };
  const passwords = await Promise.all([..."abcdef"].map((name) => api.generate(`/${name}`, "password", rules)));
  const before = Math.floor(Date.now() / 1000) * 1000;
  const { value } = await api.generate("/ca", "certificate", { common_name: "ca", is_ca: true });

  t.is(new Set(passwords.map((password) => password.value).join("")).size, 29);
  t.is(certificateParameters(value.certificate).key_usage, undefined);
  t.true(Date.parse(new X509Certificate(value.certificate).validFrom) >= before);
  for (const name of ["spiffe://a/b", "a@example.com"]) {
    const parameters = { common_name: "a", self_sign: true, alternative_names: [name] };
    t.is((await api.send("POST", "/api/v1/data", { name: "/leaf", type: "certificate", parameters })).status, 400);
  }
});
