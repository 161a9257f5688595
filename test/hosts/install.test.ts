import { appendFileSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { toolsBin } from "../../scripts/paths.js";
import { copyBuild } from "../support/build.js";
import { onEachHost } from "../support/matrix.js";
import { cli, run, succeeded, temporaryFolder } from "../support/process.js";
import { daysLater, workspace } from "../support/workspace.js";

onEachHost("the printed block initialises, and the printed advice mends a stale lock file", async (t, host) => {
  const mirror = join(temporaryFolder(), "it's here");
  const install = (...more) => succeeded(cli(["install", "--dir", mirror, "--source", "Example/credhub", ...more]));
  const { stdout } = await install();
  const ws = await workspace(host, {}, /^terraform \{.*^\}$/ms.exec(stdout)[0], { init: false, requirements: "" });
  const init = ["init", `-plugin-dir=${mirror}`];
  for (const folder of JSON.parse((await install("--json")).stdout).folders)
    appendFileSync(join(folder, "plugin.cjs"), "\n");
  await ws.must(init);

  await install();
  t.regex((await ws.fails(...init)).text, /checksums/);
  ws.write(".terraform.lock.hcl", "");
  await ws.must(init);

  t.regex(stdout, /Delete this provider's block from that file/);
  t.true(stdout.includes("it'\\''s here'"));
  t.deepEqual(readdirSync(mirror), ["registry.opentofu.org", "registry.terraform.io"]);
});

onEachHost("a lock file holds for an install with another home, umask, folder, time and platform", async (t, host) => {
  const [elsewhere, HOME] = [join(temporaryFolder(), "another place"), temporaryFolder()];
  copyBuild(elsewhere);
  writeFileSync(join(elsewhere, "plugin", ".DS_Store"), "left by a file manager");
  utimesSync(join(elsewhere, "plugin", "plugin.cjs"), 1e9, 1e9);
  const preload = join(HOME, "other-processor.cjs");
  writeFileSync(preload, 'Object.defineProperty(process, "arch", { value: "riscv64" });');
  const install = (...nodeOptions) => {
    const command = [process.execPath, ...nodeOptions, join(elsewhere, "cli", "credhub-tf.cjs"), "install"];
    const env = { HOME, TZ: "Asia/Tokyo", ...daysLater(400) };
    return succeeded(run("sh", ["-c", 'umask 077 && exec "$@"', "sh", ...command], { cwd: HOME, env }));
  };
  await install();
  await install("--require", preload);
  const mirror = join(HOME, ".terraform.d", "plugins");
  const [first, second] = [await workspace(host, {}), await workspace(host, {}, "", { init: false })];

  await second.must(["init", `-plugin-dir=${mirror}`]);
  await second.must(["providers", "lock", `-fs-mirror=${mirror}`, `-platform=${process.platform}_riscv64`]);

  t.is(first.read(".terraform.lock.hcl").match(/"h1:/g).length, 1);
  t.is(second.read(".terraform.lock.hcl"), first.read(".terraform.lock.hcl"));
});

onEachHost("without Node, the error names Node and the release archive", async (t, host) => {
  const ws = await workspace(host, {}, 'data "credhub_identity" "me" {}');

  const { status, text } = await ws.attempt(["validate"], { PATH: toolsBin });

  t.is(status, 1);
  t.regex(text, /Node was not found on PATH.* use the release archive/);
});

test("a source that is no address is refused, and nothing is written", async (t) => {
  const mirror = temporaryFolder();
  for (const source of ["../../credhub", "credhub", "a/b/other", 'a"/credhub']) {
    const { status, stderr } = await cli(["install", "--dir", mirror, "--source", source]);
    t.is(status, 1);
    t.regex(stderr, /is no source address/);
  }
  t.deepEqual(readdirSync(mirror), []);
});
