import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startDevServer } from "../src/dev-server/server.js";
import { textMember } from "../src/secrets/credential.js";
import { openStore } from "../src/stores/factory.js";
import { Environment } from "../src/stores/setting-sources.js";
import { cliPath, root, toolsBin } from "./paths.js";

// The folder doubles as the home folder, so the user's own is left alone.
const folder = mkdtempSync(join(tmpdir(), "credhub-tf-demo-"));
const server = await startDevServer();
const env = { PATH: process.env.PATH, HOME: folder, CHECKPOINT_DISABLE: "1", ...server.environment };
const store = await openStore({}, { signal: new AbortController().signal }, new Environment(env));
const step = (text: string) => console.log(`\n=== ${text}`);

async function run(command: string, args: string[], { quiet = false, expected = 0 } = {}): Promise<void> {
  const child = spawn(command, args, { cwd: folder, env, stdio: ["ignore", quiet ? "ignore" : "inherit", "inherit"] });
  await once(child, "exit");
  if (child.exitCode !== expected) throw new Error(`${args.join(" ")} ended with status ${child.exitCode}`);
}

async function rotate(replaces: string | null) {
  return store.generator.generate(
    "/demo/db/password",
    { type: "password", parameters: {} },
    { replaces, metadata: null },
  );
}

function check(claim: string, holds: boolean): void {
  if (!holds) throw new Error(`Not true: ${claim}`);
  console.log(`ok  ${claim}`);
}

try {
  const tofu = join(toolsBin, "tofu");
  cpSync(join(root, "examples/demo/main.tf"), join(folder, "main.tf"));
  step(`The dev server, a stand-in for CredHub, holds a password at ${server.url}`);
  const first = await rotate(null);

  step("credhub-tf install, tofu init, tofu apply (examples/demo/main.tf)");
  await run(process.execPath, [cliPath, "install"], { quiet: true });
  await run(tofu, ["init"], { quiet: true });
  await run(tofu, ["apply", "-auto-approve"]);

  step("The password is rotated outside Terraform. The next plan notices");
  const second = await rotate(first.id);
  await run(tofu, ["plan", "-detailed-exitcode", "-out=saved.plan"], { expected: 2 });
  await run(tofu, ["apply", "saved.plan"]);

  step("What state holds");
  await run(tofu, ["state", "show", "data.credhub_password.db"]);
  const saved = ["terraform.tfstate", "terraform.tfstate.backup"]
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join();
  const delivered = textMember((await store.read("/demo/app/settings")).value.reveal(), "password");
  console.log();
  check("the write-only consumer has the new password", delivered === second.value.reveal());
  check("state holds a fingerprint", saved.includes("version-sha256:"));
  check(
    "state and its backup hold neither password",
    [first, second].every(({ value }) => !saved.includes(String(value.reveal()))),
  );
} finally {
  store.server.close();
  await server.close();
  rmSync(folder, { recursive: true, force: true });
}
