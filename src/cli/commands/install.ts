import type { Command } from "commander";
import { stringLiteral } from "../../hosts/hcl/write.js";
import { version } from "../../hosts/install/names.js";
import { defaultSource } from "../../hosts/install/provider-source.js";
import { shellWord } from "../../secrets/text.js";
import { example, printJson } from "../output.js";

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
  const { installPlugin } = await import("../../hosts/install/install.js");
  const { mirror, folders } = await installPlugin(source, dir);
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
      source  = ${stringLiteral(source)}
      version = "${version}"
    }
  }
}

${mirrorHint}

If init says that the package does not match the checksums in .terraform.lock.hcl, the lock file is from
another build. Delete this provider's block from that file, then run init again.`);
}
