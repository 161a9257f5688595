import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { root as repository } from "../../scripts/paths.js";
import { promoteVersion } from "../../src/rotation/promote.js";
import { checkPins } from "../../src/scan/pins/pins.js";
import { judge } from "../../src/scan/pins/verdicts.js";
import { hmacFingerprinter } from "../../src/secrets/fingerprint.js";
import { Plaintext } from "../../src/secrets/plaintext.js";
import { readValue, valueIdOf } from "../../src/stores/unversioned.js";
import { noProgress } from "../rotation/harness.js";
import { keyKinds } from "../support/encryption.js";
import { faultProxy } from "../support/fault-proxy.js";
import { holdsSecret } from "../support/leaks.js";
import { managing } from "../support/managed.js";
import { onEachStore } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { stateServer } from "../support/state-server.js";
import { connect, devServer, vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

const ours = 'provider["terraform.local/local/credhub"]';

const password = { type: "password", parameters: {} };

const block = (name, attributes, { instance = {}, ...resource } = {}) => ({
  mode: "data",
  type: "credhub_password",
  name,
  provider: ours,
  instances: [{ attributes, ...instance }],
  ...resource,
});
const holding = ({ name, id }, more = {}) => ({ name, id, ...more });

function writeState(resources, path = join(temporaryFolder(), "terraform.tfstate")) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify({ version: 4, serial: 1, lineage: "test", resources }));
  return path;
}

const pinsIn = async (store, source, options = {}) =>
  (await checkPins(store, [source], options, noProgress)).states.flatMap(({ pins }) => pins);
const statuses = (pins) => Object.fromEntries(pins.map(({ address, status }) => [address, status]));

test("of three states the stale one is named, the exit status is 2, and each secret is asked for once", async (t) => {
  const { generate, environment: env, requests } = await devServer(t);
  const [old, other] = [await generate("/db", "password"), await generate("/other", "password")];
  const current = await generate("/db", "password");
  const cwd = temporaryFolder();
  const state = (path, version) =>
    writeState([block("db", holding(version, { name: "DB" })), block("other", holding(other))], join(cwd, path));
  state("a/terraform.tfstate", current);
  state("b/terraform.tfstate.d/prod/terraform.tfstate", old);
  state("c.tfstate", current);
  for (const ignored of ["a/terraform.tfstate.backup", "a/.terraform/terraform.tfstate"]) state(ignored, old);
  writeFileSync(join(cwd, "moved.tfstate"), "");
  requests.length = 0;

  const { status, stdout, text } = await cli(["pins", "."], { env, cwd });

  t.is(status, 2);
  t.deepEqual(stdout.match(/^Stale: .*/gm), ["Stale: b/terraform.tfstate.d/prod/terraform.tfstate"]);
  t.true(text.includes(`data.credhub_password.db /DB ${old.id.slice(0, 8)} ${current.id.slice(0, 8)} behind for `));
  t.regex(stdout, /^Pins: 5 current, 1 behind\.$/m);
  t.is(requests.filter((request) => request.includes("/api/")).length, 2);
  const json = JSON.parse((await cli(["pins", "--json", "--stale", "."], { env, cwd })).stdout);
  t.like(json, { states: { length: 1, 0: { pins: [{ held: old.id, behind_since: current.createdAt }] } } });
  t.is((await cli(["pins", "a", "c.tfstate"], { env, cwd })).status, 0);
});

test("a filled placeholder is a pin, and a pin of some keys names them", async (t) => {
  const { set, store, environment: env } = await devServer(t);
  const filled = await set("/vendor", "value", "first");
  await set("/vendor", "value", "second");
  const token = await managing(store, "/app", { type: "password", key: "token" }).write(password);
  const placeholder = { mode: "managed", type: "credhub_placeholder" };
  const state = writeState([
    block("filled", holding(filled, { filled: true }), placeholder),
    block("unfilled", { name: "/later", id: "marker", filled: false }, placeholder),
    block("token", holding(token)),
  ]);

  t.like(await pinsIn(store, state), {
    length: 2,
    0: { secret: "/vendor", keys: null, status: "behind" },
    1: { secret: "/app", keys: "token", status: "current" },
  });
  t.regex((await cli(["pins", state], { env })).text, /credhub_password\.token \/app#token /);
});

test("every block that a host saves is found, in a state, a plan and the JSON of each, and no value is printed", async (t) => {
  const { root, set, store, environment: env } = await vaultFixture.open(t);
  const canary = "canary-held-in-state";
  for (const name of ["a", "a", "b"]) await set(`${root}/${name}`, "password", canary);
  const ws = await workspace(
    "tofu",
    env,
    `provider "credhub" { plaintext_in_state = true }
provider "credhub" { alias = "second" }
module "m" { source = "./m" }
resource "credhub_password" "made" { name = "${root}/made" }
data "credhub_secrets" "bulk" {
  provider      = credhub.second
  names         = ["${root}/b", "${root}/later"]
  allow_missing = true
}
data "credhub_password" "numbered" {
  name    = "${root}/a"
  cred_id = "1"
}
data "credhub_password" "previous" {
  name          = "${root}/a"
  versions_back = 1
}
data "credhub_versions" "no_pin" { name = "${root}/a" }`,
    { init: false },
  );
  ws.write("m/versions.tf", ws.read("versions.tf"));
  ws.write("m/main.tf", `data "credhub_value" "each" {\n for_each = toset(["a"])\n name = "${root}/\${each.key}"\n}`);
  await ws.must(["init"]);
  await ws.apply();
  await ws.plan();
  ws.write("state.json", (await ws.must(["show", "-json"])).stdout);
  ws.write("plan.json", (await ws.must(["show", "-json", "saved.plan"])).stdout);
  const files = ["terraform.tfstate", "saved.plan", "state.json", "plan.json"];
  const found = async (file, options) =>
    (await pinsIn(store, ws.path(file), options))
      .map(({ address, secret, status }) => `${address} ${secret.slice(root.length)} ${status}`)
      .sort();
  t.like((await checkPins(store, [ws.folder], {}, noProgress)).counts, { current: 4, chosen: 2, behind: 0 });

  for (const name of ["a", "later"]) await set(`${root}/${name}`, "password", canary);
  await store.delete(`${root}/made`);

  const expected = [
    "credhub_password.made /made gone",
    "data.credhub_password.numbered /a chosen",
    "data.credhub_password.previous /a behind",
    "data.credhub_secrets.bulk /b current",
    "data.credhub_secrets.bulk /later behind",
    'module.m.data.credhub_value.each["a"] /a behind',
  ];
  for (const file of files) t.deepEqual(await found(file), expected, file);
  t.deepEqual(await found("saved.plan", { provider: ["second"] }), expected.slice(3, 5));
  t.deepEqual(await found("state.json", { path: [`${root}/b`] }), [expected[3]]);
  await t.throwsAsync(found("state.json", { provider: ["second"] }), { message: /names no aliases/ });
  await t.throwsAsync(found("saved.plan", { provider: ["secnod"] }), { message: /No pin matches "secnod"/ });
  for (const filters of [{ provider: ["default", "secnod"] }, { path: [root, "/secnod"] }])
    await t.throwsAsync(found("saved.plan", filters), { message: /No pin matches "\/?secnod"\./ });
  await t.throwsAsync(found("saved.plan", { provider: ["second"], path: [`${root}/a`] }), {
    message: /No pin matches/,
  });
  for (const flags of [[], ["--json"]]) {
    const { status, output } = await cli(["pins", ...flags, ...files], { env, cwd: ws.folder });
    t.is(status, 2);
    t.false(holdsSecret(output, canary));
  }
  t.true(holdsSecret(ws.read("terraform.tfstate"), canary));
});

test("an encrypted state on a server is read with its key, and the URL's token is not printed", async (t) => {
  const [backend, server] = [await keyKinds.credhub(t), await stateServer(t)];
  const old = await backend.generate("/db", "password");
  await backend.generate("/db", "password");
  const cwd = dirname(writeState([block("db", holding(old))]));
  const run = (...args) => cli(args, { env: { ...backend.environment, ...server.credentials }, cwd });
  await succeeded(run("state", "rekey", "--from-plaintext", ...backend.flags, "terraform.tfstate"));
  server.states.set("/app", readFileSync(join(cwd, "terraform.tfstate")));
  const url = `${server.url}/app?token=in-the-url`;

  const { status, stdout } = await run("pins", ...backend.flags, url);

  t.is(status, 2);
  t.deepEqual(stdout.match(/^Stale: .*/gm), [`Stale: ${server.url}/app`]);
  await t.throwsAsync(pinsIn(backend.store, cwd), { message: /It is encrypted\. Give its key/ });
});

test("a secret without versions is judged by its keyed fingerprint", async (t) => {
  const { vault, folder, store, environment } = await vaultFixture.open(t);
  const [name, key] = [`/v1-${folder}/db`, "k".repeat(32)];
  await vault.api("POST", `sys/mounts/v1-${folder}`, { type: "kv" });
  const blocks = [];
  for (const password of ["first", "second"]) {
    await vault.api("POST", name.slice(1), { password });
    const id = valueIdOf(await readValue(store, name), hmacFingerprinter(new Plaintext(key)));
    blocks.push(block(password, { name, id }));
  }
  const state = writeState(blocks);

  const { stdout } = await cli(["pins", state], { env: { ...environment, CREDHUB_FINGERPRINT_KEY: key } });

  t.regex(stdout, /first .* behind\n.*second .* current\n/);
  t.like(await pinsIn(store, state), [{ status: "unchecked" }, { status: "unchecked" }]);
});

test("a state of the provider that we replace is read", async (t) => {
  const folder = join(repository, "test/fixtures/compat");
  const { store } = await devServer(t, { load: readFileSync(join(folder, "credentials.json"), "utf8") });

  const pins = await pinsIn(store, folder);

  t.is(pins.length, 40);
  t.deepEqual(
    pins.filter(({ status }) => status !== "current").map(({ secret, status }) => [secret, status]),
    [
      ["/compat/password/superseded", "chosen"],
      ["/compat/password/superseded", "behind"],
    ],
  );
});

test("pins of another store are not taken for gone, and a state's text cannot steer the terminal", async (t) => {
  const { generate, store, environment: env } = await devServer(t);
  const version = await generate("/db", "password");
  const inVault = { name: "/secret/db", id: "/secret/db@1@2026-01-01T00:00:00Z" };
  const instance = { index_key: "\u202e\u009b2J", deposed: "00000001" };
  const state = writeState([
    block("here", holding(version), { mode: "managed", instance }),
    block("vault", inVault, { provider: `module.m.${ours}.vault` }),
    block("odd", { name: "/a\u001b[2J", id: version.id }, { provider: "provider.credhub.vault" }),
  ]);

  const { status, output, stderr } = await cli(["pins", state], { env });

  t.is(status, 1);
  t.regex(stderr, /Not checked: "\/secret\/db"\. It is not a secret of this store/);
  t.true(output.includes('credhub_password.here["\\u202e\\u009b2J"] (deposed 00000001)'));
  t.notRegex(output.replaceAll("\n", ""), /[\p{Cc}\p{Bidi_Control}]/u);
  t.like(await pinsIn(store, state, { provider: ["default"] }), { length: 1, 0: { status: "current" } });
});

test("on Vault the grants of a plan are enough, and what may not be read is unchecked", async (t) => {
  const { root, folder, generate, vault } = await vaultFixture.open(t);
  const [old, hidden] = [await generate(`${root}/db`, "password"), await generate(`${root}/hidden`, "password")];
  const current = await generate(`${root}/db`, "password");
  const store = await connect(t, await vault.as({ [`secret/data/${folder}/db`]: ["read"] }));
  const blocks = { old: holding(old), new: holding(current), back: holding(old, { versions_back: 1 }), hidden };
  const state = writeState(Object.entries(blocks).map(([name, attributes]) => block(name, attributes)));

  t.deepEqual(Object.values(statuses(await pinsIn(store, state))), ["behind", "current", "unchecked", "unchecked"]);
});

/** The returned function judges one block for each set of attributes, and counts the requests that this takes. */
async function counting(t, { environment }) {
  const proxy = await faultProxy(t, environment);
  return async (...held) => {
    const store = await connect(t, proxy.environment);
    await store.server.connect();
    proxy.requests.length = 0;
    const pins = await pinsIn(store, writeState(held.map((attributes, index) => block(`b${index}`, attributes))));
    const requests = proxy.requests.filter(({ url }) => !url.includes("/sys/")).length;
    return { pins, requests, statuses: pins.map(({ status }) => status) };
  };
}

onEachStore("a secret that is not staged takes one request, even for versions that are gone", async (t, backend) => {
  const { root, store, set } = backend;
  const judged = await counting(t, backend);
  const write = () => set(`${root}/db`, "password", "x").then(holding);
  const lost = [await write(), await write()];
  await store.delete(`${root}/db`);
  const [old, current] = [await write(), await write()];

  t.like(await judged(...lost, old, current), { statuses: ["gone", "gone", "behind", "current"], requests: 1 });
  // Where a revoked version stays in the history, only the record tells it from one that may be chosen.
  t.like(await judged(...lost, old, { ...old, cred_id: old.id }, current), {
    statuses: ["gone", "gone", "behind", "chosen", "current"],
    requests: store.rules.destroysAnyVersion ? 1 : 2,
  });
});

onEachStore("a holder of some keys is behind only when those keys change", async (t, backend) => {
  const { root, store } = backend;
  const judged = await counting(t, backend);
  const name = `${root}/map`;
  const generate = (key) => managing(store, name, { type: "password", key }).write(password);
  const [a, b] = [await generate("a"), await generate("b")];
  const newer = await generate("b");
  const missing = (key) => ({ name, id: null, keys: { password: key } });

  const all = await judged(holding(a), holding(b), holding(newer), missing("c"), missing("a"));

  t.deepEqual(all.statuses, ["current", "behind", "current", "current", "behind"]);
  t.like(all.pins[1], { current: newer.id, behind_since: newer.createdAt });
  const [few, most] = store.rules.hasCheckAndSet ? [2, 5] : [2, 4];
  t.deepEqual([(await judged(holding(a), holding(newer))).requests, all.requests], [few, most]);
});

onEachStore(
  "a staged resource is behind when it would move, and a reader when that is published",
  async (t, backend) => {
    const { root, store, set, environment: env } = backend;
    const judged = await counting(t, backend);
    const name = `${root}/db`;
    const { secret, stage, remove } = managing(store, name);
    const owner = (version) => holding(version, { staged: true });
    const byId = (version) => holding(version, { cred_id: version.id });

    const first = await stage(password);
    t.like(await judged(owner(first), byId(first)), { statuses: ["staged", "staged"] });
    const published = await promoteVersion(secret, first.id);
    t.like(await judged(owner(first), owner(published), byId(first)), {
      statuses: ["current", "current", "current"],
      requests: 4,
    });

    const second = await stage(password);
    const waiting = await judged(owner(first), owner(published), owner(second), byId(first), holding(published));
    t.deepEqual(waiting.statuses, ["behind", "behind", "staged", "current", "current"]);
    for (const pin of waiting.pins.slice(0, 2)) t.like(pin, { current: second.id, behind_since: second.createdAt });

    const latest = await promoteVersion(secret, second.id);
    const moved = await judged(owner(first), owner(second), byId(first), holding(published));
    t.deepEqual(moved.statuses, ["behind", "current", "chosen", "behind"]);
    t.like(moved.pins[0], { current: latest.id, behind_since: latest.createdAt });
    t.regex(
      (await cli(["pins", writeState([block("db", owner(second))])], { env })).text,
      / staged …\w{8} \w+ current/,
    );

    const emergency = await set(name, "password", "set-in-an-emergency");
    t.like((await judged(owner(second))).pins[0], { status: "behind", behind_since: emergency.createdAt });
    await remove("delete");
    t.like(await judged(owner(second), byId(second)), { statuses: ["gone", "gone"] });
  },
);

test("of 5,000 versions, pins and status fetch only those that they need", async (t) => {
  const credentials = Array.from({ length: 5000 }, () => ({
    id: randomUUID(),
    name: "/db",
    type: "value",
    value: "x",
  }));
  const { store, environment: env, requests } = await devServer(t, { load: JSON.stringify({ credentials }) });
  const [current, , old] = await store.history("/db", 3);
  const state = writeState([block("current", holding(current)), block("old", holding(old))]);
  requests.length = 0;

  t.deepEqual(Object.values(statuses(await pinsIn(store, state))), ["current", "behind"]);
  await succeeded(cli(["status", "--path", "/"], { env }));

  const reads = requests.filter((request) => request.includes("name=%2Fdb"));
  t.true(reads.length > 1);
  for (const request of reads) t.regex(request, /current=true|versions=\d\d?(&|$)/);
});

test("a folder without states, and a file that is none, are errors", async (t) => {
  const { store } = await devServer(t);
  const folder = temporaryFolder();
  await t.throwsAsync(pinsIn(store, folder), { message: /holds no \.tfstate file/ });
  writeFileSync(join(folder, "cut.tfstate"), '{"version": 4, "resources": [');
  await t.throwsAsync(pinsIn(store, folder), { message: /cut\.tfstate": The file is not valid JSON/ });
  writeFileSync(join(folder, "cut.tfstate"), '{"version": 3, "serial": 1, "modules": []}');
  await t.throwsAsync(pinsIn(store, folder), { message: /before Terraform 0\.12/ });
});

test("a pin is judged against what its configuration would get now", (t) => {
  const timeline = (...newestFirst) => ({
    isComplete: true,
    versions: newestFirst.map((status, index) => {
      const number = newestFirst.length - index;
      return { id: `v${number}`, createdAt: `day ${number}`, status };
    }),
  });
  const four = timeline("current", "previous", "previous", "previous");
  const [byId, oneBack] = [{ by: "cred_id" }, { by: "versions_back", steps: 1 }];

  for (const [id, choice, versions, status, since] of [
    ["v4", undefined, four, "current"],
    ["v1", undefined, four, "behind", "day 2"],
    ["v9", undefined, four, "gone"],
    ["v4", byId, four, "current"],
    ["v1", byId, four, "chosen"],
    ["v3", oneBack, four, "chosen"],
    ["v1", oneBack, four, "behind", "day 3"],
    [null, undefined, four, "behind", "day 1"],
    [null, oneBack, four, "behind", "day 2"],
    [null, oneBack, timeline("current"), "chosen"],
    [null, undefined, timeline(), "current"],
    [null, undefined, timeline("deleted"), "current"],
    ["v1", byId, timeline("current", "destroyed"), "gone"],
    ["v1", undefined, timeline("deleted", "previous"), "gone"],
    ["v1", byId, timeline("deleted", "previous"), "chosen"],
    ["v1", undefined, timeline("transitional", "current"), "current"],
    ["v1", undefined, timeline("current", "transitional"), "behind", "day 2"],
  ]) {
    const verdict = judge({ id, choice }, versions);
    t.deepEqual([verdict.status, verdict.since], [status, since], JSON.stringify({ id, choice, versions }));
  }
});
