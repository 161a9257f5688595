import { inspect } from "node:util";
import test from "ava";
import fc from "fast-check";
import { canonicalJson } from "../../src/secrets/canonical.js";
import { parseDuration } from "../../src/secrets/duration.js";
import {
  hmacFingerprinter,
  revisionOf,
  setFingerprint,
  templateFingerprint,
  versionFingerprint,
} from "../../src/secrets/fingerprint.js";
import { goStringMap } from "../../src/secrets/go-format.js";
import { JsonError, parseJson, stringifyJson } from "../../src/secrets/json.js";
import { Plaintext } from "../../src/secrets/plaintext.js";
import { publicParts } from "../../src/secrets/public-parts.js";
import { quoted } from "../../src/secrets/text.js";
import { credential } from "../support/stores.js";

const seeded = { seed: 20, numRuns: 500 };
const hmac = hmacFingerprinter(new Plaintext("0123456789abcdef0123456789abcdef"));
const version = (type, value) => ({
  id: "6f1c2d3e-0a4b-4c5d-8e6f-7a8b9c0d1e2f",
  name: "/team/db",
  ...credential(type, value),
});

// Users' state holds such fingerprints, so they must never change. The vectors were computed from docs/fingerprints.md
// with Python's hashlib.
test("fingerprints and revisions match their frozen vectors", (t) => {
  const vectors = [
    [
      versionFingerprint(version("password", "hunter2")),
      "version-sha256:e5c4c4cdf15267ef65b775a868fcf32b82ad8a95290d3d4fb4e9051b3ca66330",
      747107621,
    ],
    [
      hmac(version("password", "hunter2")),
      "hmac-sha256:75f8680db3cf30b467902369ecf197b1e5f56c7558ce70760d8b2fbf47151a60",
      1558062602,
    ],
    [
      hmac(version("user", { username: "app", password: "é", password_hash: "$6$x" })),
      "hmac-sha256:77ee663149b7044e3d5b70c17b853aafbc1c7490e5b99380829319ee2e06c6f5",
      1552738706,
    ],
    [
      hmac(version("json", parseJson('{"b":1.50,"a":[9007199254740993,null]}'))),
      "hmac-sha256:55063e2a3aab0f71811394c99ea0d76c6b86bc010dd5570ffdc90d90755bb5b5",
      1938140850,
    ],
    [
      setFingerprint({ "/b": null, "/a": "version-sha256:00" }),
      "set-sha256:35067429be8482c1ea6c5641962d49a668e06d1622ac3c6a5767ab36b39dca4b",
      647341574,
    ],
    [
      templateFingerprint("yaml", "é: ((a))\n", { a: "version-sha256:00" }),
      "template-sha256:02f6d6ccbb8ee015cc1fa27deb8b3bebf4c3f1ede43ef5f1fc0b3e8ef9d243a0",
      117007703,
    ],
  ];
  for (const [actual, fingerprint, revision] of vectors) {
    t.is(actual, fingerprint);
    t.is(revisionOf(actual), revision);
  }
});

test("the default fingerprint does not depend on the value", (t) => {
  t.is(versionFingerprint(version("password", "a")), versionFingerprint(version("password", "b")));
});

test("a wrapped secret shows nothing when printed", (t) => {
  const secret = new Plaintext("canary");
  t.is(
    `${secret} ${JSON.stringify({ secret })} ${inspect({ secret })}`,
    '[redacted] {"secret":"[redacted]"} { secret: [redacted] }',
  );
});

test("spellings of one document are canonically equal, and near numbers are not", (t) => {
  const canonical = (text) => canonicalJson(parseJson(text));
  t.is(canonical('{"b":1.0, "a":90071992547409930}'), canonical('{"a":9.007199254740993e16,"b":1}'));
  t.not(canonical("9007199254740993"), canonical("9007199254740992"));
  t.not(canonical("1e-400"), canonical("0"));
});

test("any JSON survives parsing and writing", (t) => {
  const property = fc.property(fc.json({ stringUnit: "binary" }), (text) => {
    t.deepEqual(JSON.parse(stringifyJson(parseJson(text))), JSON.parse(JSON.stringify(JSON.parse(text))));
  });
  fc.assert(property, seeded);
});

test("broken or bottomless JSON is refused without being quoted", (t) => {
  for (const text of [
    '{"canary',
    '{"a":canary}',
    '{"canary":1,"canary":2}',
    "[".repeat(200_000),
    `${"[".repeat(101)}${"]".repeat(101)}`,
  ]) {
    t.notRegex(t.throws(() => parseJson(text), { instanceOf: JsonError }).message, /canary|\[/);
  }
});

test("map values follow Go's %v, except where it would round", (t) => {
  const map = goStringMap(parseJson('{"a":999999,"b":1234567,"c":0.0001,"d":0.00001,"e":9007199254740993,"f":0}'));
  t.deepEqual(map, { a: "999999", b: "1.234567e+06", c: "0.0001", d: "1e-05", e: "9007199254740993", f: "0" });
});

test("durations add their units, and anything else is refused", (t) => {
  t.deepEqual(["90d", "1h30m", "1500ms", "300y", "2w"].map(parseDuration), [7776e6, 54e5, 1500, 94608e8, 12096e5]);
  for (const text of ["", "90", "1.5h", "-1d", "1 d", "1D", "1mo", "1001y", "1d\n"])
    t.is(parseDuration(text), undefined, text);
});

test("an ed25519 public key passes, and a private blob in its place does not", (t) => {
  const field = (bytes) => Buffer.concat([Buffer.from([0, 0, 0, bytes.length]), bytes]);
  const line = (...fields) =>
    `ssh-ed25519 ${Buffer.concat([Buffer.from("ssh-ed25519"), ...fields].map(field)).toString("base64")} me@host\n`;
  const shown = (public_key) => publicParts(credential("ssh", { public_key })).public_key;

  t.is(shown(line(Buffer.alloc(32, 1))), line(Buffer.alloc(32, 1)));
  t.is(shown(line(Buffer.alloc(32, 1), Buffer.alloc(64, 2))), "");
  t.is(shown("hunter2"), "");
});

test("a quoted name cannot steer a terminal", (t) => {
  t.is(quoted("/a\u001b[2J\n\u202e"), '"/a\\u001b[2J\\u000a\\u202e"');
});
