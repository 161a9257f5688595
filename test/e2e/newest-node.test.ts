import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import test from "ava";
import { cliPath, toolsBin } from "../../scripts/paths.js";
import { heapFlags } from "../../src/plugin/heap.js";
import { cleanEnvironment, run, succeeded, temporaryFolder } from "../support/process.js";
import { devServer, vaultFixture } from "../support/stores.js";
import { consumer, workspace } from "../support/workspace.js";

const PATH = [join(toolsBin, "newest-node"), cleanEnvironment.PATH].join(delimiter);

/** Under `env`, every Node process records its version and command, and fails on a deprecated call. */
function watched() {
  const folder = temporaryFolder();
  const [script, log] = [join(folder, "record.cjs"), join(folder, "log")];
  const line = '`${process.versions.node} ${process.argv.slice(1).join(" ")}\\n`';
  writeFileSync(script, `require("node:fs").appendFileSync(${JSON.stringify(log)}, ${line});`);
  return {
    env: { PATH, NODE_OPTIONS: `--throw-deprecation --require ${JSON.stringify(script)}` },
    processes: () => readFileSync(log, "utf8").trim().split("\n"),
  };
}

const mainJob = (name) => `
data "credhub_value" "db" { name = "${name}" }
ephemeral "credhub_value" "db" { cred_id = data.credhub_value.db.id }
${consumer("app", { db: "ephemeral.credhub_value.db.value" }, "data.credhub_value.db.revision")}`;

for (const [store, open] of Object.entries({ credhub: devServer, vault: vaultFixture.open })) {
  test(`${store}: the plugin, the CLI and the key provider do the main job on the newest Node`, async (t) => {
    const { root, set, environment } = await open(t);
    await set(`${root}/db`, "value", "canary");
    const { env, processes } = watched();
    const ws = await workspace("tofu", { ...environment, ...env }, mainJob(`${root}/db`));
    const ours = (...args) => succeeded(run("node", [cliPath, ...args], { cwd: ws.folder, env: ws.env }));
    const key = ["--name", `${root}/state-key`];

    await ours("key", "init", ...key);
    await ours("exec", ...key, "--", "tofu", "apply", "-auto-approve");
    const { stdout, stderr } = await ours("state", "decrypt", ...key, "terraform.tfstate");

    t.is(ws.read("db.received"), "canary");
    t.regex(ws.read("terraform.tfstate"), /"encrypted_data"/);
    t.regex(stdout, /version-sha256:/);
    t.notRegex(stdout, /canary/);
    t.notRegex(stderr, /Warning:/);
    for (const program of [/terraform-provider-credhub_v/, / key-provider/, / exec /])
      t.true(processes().some((line) => program.test(line)));
    for (const line of processes()) t.true(Number.parseInt(line, 10) >= 26, line);
  });
}

test("terraform: the main job runs against the dev server on the newest Node", async (t) => {
  const ws = await workspace("terraform", watched().env, mainJob("/db"));
  ws.write("secrets.json", JSON.stringify({ credentials: [{ name: "/db", type: "value", value: "canary" }] }));
  const args = ["dev-server", "--load", "secrets.json", "--", "terraform", "apply", "-auto-approve"];

  await succeeded(run("node", [cliPath, ...args], { cwd: ws.folder, env: ws.env }));

  t.is(ws.read("db.received"), "canary");
  t.notRegex(ws.read("terraform.tfstate"), /canary/);
});

test("this Node and the newest know the flags that keep the plugin's heap small", async (t) => {
  for (const node of [process.execPath, join(toolsBin, "newest-node", "node")]) {
    const status = async (...flags) => (await run(node, [...flags, "--eval", ""])).status;
    t.deepEqual([await status(...heapFlags), await status("--no-such-heap-flag=1")], [0, 9]);
  }
});
