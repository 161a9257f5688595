import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { zipSync } from "fflate";
import { cliPath } from "../../scripts/paths.js";
import { compatFile } from "../support/compat.js";
import { faultProxy } from "../support/fault-proxy.js";
import { inProcess } from "../support/in-process.js";
import { holdsSecret } from "../support/leaks.js";
import { onEachStore } from "../support/matrix.js";
import { cli, run, temporaryFolder } from "../support/process.js";
import { devServer, vaultFixture } from "../support/stores.js";

const secret = 'canary/"<pass> word';

function stateOf(attributes, instance = {}) {
  const resource = { module: "module.app", mode: "managed", type: "any_thing", name: "it" };
  const resources = [{ ...resource, instances: [{ attributes, ...instance }] }];
  return JSON.stringify({ version: 4, serial: 1, lineage: "test", outputs: {}, resources });
}

function scan({ environment, root }, contents, args = []) {
  const file = join(temporaryFolder(), "state");
  writeFileSync(file, contents);
  return inProcess(["scan", "--path", root, ...args, file], { env: environment });
}

async function report(backend, input, args = []) {
  const result = await scan(backend, input, ["--json", ...args]);
  return { ...result, ...JSON.parse(result.stdout || JSON.stringify(result)) };
}

const columns = (rows, ...keys) => rows.map((row) => keys.map((key) => row[key]));

async function withSecret(t) {
  const backend = await devServer(t);
  await backend.set("/test/db", "password", secret);
  return backend;
}

onEachStore("a finding names the place, the secret and whether it is current", async (t, backend) => {
  const name = `${backend.root}/db`;
  const old = await backend.set(name, "json", { password: "the-old-password", token: "unchanged-token" });
  const current = await backend.set(name, "json", { password: secret, token: "unchanged-token" });
  const state = stateOf(
    { url: `pg://app:${encodeURIComponent(secret)}@db`, list: [{ a: "the-old-password" }], token: "unchanged-token" },
    { index_key: 0, private: btoa(JSON.stringify({ kept: secret })) },
  );

  const { status, stderr, findings, checked } = await report(backend, state);

  t.is(status, 2);
  t.is(stderr, "");
  t.deepEqual(checked, { secrets: 1, versions: 2 });
  t.like(findings[0], { address: "module.app.any_thing.it[0]", secret: name });
  t.deepEqual(columns(findings, "attribute", "field", "version", "status", "form"), [
    ["url", "password", current.id, "current", "url"],
    ["list[0].a", "password", old.id, "previous", "plain"],
    ["token", "token", current.id, "current", "plain"],
    ["private", "password", current.id, "current", "base64+json"],
  ]);
});

onEachStore("a clean file exits 0, and what was not checked is listed", async (t, backend) => {
  const { root, set } = backend;
  for (let count = 0; count < 3; count++) await set(`${root}/db`, "value", `value-number-${count}`);
  await set(`${root}/port`, "value", "5432");
  const state = stateOf({ port: "5432", old: "value-number-0" });

  const { status, stdout } = await scan(backend, state, ["--versions", "2"]);
  const mistyped = await scan(backend, stateOf({}), ["--path", `${root}/typo`]);

  t.is(status, 0);
  t.regex(stdout, /\/db: older versions: leave out --versions.*\n.*\/port: too short/);
  t.regex(stdout, /Found nothing\. Searched 1 file for 2 versions of 1 secret; 2 not checked\./);
  t.is(mistyped.status, 1);
  t.regex(mistyped.stdout, /\/typo: does not exist/);
});

onEachStore("an old, a short, an encoded and an escaped secret are all found by default", async (t, backend) => {
  const { root, set, vault, folder } = backend;
  await vault?.api("POST", `secret/metadata/${folder}/old`, { max_versions: 20 });
  for (let count = 10; count <= 20; count++) await set(`${root}/old`, "value", `value-number-${count}`);
  await set(`${root}/short`, "json", { password: "hunter2", port: "5432" });
  await set(`${root}/encoded`, "value", btoa("what-base64decode-gives"));
  await set(`${root}/escaped`, "password", secret);
  const state = stateOf({
    a: "value-number-10",
    b: "hunter2",
    c: "what-base64decode-gives",
    d: "<password>canary/&quot;&lt;pass&gt; word</password>",
    port: "5432",
  });

  const { status, findings } = await report(backend, state);

  t.is(status, 2);
  t.deepEqual(columns(findings, "attribute", "secret", "form"), [
    ["a", `${root}/old`, "plain"],
    ["b", `${root}/short`, "plain"],
    ["c", `${root}/encoded`, "plain"],
    ["d", `${root}/escaped`, "xml"],
  ]);
});

test("a short value is found only where a name says that it is a credential", async (t) => {
  const backend = await withSecret(t);
  await backend.set("/test/a", "value", "k3y!");
  await backend.set("/test/b", "password", "s3same");
  const found = {
    password: "k3y!",
    db_password: { value: "k3y!", type: "string" },
    api_key: btoa("k3y!"),
    url: "postgres://app:k3y!@db",
    json: '{"token": "k3y!"}',
    script: btoa("export DB_PASSWORD=k3y! # and more"),
    command: "login s3same",
  };
  const passed = { name: "k3y!", note: "the k3y! here", password_policy: "k3y!", id: "s3sames", secret: "k3y!x" };

  const { findings } = await report(backend, stateOf({ ...passed, ...found }));

  t.deepEqual(columns(findings, "attribute").flat(), Object.keys(found));
});

test("a short secret is redacted from an address, and from a name if it is a credential", async (t) => {
  const backend = await devServer(t);
  await backend.set("/test/prod/s3same/db", "password", secret);
  await backend.set("/test/environment", "value", "prod");
  await backend.set("/test/a", "value", "k3y-42");
  await backend.set("/test/b", "password", "s3same");
  const state = stateOf({ a: secret }).replace('"it"', '"db_k3y-42"').replace("module.app", "module.xs3samex");

  const { findings } = await report(backend, state);

  t.deepEqual(columns(findings, "address", "secret"), [
    ["module.[redacted].any_thing.[redacted]", "/test/prod/[redacted]/db"],
  ]);
});

onEachStore("a scan that could check nothing is an error", async (t, backend) => {
  const empty = await scan(backend, stateOf({}));
  await backend.set(`${backend.root}/port`, "value", "5432");
  const short = await scan(backend, stateOf({}), ["--json"]);

  for (const { status, stdout, stderr } of [empty, short]) {
    t.deepEqual([status, stdout], [1, ""]);
    t.regex(stderr, /No secret could be checked/);
  }
});

test("no value is printed, even from a key, a name or a field", async (t) => {
  const backend = await withSecret(t);
  await backend.set("/test/short", "value", "hunter2");
  await backend.set("/test/named/its-own-name", "value", "its-own-name");
  await backend.set("/test/map", "json", { [secret]: "value-under-a-secret" });
  const state = stateOf(
    {
      tags: {
        [`x${secret}`]: "a",
        [btoa(secret)]: "b",
        "u:hunter2": "its-own-name",
        "\x1b[2J": "value-under-a-secret",
      },
    },
    { index_key: secret },
  );

  const [table, json] = [await scan(backend, state), await report(backend, state)];

  for (const value of [secret, "canary", "hunter2", "its-own-name", "value-under-a-secret"])
    t.false(holdsSecret(table.output + json.output, value));
  t.false(table.output.includes("\x1b"));
  t.like(json.findings[0], { address: 'module.app.any_thing.it["[redacted]"]', attribute: 'tags["[redacted]"]' });
  t.like(json.findings.at(-1), { attribute: "index_key", secret: "/test/db" });
});

test("every signature that the other provider wrote is recognised", async (t) => {
  const backend = await devServer(t, { load: compatFile("credentials.json") });
  const state = compatFile("terraform.tfstate");
  const signed = JSON.parse(state).resources.filter(({ instances }) => instances[0].attributes.signature);

  const { findings } = await report({ ...backend, root: "/" }, state);

  const found = new Set(findings.filter(({ form }) => form === "signature").map(({ address }) => address));
  const addresses = signed.map(({ mode, type, name }) => `${mode === "data" ? "data." : ""}${type}.${name}`);
  t.true(signed.length > 10);
  t.deepEqual([...found], addresses);
});

test("a signature is found for a short value, and for a number that a float rounds", async (t) => {
  const backend = await devServer(t);
  await backend.set("/test/pin", "value", "1234");
  await backend.setJson("/test/big", '{"n":9007199254740993}');
  const sign = (json) => createHash("sha512").update(json).digest("hex");

  const { findings } = await report(backend, stateOf({ a: sign('"1234"'), b: sign('{"n":9007199254740992}') }));

  t.deepEqual(columns(findings, "secret", "form"), [
    ["/test/pin", "signature"],
    ["/test/big", "signature"],
  ]);
});

test("--ignore leaves out one field, and says so", async (t) => {
  const backend = await devServer(t);
  await backend.set("/test/db", "json", { region: "eu-west-1", password: secret });
  const args = ["--ignore", "/test/db#region"];

  const { status, not_checked } = await report(backend, stateOf({ region: "eu-west-1" }), args);

  t.is(status, 0);
  t.deepEqual(columns(not_checked, "field", "reason"), [["region", "ignored"]]);
  t.is((await scan(backend, stateOf({ secret }), args)).status, 2);
});

test("on CredHub, read permission is enough and --path is optional", async (t) => {
  const { as } = await withSecret(t);
  const env = as("scanner", [{ path: "/test/*", operations: ["read"] }]);
  const { status, stdout } = await cli(["scan", "--json", "-"], { env, input: stateOf({ secret }) });
  t.like([status, JSON.parse(stdout).findings], [2, [{ file: "-" }]]);
  t.regex((await cli(["scan", "-"], { env, input: "{" })).stderr, /^credhub-tf: Standard input: .* not valid JSON/);
});

test("on Vault, a path is needed, and what may not be read or is deleted is listed", async (t) => {
  const { vault, folder, root, set } = await vaultFixture.open(t);
  for (const name of ["all", "all", "denied", "newest"]) await set(`${root}/${name}`, "value", `value-of-${name}`);
  await vault.api("POST", `secret/delete/${folder}/all`, { versions: [2] });
  const environment = await vault.as({
    [`secret/metadata/${folder}/*`]: ["list", "read"],
    [`secret/data/${folder}/*`]: ["read"],
    [`secret/data/${folder}/denied`]: ["deny"],
    [`secret/metadata/${folder}/newest`]: ["deny"],
  });

  const { findings, not_checked } = await report({ environment, root }, stateOf({ a: "value-of-all value-of-newest" }));
  const pathless = await cli(["scan", "-"], { env: environment, input: stateOf({}) });

  t.deepEqual(columns(findings, "status"), [["previous"], ["current"]]);
  t.deepEqual(columns(not_checked, "reason"), [["deleted"], ["unreadable"], ["history_unreadable"]]);
  t.is(pathless.status, 1);
  t.regex(pathless.stderr, /On Vault.*--path/);
});

test("a store that fails for one secret fails the scan", async (t) => {
  const backend = await withSecret(t);
  await backend.set("/test/other", "value", "another-value");
  const proxy = await faultProxy(t, backend.environment);
  proxy.fault = ({ url }) => (url.includes("other") ? { status: 404 } : undefined);

  t.is((await scan({ ...backend, environment: proxy.environment }, stateOf({}))).status, 1);
});

test("a file that is not state or a plan is an error that quotes none of it", async (t) => {
  const backend = await withSecret(t);
  const state = stateOf({ secret, note: "é" });
  const refusals = [
    ["", /is empty/],
    [state.slice(0, -9), /not valid JSON/],
    ['{"version":4,"name":"canary"}', /not a state, a plan/],
    ['{"format_version":"1.0","valid":true}', /not a state, a plan/],
    ['{"format_version":"1.0"}', /there is no state/],
    ['{"version":3,"serial":1,"backend":{},"modules":[]}', /settings of a backend/],
    ['{"version":5,"serial":1,"resources":[]}', /newer format/],
    [zipSync({ "notes.txt": Buffer.from("canary") }), /not a state, a plan/],
    [zipSync({ tfplan: Buffer.from("canary") }), /cannot be read/],
    [Buffer.from(`\ufeff${state}`, "utf16le"), /UTF-16/],
    [Buffer.from(state, "latin1"), /not valid UTF-8/],
    [state.replace('"é"', "[".repeat(2000) + "]".repeat(2000)), /nested more than/],
  ];
  await Promise.all(
    refusals.map(async ([input, message]) => {
      const { status, stdout, stderr } = await scan(backend, input);
      t.deepEqual([status, stdout], [1, ""]);
      t.regex(stderr, /^"\S+\/state": /);
      t.regex(stderr, message);
      t.false(stderr.includes("canary"));
    }),
  );
});

test("an archive that would expand too far is refused, and so is one that misstates its size", async (t) => {
  const backend = await withSecret(t);
  function declaring(size) {
    const zip = Buffer.from(zipSync({ tfplan: Buffer.from([8, 3]), "tfconfig/a.tf": Buffer.from(`pad ${secret}`) }));
    if (size) zip.writeUInt32LE(size, zip.lastIndexOf("PK\x01\x02") + 24);
    return zip;
  }

  // Only the built program can load the HCL parser that places a finding.
  t.is((await cli(["scan", "-"], { env: backend.environment, input: declaring(undefined) })).status, 2);
  t.regex((await scan(backend, declaring(2 ** 31))).stderr, /expands to more than the limit of 384 MiB/);
  t.regex((await scan(backend, declaring(3))).stderr, /truncated or damaged/);
  t.regex((await scan(backend, declaring(undefined).subarray(0, -30))).stderr, /truncated or damaged/);
});

test("a byte-order mark changes nothing", async (t) => {
  const backend = await withSecret(t);
  const [plain, marked] = await Promise.all(["", "\ufeff"].map((mark) => scan(backend, mark + stateOf({ secret }))));
  t.is(marked.status, 2);
  t.is(marked.stdout.replace(/\S+state/, ""), plain.stdout.replace(/\S+state/, ""));
});

test("progress shows on a terminal, and is erased", async (t) => {
  const { environment } = await withSecret(t);
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "state"), stateOf({}));
  // Standard error claims to be a terminal, which spares the test a pseudo-terminal.
  writeFileSync(join(cwd, "terminal.cjs"), "process.stderr.isTTY = true;");

  const args = ["--require", "./terminal.cjs", cliPath, "scan", "state"];
  const { stderr } = await run(process.execPath, args, { cwd, env: environment });

  t.true(stderr.includes("Reading secrets 0/1"));
  t.true(stderr.endsWith("\r\x1b[K"));
});

onEachStore("a path that is a secret and has others below it stands for all of them", async (t, backend) => {
  const root = `${backend.root}/db`;
  await backend.set(root, "value", secret);
  await backend.set(`${root}/replica`, "value", "another-canary");

  const { findings } = await report({ ...backend, root }, stateOf({ a: secret, b: "another-canary" }));
  const { stdout } = await inProcess(["status", "--path", root], { env: backend.environment });

  t.deepEqual(findings.map(({ secret }) => secret).sort(), [root, `${root}/replica`]);
  t.regex(stdout, /\/db .*\/db\/replica |\/db\/replica .*\/db /s);
});

test("a secret that may not be read fails the scan, unless something was found", async (t) => {
  const backend = await vaultFixture.open(t);
  for (const name of ["open", "closed"]) await backend.set(`${backend.root}/${name}`, "password", secret + name);
  const [data, metadata] = ["data", "metadata"].map((section) => `secret/${section}/${backend.folder}`);
  const environment = await backend.vault.as({ [`${metadata}/*`]: ["list", "read"], [`${data}/open`]: ["read"] });
  const limited = { ...backend, environment };

  const blind = await scan(limited, stateOf({ a: `${secret}closed` }));
  t.is(blind.status, 1);
  t.regex(blind.stdout, /closed: does not exist, or this identity may not read it/);
  t.is((await scan(limited, stateOf({ a: `${secret}open` }), ["--strict"])).status, 2);
  t.is((await scan(backend, stateOf({}), ["--strict"])).status, 0);
});
