import test from "ava";
import { subjectArgument, subjectText } from "../../src/secrets/subject-text.js";
import { certificateParameters } from "../../src/secrets/x509.js";
import { onEachStore } from "../support/matrix.js";
import { rawCredhub } from "../support/raw-credhub.js";
import { credhubFixture } from "../support/stores.js";

const subjectOf = ({ certificate }) => {
  const { duration, is_ca, key_length, ...subject } = certificateParameters(certificate);
  return subject;
};

onEachStore("text stays text in a subject, and through regeneration", async (t, { root, generate, store, value }) => {
  const subject = {
    locality: "a \\b+c",
    organization: "Acme, Inc.,OU=ops",
    state: ' say "hi";<b> ',
    country: "US",
    organization_unit: "#1 Müller, a\\2Cb",
    common_name: `${"a,".repeat(30)}bc`,
  };

  await generate(`${root}/a`, "certificate", { ...subject, self_sign: true });
  t.deepEqual(subjectOf(await value(`${root}/a`)), subject);

  t.deepEqual(subjectOf((await store.generator.regenerate(`${root}/a`)).value.reveal()), subject);
});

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
