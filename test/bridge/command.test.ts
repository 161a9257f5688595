import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "ava";
import { cliPath } from "../../scripts/paths.js";
import { platform } from "../../src/hosts/install/names.js";
import { onEachHost } from "../support/matrix.js";
import { cli, run, succeeded, temporaryFolder } from "../support/process.js";
import { workspace } from "../support/workspace.js";
import { bridgedSource, originalMirror, requiring } from "./real-providers.js";

const twin = `resource "local_sensitive_file" "it" {
  filename           = "out.txt"
  content_wo         = "a text"
  content_wo_version = 1
}`;

const initialised = (host, hcl = "", mirrors = [originalMirror("local")]) =>
  workspace(host, {}, hcl, {
    requirements: requiring({ credhub: null, local: "hashicorp/local" }),
    mirrors,
    launch: true,
  });

const bridge = (ws, args, env = {}) => cli(["bridge", ...args], { cwd: ws.folder, env });
const report = async (...args) =>
  JSON.parse((await succeeded(bridge(args[0], [...args[1], "--json"], args[2]))).stdout);

onEachHost("the printed steps take a configuration and its state to the bridge", async (t, host) => {
  const ws = await initialised(host, twin.replace(/_wo .*/s, ' = "a text"\n}'));
  await ws.apply();
  // Without a CLI configuration, the host searches the mirror in the home folder.
  const env = { HOME: temporaryFolder(), TF_CLI_CONFIG_FILE: undefined };

  const { stdout } = await succeeded(bridge(ws, ["hashicorp/local"], env));
  ws.write("versions.tf", /^terraform \{.*^\}$/ms.exec(stdout)[0]);
  ws.configure(twin);
  const steps = [...stdout.matchAll(new RegExp(`^ {2}${host} (.*)`, "gm"))].map(([, line]) => line.split(" "));
  t.deepEqual(
    steps.map(([command]) => command),
    ["state", "init"],
  );
  await ws.must(steps[0].toSpliced(2, 0, "-auto-approve"), env);
  await ws.must(steps[1], env);

  t.regex((await ws.apply()).stdout, /0 added, 1 changed, 0 destroyed/);
  t.regex(stdout, /3 arguments gained a twin/);
  const [hash] = /h1:\S+/.exec(stdout);
  t.regex(ws.read(".terraform.lock.hcl"), /bridged\/local" \{\s+version += "2.9.0"/);
  t.true(ws.read(".terraform.lock.hcl").includes(hash));

  // The folder now locks only the bridged package, which has the provider inside.
  t.like(await report(ws, ["hashicorp/local"], env), { hash, isLockStale: false });
  const more = await report(ws, ["hashicorp/local", "--argument", "local_file.content"], env);
  t.true(more.isLockStale && more.added.includes("local_file.content"));
  t.regex((await ws.fails("plan")).text, /checksums/);
});

test("another home, umask, folder and way of saving the lock file give the same hash", async (t) => {
  const [first, second] = [await initialised("tofu"), await initialised("tofu")];
  const lock = second.read(".terraform.lock.hcl");
  second.write(".terraform.lock.hcl", `\ufeff# provider "a/b/c" {\n${lock}`.replaceAll("\n", "\r\n"));
  const asked = ["local_file.content", "local_file.filename"];
  const options = (names) => names.flatMap((name) => ["--argument", name]);
  const command = [process.execPath, cliPath, "bridge", " HashiCorp/Local", "--json", ...options(asked.toReversed())];

  const { hash } = await report(first, ["hashicorp/local", "--dir", temporaryFolder(), ...options(asked)]);
  const env = { HOME: temporaryFolder(), TZ: "Asia/Tokyo" };
  const other = await succeeded(
    run("sh", ["-c", 'umask 077 && exec "$@"', "sh", ...command], { cwd: second.folder, env }),
  );

  t.is(JSON.parse(other.stdout).hash, hash);
});

onEachHost("under the original address, a module needs no change, and no other folder is affected", async (t, host) => {
  const ws = await initialised(host);
  ws.write("child/main.tf", `${requiring({ credhub: null, local: "hashicorp/local" })}${twin}`);
  ws.configure('module "child" { source = "./child" }');
  const env = { HOME: temporaryFolder(), TF_CLI_CONFIG_FILE: undefined };

  const { stdout } = await succeeded(bridge(ws, ["hashicorp/local", "--source", "hashicorp/local"], env));
  t.deepEqual(readdirSync(env.HOME), []);
  t.regex(stdout, /Delete that provider's block/);
  ws.write(".terraform.lock.hcl", "");
  await ws.must(["init"], env);
  await ws.apply();

  t.is(ws.read("out.txt"), "a text");
});

test("bad input is refused by name, and nothing is installed", async (t) => {
  const own = temporaryFolder();
  cpSync(originalMirror("local"), own, { recursive: true });
  const ws = await initialised("tofu", "", [own]);
  const mirror = temporaryFolder();
  async function refused(args, message, place = ws) {
    const { status, stderr } = await bridge(place, [...args, "--dir", mirror]);
    t.is(status, 1);
    t.regex(stderr, message);
  }
  const installed = join(own, "registry.opentofu.org/hashicorp/local/2.9.0", platform);

  await refused(["hashicorp/local"], /no \.terraform\.lock\.hcl here/, { folder: temporaryFolder() });
  await refused(["../local"], /is no source address/);
  await refused(["hashicorp/aws"], /does not have "hashicorp\/aws"\. It has registry\.opentofu\.org\/hashicorp\/local/);
  await refused(["hashicorp/local", "--source", "example.test/a/other"], /Write \[HOST\/\]NAMESPACE\/local/);
  await refused(["hashicorp/local", "--argument", "local_file.it.content"], /"local_file.it.content" is no argument/);
  await refused(["hashicorp/local", "--argument", "local_file.content_md5"], /is no argument/);
  appendFileSync(join(installed, "terraform-provider-local_v2.9.0"), "changed");
  await refused(["hashicorp/local"], /does not match the checksums/);
  rmSync(ws.path(".terraform"), { recursive: true });
  await refused(["hashicorp/local"], /is locked, but not installed/);

  t.deepEqual(readdirSync(mirror), []);
});

test("a program that is no provider, or offers no TLS, is refused", async (t) => {
  for (const [script, message] of [
    ["exit 3", /It ended at once, with status 3/],
    ["echo '1|5|unix|/nowhere|grpc|'; exec sleep 3600", /does not offer plugin protocol 5 or 6 over mutual TLS/],
  ]) {
    const mirror = temporaryFolder();
    const folder = join(mirror, "registry.opentofu.org/hashicorp/local/1.0.0", platform);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "terraform-provider-local"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

    t.regex(
      (await bridge(await initialised("tofu", "", [mirror]), ["hashicorp/local", "--dir", mirror])).stderr,
      message,
    );
    t.false(existsSync(join(mirror, bridgedSource("local"))));
  }
});
