import test from "ava";
import fc from "fast-check";
import { parseAllDocuments, parse as parseYaml } from "yaml";
import { parseJson } from "../../src/secrets/json.js";
import { Plaintext } from "../../src/secrets/plaintext.js";
import { TemplateError } from "../../src/secrets/template/outline.js";
import { parseTemplate } from "../../src/secrets/template/parse.js";
import { renderTemplate, unfillable } from "../../src/secrets/template/render.js";

const secretsOf = (values) =>
  new Map(
    Object.entries(values).map(([name, value]) => [
      name,
      { name: `/${name}`, type: typeof value === "string" ? "value" : "json", value: new Plaintext(value) },
    ]),
  );

async function render(format, template, values) {
  const [outline, secrets] = [await parseTemplate(template, format), secretsOf(values)];
  const faults = unfillable(outline, secrets);
  if (faults.length > 0) throw new TemplateError(faults.join("\n"));
  return renderTemplate(outline, secrets).reveal();
}

const doc = { port: 5432, on: true, ratio: 0.5, none: null, hosts: ["a", "b"], "tls.crt": "pem", in: { side: "x" } };

test("placeholders are spelt as in BOSH and Concourse, and anything else is text", async (t) => {
  const values = { a: "1", "/x/a-b_c": "2", é: "3", "example.com": "4", doc };
  const cases = {
    "((a))((!a))(( a ))(((a)))": "111(1)",
    '((/x/a-b_c)) ((é)) (("example.com"))': "2 3 4",
    '((doc.in.side)) ((doc."tls.crt")) ((doc.hosts.0))((doc.hosts.-1))': "x pem ab",
    "((doc.port)) ((doc.on)) ((doc.ratio))": "5432 true 0.5",
    "((a.value))": "1",
  };
  for (const [template, expected] of Object.entries(cases)) t.is(await render("text", template, values), expected);
  for (const text of ["", "(())", "$((a + 1))", "(( grab a ))", "((vault:a))", "((a)", "(a))", "((a\n))"])
    t.is(await render("text", text, values), text);
});

test("a secret's own text is never expanded", async (t) => {
  t.is(await render("text", "((a)) ((b))", { a: "((b)) $& $1", b: "((a))" }), "((b)) $& $1 ((a))");
});

const yamlPlaces = `# ((unread))
plain: ((v)) # note
double: "((v))"
single: '((v))'
list:
  - ((v))
  - [((v)), {k: ((v))}]
anchored: &it ((v))
alias: *it
block: |-
  ((v))
text: |
  a ((s))
  b
folded: a
  ((s)) b
keys:
  k((s)): 1
last: end
`;
const jsonPlaces = '{"bare": ((v)), "quoted": "((v))", "list": [((v)), "a\\"((s))"], "keys": {"k((s))": 1}}';

test("any value in any place of a document parses back to exactly that value", async (t) => {
  const hostile = ['"', "'", "\n", "\r", "\\", "\0", "\x7f", "\x85", "\u2028", "\ufeff", "e\u0301", "😀", ": ", " #"];
  const text = fc.string({ unit: fc.constantFrom(...hostile, "((v))", "\n---\n", "*it", "no", "010", "}", ",", " ") });
  const value = fc.oneof(
    text,
    fc.jsonValue({ maxDepth: 2 }).map((json) => JSON.parse(JSON.stringify({ json }))),
  );
  const property = fc.asyncProperty(value, text, async (v, s) => {
    const yaml = await render("yaml", yamlPlaces, { v, s });
    for (const version of ["1.1", "1.2"]) {
      t.deepEqual(parseYaml(yaml, { version }), {
        ...Object.fromEntries(["plain", "double", "single", "anchored", "alias", "block"].map((key) => [key, v])),
        list: [v, [v, { k: v }]],
        text: `a ${s}\nb\n`,
        folded: `a ${s} b`,
        keys: { [`k${s}`]: 1 },
        last: "end",
      });
    }
    const json = await render("json", jsonPlaces, { v, s });
    t.deepEqual(JSON.parse(json), { bare: v, quoted: v, list: [v, `a"${s}`], keys: { [`k${s}`]: 1 } });
    t.regex(yaml + json, /^[\n -~]*$/);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("numbers keep their digits, and the rest of a document keeps its text", async (t) => {
  const n = parseJson('{"big": 12345678901234567890123, "small": 1e-7}');
  t.is(
    await render("yaml", "# top\nb:   ((n.big)) # why\na: [((n.small)), 010]\n", { n }),
    "# top\nb:   12345678901234567890123 # why\na: [1.0e-7, 010]\n",
  );
  t.is(
    await render("json", '{ "id": "#((n.big))", "x": 1.50 }', { n }),
    '{ "id": "#12345678901234567890123", "x": 1.50 }',
  );
});

test("a template reads the same with a byte order mark, CRLF, odd blanks or several documents", async (t) => {
  const yaml = await render("yaml", "\ufeffa: ((v))\r\nb: |\r\n  ((v))\r\n---\r\nc: ((v))\u00a0\r\n", { v: "x" });
  t.deepEqual(
    parseAllDocuments(yaml).map((document) => document.toJS()),
    [{ a: "x", b: "x\n" }, { c: "x\u00a0" }],
  );
  t.deepEqual(JSON.parse(await render("json", '\ufeff{\r\n\t"a": ((v))\r\n}\r\n', { v: "x" })), { a: "x" });
});

const refusals = {
  "a missing key": ["yaml", "a: ((doc.canary.deeper))", /names a key that "\/doc" does not have/],
  "an inherited key": ["text", "((doc.constructor))", /does not have/],
  "a map in a text": ["text", "((doc))", /is no string, number or boolean/],
  "a boolean in a longer string": ["yaml", "a: x((doc.on))", /is no string or integer/],
  "a map as a key": ["json", "{((doc)): 1}", /is no string or integer/],
  "a key that repeats another": ["yaml", "a: 1\nhidden: 1\n((v)): 2", /key at line 3 would repeat/],
  "broken YAML": ["yaml", "a: 1\nb: hidden: [", /not valid YAML \(at line 2\)/],
  "YAML with tabs": ["yaml", "a:\n\tb: hidden", /spaces, not tabs/],
  "broken JSON": ["json", '{"a": hidden, "b": ((v))}', /JSON/],
  "deep nesting": ["yaml", "[".repeat(500_000), /nested more than 100/],
  "a long template": ["text", "x".repeat(2 ** 20 + 1), /limit of 1 MiB/],
  "too many placeholders": ["text", "((v))".repeat(10_001), /limit of 10000/],
  "a huge result": ["text", "((large))".repeat(10_000), /limit of 8 MiB/],
};
for (const [fault, [format, template, message]] of Object.entries(refusals)) {
  test(`${fault} is refused, quoting neither a secret nor the template's text`, async (t) => {
    const rendering = render(format, template, { doc, v: "hidden", large: "x".repeat(2 ** 20) });
    const error = await t.throwsAsync(rendering, { instanceOf: TemplateError, message });
    t.notRegex(error.message, /hidden/);
  });
}
