import { randomBytes } from "node:crypto";
import test from "ava";
import fc from "fast-check";
import { openEnvelope, parseEnvelope, sealEnvelope } from "../../src/encryption/envelope.js";
import { EncryptionError } from "../../src/encryption/errors.js";
import { parseRequest } from "../../src/encryption/key-provider.js";
import { parseMetadata } from "../../src/encryption/metadata.js";
import { ProxyError } from "../../src/http/errors.js";
import { chooseProxy } from "../../src/http/proxy/choice.js";
import { parseDuration } from "../../src/secrets/duration.js";
import { JsonError, parseJson, parseLargeJson, stringifyJson } from "../../src/secrets/json.js";
import { Plaintext } from "../../src/secrets/plaintext.js";
import { publicParts } from "../../src/secrets/public-parts.js";
import { parseStateFile } from "../../src/state/state-file.js";
import { StoreError } from "../../src/stores/errors.js";
import { openStore } from "../../src/stores/factory.js";
import { Environment } from "../../src/stores/setting-sources.js";
import { parseId, versionInfo } from "../../src/stores/vault/versions.js";
import { loopbackCertificate } from "../support/fault-proxy.js";
import { holdsSecret, keyCanary } from "../support/leaks.js";
import { temporaryFolder } from "../support/process.js";
import { credential } from "../support/stores.js";

const seeded = { seed: 9, numRuns: 400 };
const canary = "s3cr3t-canary";

/** The good input gets a few cuts and insertions, and an insertion may be the canary. */
function mangled(good) {
  const insertion = fc.oneof(
    fc.string({ unit: "binary", maxLength: 3 }),
    fc.constantFrom(canary, '"', "{", "\n", "\0", "\\", "@", ":"),
  );
  const edit = fc.tuple(fc.nat(good.length), fc.nat(12), insertion);
  return fc
    .array(edit, { minLength: 1, maxLength: 4 })
    .map((edits) => edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), good));
}

/** Whatever it is given, `parse` succeeds or throws an error of ours that does not quote the canary. */
async function staysCalm(t, inputs, parse) {
  let refused = 0;
  const property = fc.asyncProperty(inputs, async (input) => {
    try {
      await parse(input);
    } catch (error) {
      const isOurs = [JsonError, StoreError, EncryptionError, ProxyError].some((kind) => error instanceof kind);
      if (!isOurs || error.message.includes(canary)) throw error;
      refused++;
    }
  });
  await fc.assert(property, seeded);
  t.true(refused > 20);
}

const metadata = {
  format: "credhub-tf/1",
  kind: "secret",
  name: "/k",
  version: "1",
  salt: "s".repeat(43),
  check: "c".repeat(22),
};
const dataKey = { key: new Plaintext(randomBytes(32)), metadata };
const state = JSON.stringify({
  version: 4,
  serial: 1,
  lineage: "l",
  outputs: { a: { value: canary, meta: {}, encrypted_data: "" } },
});

test("values: mangled JSON is refused calmly, and both parsers agree on the rest", async (t) => {
  const inputs = mangled(`{"a":["${canary}",1.5e3,9007199254740993],"b":{"c":null}}`);
  await staysCalm(t, inputs, (text) => stringifyJson(parseJson(text)));
  await staysCalm(t, inputs, (text) => stringifyJson(parseLargeJson(text, 0)));

  const number = fc
    .tuple(fc.bigInt(), fc.nat(), fc.integer({ min: -400, max: 400 }))
    .map(([whole, part, power]) => `${whole % 10n ** BigInt(part % 20)}.${part}e${power}`);
  const property = fc.property(
    fc.oneof(
      fc.json(),
      number,
      number.map((text) => `{"a": [ ${text}]}`),
    ),
    (text) => {
      t.is(stringifyJson(parseLargeJson(text, 0)), stringifyJson(parseJson(text)));
    },
  );
  fc.assert(property, seeded);
});

test("values: however a combined PEM is mangled, no public part holds its private key", async (t) => {
  const { certificate, private_key } = await loopbackCertificate();
  const property = fc.property(
    mangled(certificate + private_key + certificate),
    fc.constantFrom("certificate", "rsa", "ssh"),
    (text, type) => {
      const parts = publicParts(credential(type, { certificate: text, ca: text, public_key: text }));
      t.false(holdsSecret(JSON.stringify(parts), keyCanary(private_key)));
    },
  );
  fc.assert(property, { ...seeded, numRuns: 150 });
});

test("durations: parts add up, and anything else is a bounded number or refused", (t) => {
  fc.assert(
    fc.property(fc.nat(999), fc.nat(999), (hours, ms) => parseDuration(`${hours}h${ms}ms`) === hours * 3_600_000 + ms),
    seeded,
  );
  const property = fc.property(mangled("1y2w3d4h5m6s7ms"), (text) => {
    t.true(Number.isSafeInteger(parseDuration(text) ?? 0));
  });
  fc.assert(property, seeded);
});

test("ids: any name comes back from its id, and a mangled id never names version 0", (t) => {
  const created = "2030-01-02T03:04:05.123456789Z";
  const name = fc
    .oneof(fc.string({ unit: "grapheme", minLength: 1 }), fc.constant(`a@1@${created}`))
    .map((text) => `/secret/${text}`);
  fc.assert(
    fc.property(name, fc.integer({ min: 1 }), (name, version) => {
      t.deepEqual(parseId(versionInfo(name, version, created).id), { name, version });
    }),
    seeded,
  );
  // Vault reads version 0 as "the newest".
  fc.assert(
    fc.property(mangled(`/secret/a@10@${created}`), (id) => (parseId(id)?.version ?? 1) >= 1),
    seeded,
  );
});

test("key metadata: mangled requests and arbitrary values are refused calmly", async (t) => {
  await staysCalm(t, mangled(JSON.stringify({ external_data: metadata })), parseRequest);
  await staysCalm(t, fc.anything(), parseMetadata);
});

test("envelopes: any payload comes back whole", (t) => {
  const size = fc.oneof(
    fc.nat(50),
    fc.integer({ min: -3, max: 3 }).map((offset) => 3 * 2 ** 15 + offset),
    fc.nat(400_000),
  );
  const property = fc.property(size, (length) => {
    const payload = randomBytes(length);
    t.true(openEnvelope(parseEnvelope(sealEnvelope(payload, dataKey, {})), dataKey.key).equals(payload));
  });
  fc.assert(property, { ...seeded, numRuns: 100 });
});

test("envelopes: a mangled one gives the true state or a calm error, and so does a mangled state", async (t) => {
  const sealed = String(sealEnvelope(Buffer.from(state), dataKey, { serial: 1, lineage: "l" }));
  await staysCalm(t, mangled(sealed), (text) =>
    t.is(String(openEnvelope(parseStateFile(Buffer.from(text)).envelope, dataKey.key)), state),
  );
  await staysCalm(t, mangled(state), (text) => t.false(parseStateFile(Buffer.from(text)).encrypted));
});

test("settings: mangled variables are refused calmly, before any connection", async (t) => {
  const { certificate, private_key } = await loopbackCertificate();
  const HOME = temporaryFolder();
  const credhub = {
    CREDHUB_SERVER: "https://127.0.0.1:1",
    CREDHUB_CA_CERT: certificate,
    CREDHUB_CLIENT_CERT: certificate,
    CREDHUB_CLIENT_KEY: private_key,
    CREDHUB_HTTP_TIMEOUT: "1m30s",
  };
  const vault = {
    VAULT_ADDR: "https://127.0.0.1:1",
    VAULT_AUTH_METHOD: "approle",
    VAULT_ROLE_ID: "a",
    VAULT_SECRET_ID: canary,
    VAULT_SKIP_VERIFY: "false",
    VAULT_CACERT: canary.repeat(2),
  };
  const oneMangled = (good) =>
    fc.oneof(
      ...Object.entries(good).map(([name, text]) => mangled(text).map((bad) => ({ ...good, HOME, [name]: bad }))),
    );

  await staysCalm(
    t,
    fc.oneof(oneMangled(credhub), oneMangled({ ...vault, VAULT_CACERT: certificate }), oneMangled(vault)),
    async (variables) => {
      (await openStore({}, { signal: AbortSignal.abort() }, new Environment(variables))).server.close();
    },
  );
  await staysCalm(t, mangled(`socks5://user:${canary}@127.0.0.1:1080`), (text) =>
    chooseProxy({ named: { text, source: "proxy" }, variables: {} }, new URL("https://127.0.0.1")),
  );
});
