import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { gzipSync } from "node:zlib";
import test from "ava";
import fc from "fast-check";
import { Dictionary } from "../../src/scan/dictionary.js";
import { Matcher } from "../../src/scan/matcher.js";
import { secretParts } from "../../src/scan/parts.js";
import { pathText } from "../../src/scan/places.js";
import { goJson } from "../../src/secrets/go-format.js";
import { parseJson } from "../../src/secrets/json.js";
import { compatFile } from "../support/compat.js";
import { credential } from "../support/stores.js";

/** A finder takes a text, and names the fields of the credential that are found in it. */
function finder(type, value) {
  const matcher = new Matcher();
  for (const part of secretParts(credential(type, value)))
    matcher.add(part, part.kind === "signature" ? "signature" : pathText(part.field) || "value");
  return (text) => matcher.find(text).map(({ target }) => target);
}

const base64 = (text) => Buffer.from(text).toString("base64");
const encoders = [
  JSON.stringify,
  (text) => goJson(text),
  (text) => JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  (text) => JSON.stringify(text).replaceAll("/", "\\/"),
  encodeURIComponent,
  (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;"),
  (text) => text.replace(/[&<>"']|[^ -~]/gu, (character) => `&#x${character.codePointAt(0).toString(16)};`),
  (text) => encodeURIComponent(text).replace(/%../g, (sequence) => sequence.toLowerCase()),
  base64,
  (text) => Buffer.from(text).toString("base64url"),
  (text) => base64(text).replace(/.{64}/g, "$&\r\n  "),
  (text) => Buffer.from(text).toString("hex"),
  (text) => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "$&:"),
  (text) => base64(gzipSync(text)),
  (text) => base64(Buffer.from(text, "utf16le")),
  (text) => Buffer.from(text, "utf16le").swap16().toString("hex"),
];

const compat = JSON.parse(compatFile("credentials.json")).credentials;
const sample = (type) => compat.find((version) => version.type === type && version.value.private_key).value;

test("the dictionary agrees with a plain search, however its words overlap", (t) => {
  const text = (minLength, maxLength) =>
    fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength, size: "max" });
  const agrees = (words, haystack) => {
    const dictionary = new Dictionary();
    for (const word of words) dictionary.add(word, word);
    const found = new Set();
    dictionary.search(Buffer.from(haystack), (word) => found.add(word));
    return words.every((word) => found.has(word) === haystack.includes(word));
  };
  t.notThrows(() =>
    fc.assert(fc.property(fc.array(text(8, 12), { size: "large" }), text(0, 300), agrees), { seed: 6 }),
  );
});

test("any secret is found under any three encodings, at any offset", (t) => {
  const character = fc.constantFrom(...'abcXYZ019"\\/<>&%+=?~é鍵🔑\u2028\n ');
  const secrets = fc.string({ unit: character, minLength: 6, maxLength: 30 }).map((text) => `s${text}t`);
  const padding = fc.stringMatching(/^[a-z:= ]{0,5}$/);
  const layers = fc.array(fc.tuple(fc.constantFrom(...encoders), padding, padding), { maxLength: 3 });
  const isFound = (secret, chosen) => {
    const text = chosen.reduce((inner, [encode, before, after]) => before + encode(inner) + after, secret);
    return finder("value", secret)(text).includes("value");
  };
  t.notThrows(() => fc.assert(fc.property(secrets, layers, isFound), { seed: 6, numRuns: 1000 }));
});

test("the shortest secret, and one with control characters, are found in base64 between any two bytes", (t) => {
  for (const secret of ["8 bytes!", "é2345678", "with\u0001a\u001bcontrol"]) {
    const find = finder("value", secret);
    const missed = Array.from({ length: 256 }, (_, code) => Buffer.from([code])).filter(
      (byte) => !find(Buffer.concat([byte, Buffer.from(secret), byte]).toString("base64")).includes("value"),
    );
    t.deepEqual(missed, [], secret);
  }
});

test("a secret is found as forms, HCL and hosts rewrite it", (t) => {
  t.deepEqual(finder("value", "two words+more")("p=two+words%2Bmore"), ["value"]);
  t.deepEqual(finder("value", "a${b}c%{d}e")('"a$${b}c%%{d}e"'), ["value"]);
  t.deepEqual(finder("value", "cafe\u0301-au-lait")("caf\u00e9-au-lait"), ["value"]);
  t.deepEqual(finder("value", "caf\u00e9-au-lait")("cafe\u0301-au-lait"), ["value"]);
  t.deepEqual(finder("value", "from-a-file\n")("from-a-file"), ["value"]);
});

test("a secret is found as shells, YAML and SQL quote it", (t) => {
  const find = finder("value", `it's "$ecret"`);
  for (const text of [`'it'\\''s "$ecret"'`, `'it'"'"'s "$ecret"'`, `"it's \\"\\$ecret\\""`, `'it''s "$ecret"'`])
    t.deepEqual(find(text), ["value"], text);
});

test("what a stored value in base64 decodes to is found, unless it is public", (t) => {
  const { certificate, private_key } = sample("certificate");
  t.deepEqual(finder("json", { config: base64('{"auth":{"token":"inner-token"}}') })("inner-token"), [
    "config.auth.token",
  ]);
  t.deepEqual(finder("value", base64(private_key))(private_key.replaceAll("\n", "\r\n")), ["value"]);
  t.deepEqual(finder("value", base64(certificate))(certificate), []);
});

test("any private key is known by its form, under any encoding, and its BEGIN line alone is not", (t) => {
  const matcher = new Matcher("key");
  const { privateKey } = generateKeyPairSync("ed25519");
  const shortest = privateKey.export({ format: "pem", type: "pkcs8" });
  const encrypted = createPrivateKey(sample("rsa").private_key).export({
    format: "pem",
    type: "pkcs1",
    cipher: "aes-128-cbc",
    passphrase: "x",
  });
  for (const key of [shortest, encrypted, shortest.replaceAll("PRIVATE", "OPENSSH PRIVATE")])
    for (const encode of [String, ...encoders]) t.is(matcher.find(encode(base64(`key: ${key}`))).length, 1);

  const template = `-----BEGIN PRIVATE KEY-----\n((key))\n-----END PRIVATE KEY-----\n${sample("certificate").certificate}`;
  t.deepEqual(matcher.find(template + sample("rsa").public_key), []);
});

test("a secret is found at the end of a long encoded string", (t) => {
  t.deepEqual(finder("value", 'the "needle"')(base64(JSON.stringify(`${"hay ".repeat(1e5)}the "needle"`))), ["value"]);
});

test("a near miss is no finding", (t) => {
  const find = finder("value", "correct-horse");
  for (const text of ["correct-hors", "Correct-horse", "correct- horse", base64("correct-house")])
    t.deepEqual(find(text), []);
});

test("a private key is found whatever its layout", (t) => {
  const { private_key } = sample("rsa");
  const find = finder("rsa", sample("rsa"));
  for (const lineEnd of ["\n", "\r\n", "", " ", "\\n", "\n    ", "%0A"]) {
    const text = private_key.replaceAll("\n", lineEnd);
    t.deepEqual(find(text), ["private_key"]);
    t.deepEqual(find(base64(text)), ["private_key"]);
  }
  t.deepEqual(find(private_key.replace(/-----.*|\n/g, "")), ["private_key"]);
});

test("an encrypted key is found without its headers", (t) => {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = privateKey.export({ format: "pem", type: "sec1", cipher: "aes-128-cbc", passphrase: "x" });
  t.deepEqual(finder("value", pem)(pem.split("\n\n")[1]), ["value"]);
});

test("public parts are no findings, wherever they are stored", (t) => {
  for (const type of ["certificate", "rsa", "ssh"]) {
    const { private_key, ...open } = sample(type);
    const text = Object.values(open).join("\n");
    t.deepEqual(finder(type, sample(type))(text), []);
    t.deepEqual(finder("json", sample(type))(text), []);
    t.deepEqual(finder("value", open.certificate ?? open.public_key)(text), []);
  }
  t.deepEqual(finder("user", { username: "administrator", password: "long-enough" })("administrator"), []);
  const remarked = `subject=CN = example.com\n${sample("certificate").certificate}`;
  t.deepEqual(finder("certificate", { certificate: remarked })(remarked), []);
});

test("a private key that was pasted in a public field is a finding, and the public half is not", (t) => {
  const { certificate, private_key } = sample("certificate");
  const bare = private_key.replace(/-----.*\n?/g, "");
  for (const pasted of [private_key, bare, private_key.replace(/(RSA )?PRIVATE KEY/g, "CERTIFICATE")]) {
    const find = finder("certificate", { certificate: `${certificate}\n${pasted}` });
    t.deepEqual(find(private_key), ["certificate"]);
    t.deepEqual(find(certificate), []);
  }
  const { public_key } = sample("ssh");
  const find = finder("ssh", { public_key: `${public_key} ${private_key.replaceAll("\n", " ")}` });
  t.deepEqual(find(private_key), ["public_key"]);
  t.deepEqual(find(public_key), []);
});

test("each leaf of a document is found alone, also if the document is stored as a string", (t) => {
  const text = '{"db":{"username":"application","keys":["first-key","second-key"]},"pin":12345678901234567890}';
  for (const find of [finder("json", parseJson(text)), finder("value", text)]) {
    t.deepEqual(find("application second-key"), ["db.keys[1]"]);
    t.deepEqual(find("12345678901234567890"), ["pin"]);
    t.deepEqual(find("12345678901234567000"), ["pin"]);
  }
});

test("UTF-16 is found in any script, and also when it is compressed or escaped", (t) => {
  for (const secret of ["latin-secret", "пароль-доступа", "合言葉は山と川です"]) {
    const [find, wide] = [finder("value", secret), Buffer.from(secret, "utf16le")];
    for (const text of [base64(wide), base64(gzipSync(wide))]) t.deepEqual(find(text), ["value"], secret);
  }
  t.deepEqual(finder("value", "latin-secret")(JSON.stringify("latin-secret".replace(/./g, "$&\0"))), ["value"]);
});

test("a value that inflates past the limit is refused, and noise that looks like gzip is not", (t) => {
  const find = finder("value", "latin-secret");
  t.throws(() => find(base64(gzipSync(Buffer.alloc(65 * 2 ** 20)))), { message: /expands to more than 64 MiB/ });
  t.deepEqual(find(base64(Buffer.from("1f8b08ffffffffffffffffffffffff", "hex"))), []);
});
