import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { onEachHost } from "../support/matrix.js";
import { cli, succeeded, temporaryFolder } from "../support/process.js";
import { workspace } from "../support/workspace.js";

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

test("a source that is no address is refused, and nothing is written", async (t) => {
  const mirror = temporaryFolder();
  for (const source of ["../../credhub", "credhub", "a/b/other", 'a"/credhub']) {
    const { status, stderr } = await cli(["install", "--dir", mirror, "--source", source]);
    t.is(status, 1);
    t.regex(stderr, /is no source address/);
  }
  t.deepEqual(readdirSync(mirror), []);
});
