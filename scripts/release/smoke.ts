// The smoke test installs from this platform's CLI archive and applies the demo. Unlike the other tests it needs no
// Unix shell, so it can check every platform's archive.
// Usage: smoke.ts [FOLDER], with tofu on PATH.
import { ok } from "node:assert";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { executableSuffix, platform, version } from "../../src/hosts/install/names.js";
import { root } from "../paths.js";
import { cliName } from "./archives.js";

const archive = join(process.argv[2] ?? join(root, "release"), `${cliName}_${version}_${platform}.zip`);
const cwd = mkdtempSync(join(tmpdir(), "credhub-tf-smoke-"));
process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
for (const [name, data] of Object.entries(unzipSync(readFileSync(archive))))
  writeFileSync(join(cwd, name), data, { mode: 0o755 });

const cli = join(cwd, cliName + executableSuffix);
const inherited = Object.entries(process.env).filter(([name]) => !/^(CREDHUB|VAULT|BAO|TF)_/.test(name));
const env = Object.fromEntries(inherited);
const run = (command: string, ...args: string[]) => execFileSync(command, args, { cwd, env, stdio: "inherit" });

const credentials = [{ name: "/demo/db/password", type: "password", value: "smoke-canary" }];
writeFileSync(join(cwd, "secrets.json"), JSON.stringify({ credentials }));
copyFileSync(join(root, "examples/demo/main.tf"), join(cwd, "main.tf"));
run(cli, "install", "--dir", "plugins");
run("tofu", "init", "-plugin-dir=plugins");
run(cli, "dev-server", "--load", "secrets.json", "--", "tofu", "apply", "-auto-approve");

const state = readFileSync(join(cwd, "terraform.tfstate"), "utf8");
ok(state.includes("/demo/app/settings"), "The resource is missing from state.");
ok(!state.includes("smoke-canary"), "The secret reached state.");
