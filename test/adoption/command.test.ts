import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { parseState } from "../../src/adoption/state.js";
import { stringLiteral, textOfLiteral } from "../../src/hosts/hcl/write.js";
import { onEachHost } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const stateOf = (...resources) => ({ version: 4, serial: 1, lineage: "test", resources });

const writer = (name, path, data) => ({
  mode: "managed",
  type: "vault_generic_secret",
  name,
  instances: [{ attributes: { path, data_json: JSON.stringify(data) } }],
});

test("adopt needs only read, reports what it may not read, and reads an encrypted state", async (t) => {
  const { root, folder, vault, set, environment } = await vaultFixture.open(t);
  const data = { token: "canary-of-the-command" };
  for (const name of ["open", "closed"]) await set(`${root}/${name}`, "json", data);
  const state = JSON.stringify(stateOf(...["open", "closed"].map((name) => writer(name, `${root}/${name}`, data))));
  const env = await vault.as({ [`secret/data/${folder}/open`]: ["read"] });

  const { stdout, stderr } = await succeeded(cli(["adopt", "-"], { env, input: `\uFEFF${state}` }));

  t.deepEqual(stdout.match(/^resource .*|from = .*/gm), [
    'resource "credhub_generic" "open" {',
    "from = vault_generic_secret.open",
  ]);
  t.regex(stderr, /Keep these blocks.*\n {2}vault_generic_secret.closed: ".*\/closed" may not be read/);

  const [file, key] = [join(temporaryFolder(), "state"), ["--name", `${root}/key`]];
  writeFileSync(file, state);
  await succeeded(cli(["key", "init", ...key], { env: environment }));
  await succeeded(cli(["state", "rekey", "--from-plaintext", ...key, file], { env: environment }));
  t.regex((await cli(["adopt", file], { env: environment })).stderr, /It is encrypted/);
  t.regex((await succeeded(cli(["adopt", ...key, file], { env: environment }))).stdout, /"credhub_generic" "closed"/);
});

test("a second run warns that its output lacks what the first one took over", async (t) => {
  const { environment } = await vaultFixture.open(t);
  const ours = { mode: "managed", type: "credhub_password", name: "db", instances: [{ attributes: { name: "/db" } }] };
  const run = (state) => succeeded(cli(["adopt", "-"], { env: environment, input: JSON.stringify(state) }));

  const [first, second] = await Promise.all([run(stateOf()), run(stateOf(ours))]);

  t.regex(first.stderr, /^The state has no password.*\n$/);
  t.regex(second.stderr, /restore that file, or the next apply destroys them/);
});

test("what is no state is refused, and nothing is printed", async (t) => {
  const shown = JSON.stringify({ format_version: "1.0", values: {} });

  const { status, stdout, stderr } = await cli(["adopt", "-"], { input: shown });

  t.deepEqual([status, stdout], [1, ""]);
  t.regex(stderr, /Standard input: .*Give the state itself/);
});

test("a name that is no identifier never reaches the HCL", (t) => {
  const sound = writer("a", "secret/a", {});
  for (const change of [{ name: 'a" {\n' }, { name: "a\n" }, { module: "module.a\n}" }, { module: 'module.a["b"c"]' }])
    t.throws(() => parseState(stateOf({ ...sound, ...change })), { message: /not as a host writes them/ });
  t.is(parseState(stateOf({ ...sound, name: "größe-1" })).instances.length, 1);
});

const signs = ["", "$", "%", "{", "}", "\\", '"', "~", "\n"];
const texts = [
  ...new Set(signs.flatMap((a) => signs.flatMap((b) => signs.flatMap((c) => signs.map((d) => a + b + c + d))))),
  "\0\x1b\x7f\x85\r\t\u2028\u202e\ufeff\u{e0041}😀 \\u0041",
];

onEachHost("every text comes back from its literal unchanged", async (t, host) => {
  const hcl = `output "texts" {\n value = [\n${texts.map(stringLiteral).join(",\n")}\n]\n}`;
  const ws = await workspace(host, {}, hcl, { init: false, requirements: "", launch: true });

  await ws.apply();

  t.deepEqual(ws.outputs().texts, texts);
  t.deepEqual(texts.map(stringLiteral).map(textOfLiteral), texts);
  t.regex(stringLiteral(texts.at(-1)), /^[ -~😀]+$/u);
});
