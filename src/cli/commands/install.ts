import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { hclString } from "../../hosts/encryption-config.js";
import { fullAddresses } from "../../hosts/install/addresses.js";
import { platform, version } from "../../hosts/install/names.js";
import { defaultSource } from "../../hosts/install/provider-source.js";
import { fileError } from "../errors.js";
import { example, printJson, shellWord } from "../output.js";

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
  const { pluginWriter, writeCodeCaches } = await import("../../hosts/install/plugin-files.js");
  const fill = pluginWriter();
  const mirror = dir === undefined ? defaultMirror() : resolve(dir.replace(/^~(?=\/|$)/, homedir()));
  const folders = fullAddresses(source).map((address) => join(mirror, address, version, platform));
  for (const folder of folders) {
    await placePlugin(mirror, folder, fill).catch((error: unknown) => {
      throw fileError("write", folder, error);
    });
  }
  await writeCodeCaches(folders);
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

function defaultMirror(): string {
  if (process.platform !== "win32") return join(homedir(), ".terraform.d", "plugins");
  return join(process.env.APPDATA ?? join(homedir(), "AppData", "Roaming"), "terraform.d", "plugins");
}

async function placePlugin(mirror: string, folder: string, fill: (folder: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  const staging = await mkdtemp(join(mirror, ".installing-"));
  try {
    const fresh = join(staging, "new");
    await mkdir(fresh);
    await fill(fresh);
    await rm(folder, { recursive: true, force: true });
    await rename(fresh, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
