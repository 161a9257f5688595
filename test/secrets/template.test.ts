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
      {
        id: `${name}@1`,
        name: `/${name}`,
        type: typeof value === "string" ? "value" : "json",
        value: new Plaintext(value),
      },
    ]),
  );

async function render(format, template, values, vars = {}) {
  const outline = await parseTemplate(template, format);
  const sources = { secrets: secretsOf(values), vars: new Map(Object.entries(vars)) };
  const faults = unfillable(outline, sources);
  if (faults.length > 0) throw new TemplateError(faults.join("\n"));
  return renderTemplate(outline, sources).reveal();
}

const doc = { port: 5432, on: true, ratio: 0.5, none: null, hosts: ["a", "b"], "tls.crt": "pem", in: { side: "x" } };

test("placeholders are spelt as in BOSH and Concourse", async (t) => {
  const values = { a: "1", "/x/a-b_c": "2", é: "3", "example.com": "4", "me@host": "5", नाम: "6", doc };
  const cases = {
    "((a))((!a))(( a ))(((a)))": "111(1)",
    '((/x/a-b_c)) ((é)) (("example.com"))': "2 3 4",
    '((doc.in.side)) ((doc."tls.crt")) ((doc.hosts.0))((doc.hosts.-1))': "x pem ab",
    "((doc.port)) ((doc.on)) ((doc.ratio))": "5432 true 0.5",
    "((a.value))": "1",
    "((  a\t)) ((\u00a0a)) ((me@host)) ((नाम))": "1 1 5 6",
    '$((doc.port)) $((/x/a-b_c)) $(("a")) $(( ((a)) + 1 )) $((((a))-1))': "$5432 $2 $1 $(( 1 + 1 )) $((1-1))",
    "CORP\\((a))": "CORP\\1",
  };
  for (const [template, expected] of Object.entries(cases)) t.is(await render("text", template, values), expected);
});

test("text that plainly is no placeholder is left alone in every format", async (t) => {
  const shell = ["echo $((port))", "$(( port ))", "$((a-b/c))", "$((!!a))", "$((a[0]))", "$((a + 1))", "((i--))"];
  const code = ["while ((1))", "f(g(a))", "((int)a)", "if ((a) && b)", "((a, b))", "((!!a && b))", "\\((\\d+)\\)"];
  const others = ["(())", "((...))", "(( grab a ))", "((.:build.id))", "((https://example.com))", "((a::b))"];
  for (const text of [...shell, ...code, ...others]) {
    const document = JSON.stringify({ text });
    for (const format of ["json", "yaml"]) t.is(await render(format, document, { port: "1", a: "1" }), document);
    t.is(await render("text", text, { port: "1", a: "1" }), text);
  }
});

const mistyped = {
  "((vault:a))": /names a var source/,
  "((doc.hosts[0]))": /has a subscript/,
  "((db_((a))))": /has a placeholder inside it/,
  "((/((a))/db))": /has a placeholder inside it/,
  "((a)": /lacks a bracket/,
  "(a))": /lacks a bracket/,
  "((a\n))": /has a line break/,
  "((doc. port))": /stray character/,
  '(("a))': /stray character/,
  "((“example.com”))": /stray character/,
  "((a\u200b))": /stray character/,
  "((/team/a+b))": /stray character/,
};

test("a mistyped placeholder is refused, and the escape delivers it", async (t) => {
  for (const [text, message] of Object.entries(mistyped)) {
    await t.throwsAsync(render("text", `key: ${text}\n`, { a: "1", doc }), { message }, text);
    await t.throwsAsync(render("json", JSON.stringify([text]), { a: "1", doc }), { message }, text);
    const escaped = text.replace(/^\(\(?/, "$&!!");
    t.is(await render("text", `key: ${escaped}`, { a: "1" }), `key: ${text.replace(/(?<=.)\(\(a\)\)/, "1")}`);
  }
  t.is(await render("text", "((!!a)) ((!!!!a)) $((!!doc.port))", {}), "((a)) ((!!a)) $((doc.port))");
  t.is(await render("yaml", "((!!k)): ((!!a)) # note\n", {}), '"((k))": "((a))" # note\n');
  t.is(await render("json", '[((!!a)), "((!!a))"]', {}), '["((a))", "((a))"]');
  await t.throwsAsync(render("json", "[((a + b))]", {}), { message: /not valid JSON/ });
});

test("the key `value` stands for its secret, as in Concourse", async (t) => {
  const filled = async (template, held) => parseYaml(await render("yaml", template, { it: held }));
  for (const value of [900, false, null, ["a", 1], { b: 2 }, "a"])
    t.deepEqual([await filled("((it))", { value }), await filled("((it))", { value, other: "b" })], [value, value]);
  t.deepEqual(await filled("[((it.b)), ((it.other)), ((it.value.b))]", { value: { b: 2 }, other: 3 }), [2, 3, 2]);
  t.is(await filled("((it.1))", { value: ["a", "b"] }), "b");
  t.is(await filled("((it))", { password: "p" }), "p");
  t.deepEqual(await filled("((it))", { token: "t" }), { token: "t" });
});

test("plain values come before secrets, keep their types, and are taken as they are", async (t) => {
  const vars = { domain: "example.com", zones: ["z1", "z2"], map: { value: 1 }, none: null, text: "((domain))" };
  const template = "[api.((domain)), ((zones.1)), ((map)), ((none)), ((text))]";
  const filled = parseYaml(await render("yaml", template, { domain: "hidden" }, vars));
  t.deepEqual(filled, ["api.example.com", "z2", { value: 1 }, null, "((domain))"]);
  await t.throwsAsync(render("yaml", "((map.absent))", {}, vars), { message: /key that "vars.map" does not have/ });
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
  "a password too long to hash": ["text", "((huge.password_hash))", /does not have/],
  "a long template": ["text", "x".repeat(2 ** 20 + 1), /limit of 1 MiB/],
  "too many placeholders": ["text", "((v))".repeat(10_001), /limit of 10000/],
  "a huge result": ["text", "((large))".repeat(10_000), /limit of 8 MiB/],
};
for (const [fault, [format, template, message]] of Object.entries(refusals)) {
  test(`${fault} is refused, quoting neither a secret nor the template's text`, async (t) => {
    const large = "x".repeat(2 ** 20);
    const rendering = render(format, template, { doc, v: "hidden", large, huge: { password: large } });
    const error = await t.throwsAsync(rendering, { instanceOf: TemplateError, message });
    t.notRegex(error.message, /hidden/);
  });
}

test("a dry run makes no password hash, but a text of the same length and salt", async (t) => {
  const outline = await parseTemplate("((user.password_hash))", "text");
  const sources = { secrets: secretsOf({ user: { username: "a", password: "b" } }), vars: new Map() };

  const [dry, real] = [true, false].map((isDryRun) => renderTemplate(outline, { ...sources, isDryRun }).reveal());

  t.is(
    dry,
    real.replace(/[^$]+$/, (digest) => ".".repeat(digest.length)),
  );
  t.not(dry, real);
});
