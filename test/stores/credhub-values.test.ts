import test from "ava";
import { ExactNumber, parseJson } from "../../src/secrets/json.js";
import { subjectArgument, subjectText } from "../../src/secrets/subject-text.js";
import { certificateParameters } from "../../src/secrets/x509.js";
import { rawCredhub } from "../support/raw-credhub.js";
import { credential, credhubFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

test("a number that CredHub would round is refused, and any other is written once", async (t) => {
  const { root, environment, value, versionCount } = await credhubFixture.open(t);
  const hcl = (fraction) => `
resource "credhub_generic" "it" {
  name         = "${root}/a"
  type         = "json"
  data_json_wo = { fraction = ${fraction}, integer = 12345678901234567890123, huge = 1e400 }
}`;
  const ws = await workspace("tofu", environment, hcl("1/3"));

  t.regex((await ws.fails("apply", "-auto-approve")).text, /would round.*as a string/);
  t.is(await versionCount(`${root}/a`), 0);
  ws.configure(hcl("1/4"));
  await ws.apply();

  t.false((await ws.plan()).hasChanges);
  t.is(await versionCount(`${root}/a`), 1);
  t.deepEqual(await value(`${root}/a`), {
    fraction: 0.25,
    integer: new ExactNumber("12345678901234567890123"),
    huge: new ExactNumber(`1${"0".repeat(400)}`),
  });
  ws.configure(hcl("3/4"));
  t.true((await ws.plan()).hasChanges);
});

test("the rules for numbers agree with what the server stores", async (t) => {
  const { root, store, setJson } = await credhubFixture.open(t);
  const { hasValue, requireStorable } = store.rules;
  const json = (text) => credential("json", parseJson(text));

  for (const [text, isRounded] of [
    ["[0.1, 1.0, 1e21, -9007199254740993]", false],
    ["[0.33333333333333333333333]", true],
    ["[9007199254740993.0]", true],
    ["[1e-400]", true],
  ]) {
    t.true(hasValue(await setJson(`${root}/a`, text), json(text)), text);
    t[isRounded ? "throws" : "notThrows"](() => requireStorable("/a", json(text)));
  }
  t.false(hasValue(await setJson(`${root}/a`, "[9007199254740993]"), json("[9007199254740992]")));
  t.deepEqual((await setJson(`${root}/a`, "[1e400]")).value.reveal(), ["Infinity"]);
  t.throws(() => requireStorable("/a", json("[1e400]")), { code: "refused" });
});

test("the rule for alternative names agrees with the server", async (t) => {
  const { root, store, environment } = await credhubFixture.open(t);
  const api = await rawCredhub(environment);
  const recipe = (...alternative_names) => ({
    type: "certificate",
    parameters: { common_name: "a", self_sign: true, alternative_names },
  });
  const generate = (body) => api("POST", "/api/v1/data", { name: `${root}/a`, ...body });

  for (const name of ["_a.example.com", "a_.b", "pod.1abc", "*.a_b.com", "*.example.com.", "a-.com", "1.2.3", "a..b"]) {
    t.throws(() => store.rules.requireGeneratable("/a", recipe(name)), { code: "refused" }, name);
    await t.throwsAsync(generate(recipe(name)), { message: /: 400 / }, name);
  }
  const accepted = recipe("a_b.example.com", "example.com.", "1pod.abc", "*.example.com", "*.a.1b", "10.0.0.1", "::1");
  t.notThrows(() => store.rules.requireGeneratable("/a", accepted));
  await t.notThrowsAsync(generate(accepted));
});

const subjectOf = ({ certificate }) => {
  const { duration, is_ca, key_length, ...subject } = certificateParameters(certificate);
  return subject;
};

test("CredHub itself parses the subject's fields as one distinguished name", async (t) => {
  const { root, environment } = await credhubFixture.open(t);
  const api = await rawCredhub(environment);
  const generate = (subject) =>
    api("POST", "/api/v1/data", { name: `${root}/a`, type: "certificate", parameters: { ...subject, is_ca: true } });

  for (const organization of ["Acme, Inc.", "a+b", 'say "hi"', "a\\b", "a;b<c>", "#1 team"])
    await t.throwsAsync(generate({ organization }), { message: /: 500 / });
  const { value } = await generate({ organization: "Acme\\, Inc.,OU=ops", locality: " a ", state: '"b, c"' });

  t.deepEqual(subjectOf(value), { organization: "Acme, Inc.", organization_unit: "ops", locality: "a", state: "b, c" });
});

test("an argument is decoded only if it is escaped or quoted throughout", (t) => {
  const decoded = {
    "Acme\\, Inc.": "Acme, Inc.",
    "Acme\\2c Inc.": "Acme, Inc.",
    '"Acme, Inc."': "Acme, Inc.",
    "M\\C3\\BCller": "Müller",
    "\\#1\\ ": "#1 ",
    "a\\\\b": "a\\b",
  };
  const literal = ["Acme, Inc.", '"hi"', "CORP\\dev", "CORP\\42nd", "\\\\host\\share", "a\\, b, c", "a\\", " a "];

  for (const [argument, text] of Object.entries(decoded)) t.is(subjectText(argument), text);
  for (const text of literal) t.deepEqual([subjectText(text), subjectArgument(text)], [text, text]);
  for (const text of [...Object.keys(decoded), "\n\\;"]) t.is(subjectText(subjectArgument(text)), text);
});
