import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import test from "ava";
import { faultProxy } from "../support/fault-proxy.js";
import { cli, run, succeeded, temporaryFolder } from "../support/process.js";
import { vaultFixture } from "../support/stores.js";
import { workspace } from "../support/workspace.js";

/** Under `env`, each Node process appends what it loaded to a file, which `starts` reads back. */
function recording() {
  const folder = temporaryFolder();
  const script = `const fs = require("fs"), read = fs.readFileSync, files = [];
fs.readFileSync = (path, ...rest) => (files.push(String(path)), read(path, ...rest));
process.on("exit", () => fs.appendFileSync(__dirname + "/log", JSON.stringify({ files, builtIn: process.moduleLoadList }) + "\\n"));`;
  writeFileSync(join(folder, "record.cjs"), script);
  const starts = () =>
    readFileSync(join(folder, "log"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { env: { NODE_OPTIONS: `--require ${join(folder, "record.cjs")}` }, starts };
}

const isCache = (path) => path.includes(".code-cache");
const codeIn = (files) =>
  files
    .filter((path) => path.endsWith(".cjs") && !isCache(path))
    .map((path) => readFileSync(path, "utf8"))
    .join();

test("only the start that reads loads a store, and none loads a heavy library", async (t) => {
  const { root, set, environment } = await vaultFixture.open(t);
  await set(`${root}/a`, "value", "x");
  const { env, starts } = recording();
  const ws = await workspace("tofu", environment, `data "credhub_value" "a" { name = "${root}/a" }`);

  await ws.plan([], env);

  const loaded = starts().map(({ files, builtIn }) => {
    const code = codeIn(files);
    t.notRegex(code, /AsnConvert|ts_parser_new|SocksClient|AssumeRole|curve25519|loadPackageDefinition=/);
    t.deepEqual(
      [...new Set(code.match(/(?<="node_modules\/)(@[\w-]+\/)?[\w-]+/g))]
        .filter((name) => !["node-vault", "debug", "ms"].includes(name))
        .sort(),
      ["@grpc/grpc-js", "@js-sdsl/ordered-map", "long", "protobufjs"],
    );
    t.notRegex(builtIn.join(), /undici/);
    t.true(files.some(isCache));
    return code.includes("x-vault-token");
  });
  t.deepEqual(loaded, [false, false, true]);
  t.is(starts()[0].files.filter(isCache).length, 1);
});

test("the key provider loads no other command", async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const { env, starts } = recording();
  const options = { env: { ...environment, ...env }, input: "null" };

  await succeeded(cli(["key", "init", "--name", `${root}/key`], options));
  await succeeded(cli(["key-provider", "--name", `${root}/key`], options));

  t.deepEqual(
    starts().map(({ files }) => codeIn(files).includes('command("rotate-ca')),
    [true, false],
  );
});

test("the HCL parser is loaded only when there is HCL to read", async (t) => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "main.tf"), 'terraform {\n  backend "http" {}\n}\n');
  const { env, starts } = recording();

  for (const command of [["./script.sh"], ["terraform", "plan"]])
    await cli(["exec", "--state", "app.tfstate", "--", ...command], { cwd, env });

  t.deepEqual(
    starts().map(({ files }) => codeIn(files).includes("ts_parser_new")),
    [false, true],
  );
});

test("a code cache is used only beside the installed plugin, and only if nobody else could write it", async (t) => {
  const [folder] = JSON.parse((await succeeded(cli(["install", "--json", "--dir", temporaryFolder()]))).stdout).folders;
  const cache = join(dirname(folder), ".code-cache");
  async function usesCache(plugin) {
    const { env, starts } = recording();
    t.regex(
      (await run(process.execPath, [join(plugin, "plugin.cjs")], { env, cwd: dirname(folder) })).stderr,
      /This is a plugin/,
    );
    return starts()[0].files.some(isCache);
  }
  const copy = join(temporaryFolder(), "copy");
  cpSync(folder, copy, { recursive: true });

  t.true(await usesCache(folder));
  t.false(await usesCache(copy));
  for (const path of readdirSync(cache, { recursive: true }).filter((name) => name.endsWith(".cjs")))
    writeFileSync(join(cache, path), "from another Node");
  t.true(await usesCache(folder));
  for (const path of readdirSync(cache, { recursive: true }).filter((name) => name.endsWith(".cjs"))) {
    rmSync(join(cache, path));
    // A folder in the file's place cannot be read, even by root.
    mkdirSync(join(cache, path));
  }
  t.true(await usesCache(folder));
  chmodSync(cache, 0o777);
  t.false(await usesCache(folder));
});

test("a secret costs one request to create, one to refresh, and one to read with its ephemeral", async (t) => {
  const { root, environment } = await vaultFixture.open(t);
  const proxy = await faultProxy(t, environment);
  const many = (header, body) => `${header} "it" {\n count = 20\n ${body}\n}\n`;
  const name = `name = "${root}/\${count.index}"`;
  const counted = async (running) => {
    proxy.requests.length = 0;
    await running();
    const secrets = proxy.requests.filter(({ url }) => url.includes("/data/")).length;
    t.true(proxy.requests.length - secrets <= 3);
    return secrets;
  };
  const writer = await workspace(
    "tofu",
    proxy.environment,
    many('resource "credhub_generic"', `${name}\n type = "value"\n data_value_wo = "x"`),
  );
  const reader = await workspace(
    "tofu",
    proxy.environment,
    many('data "credhub_value"', name) +
      many('ephemeral "credhub_value"', "cred_id = data.credhub_value.it[count.index].id"),
  );

  t.deepEqual([await counted(writer.apply), await counted(writer.plan), await counted(reader.plan)], [20, 20, 20]);
});
