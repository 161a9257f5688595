import { chmod, cp, mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { hclString } from "../encryption/configuration.js";
import { quoted } from "../secrets/text.js";
import { CommandError, fileError } from "./errors.js";
import { example, printJson, shellWord } from "./output.js";
import { defaultSource } from "./provider-source.js";

const { version } = manifest;
const platform = `${process.platform}_${{ x64: "amd64", ia32: "386" }[String(process.arch)] ?? process.arch}`;
// A source without a host means the default registry, which differs between the two tools.
const defaultHosts = ["registry.opentofu.org", "registry.terraform.io"];

export function addInstall(program: Command): void {
  program
    .command("install")
    .description("Put the provider plugin where Terraform and OpenTofu find it.")
    .option("--dir <directory>", "a filesystem mirror (default: the one that both tools search unprompted)")
    .option("--source <address>", "the provider's source address", defaultSource)
    .option("--json", "print the result as JSON")
    .addHelpText("after", example("credhub-tf install && tofu init"))
    .action(install);
}

async function install({ dir, source, json }: { dir?: string; source: string; json?: boolean }): Promise<void> {
  if (process.platform === "win32") {
    throw new CommandError("Windows cannot start the plugin as a Node script. Use the release archive for Windows.");
  }
  const mirror =
    dir === undefined ? join(homedir(), ".terraform.d", "plugins") : resolve(dir.replace(/^~(?=\/|$)/, homedir()));
  const folders = fullAddresses(source).map((address) => join(mirror, address, version, platform));
  for (const folder of folders) {
    await placePlugin(mirror, folder).catch((error: unknown) => {
      throw fileError("write", folder, error);
    });
  }
  if (json) return printJson({ source, version, mirror, folders });

  const mirrorHint =
    dir === undefined
      ? "If your CLI configuration has a provider_installation block, list that folder in it as a filesystem_mirror."
      : `Then run: tofu init -plugin-dir=${shellWord(mirror)}`;
  console.log(`Installed version ${version} in ${mirror}

Add this to your configuration:

terraform {
  required_providers {
    credhub = {
      source  = ${hclString(source)}
      version = "${version}"
    }
  }
}

${mirrorHint}

If init says that the package does not match the checksums in .terraform.lock.hcl, the lock file is from
another build. Delete this provider's block from that file, then run init again.`);
}

function fullAddresses(source: string): string[] {
  const address = source.trim().toLowerCase();
  const match = /^([a-z0-9][a-z0-9.-]*(?::\d+)?\/)?[a-z0-9][a-z0-9-]*\/credhub$/.exec(address);
  if (!match)
    throw new CommandError(`${quoted(source)} is no source address for this provider. Write [HOST/]NAMESPACE/credhub.`);
  return match[1] ? [address] : defaultHosts.map((host) => `${host}/${address}`);
}

/** Nothing here depends on the machine, so the hash in a lock file holds for the whole team. */
async function placePlugin(mirror: string, folder: string): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  const staging = await mkdtemp(join(mirror, ".installing-"));
  try {
    const fresh = join(staging, "new");
    const launcher = join(fresh, `terraform-provider-credhub_v${version}`);
    await cp(join(import.meta.dirname, "..", "plugin"), fresh, { recursive: true });
    await writeFile(launcher, '#!/usr/bin/env node\nrequire("./plugin.cjs");\n');
    await chmod(launcher, 0o755);
    // Otherwise a package.json further up would decide how Node reads the launcher.
    await writeFile(join(fresh, "package.json"), '{ "type": "commonjs" }\n');
    await rm(folder, { recursive: true, force: true });
    await rename(fresh, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
