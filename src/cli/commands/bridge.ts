import { basename, resolve } from "node:path";
import type { Command } from "commander";
import { assignments, block } from "../../hosts/hcl/write.js";
import type { Bridged } from "../../hosts/install/bridge.js";
import { printable, shellWord } from "../../secrets/text.js";
import { repeated } from "../arguments.js";
import { counted, example, printJson } from "../output.js";

interface Options {
  dir?: string;
  source?: string;
  argument?: string[];
  json?: boolean;
}

export function addBridge(program: Command): void {
  program
    .command("bridge")
    .description("Install another provider with a write-only twin for each of its sensitive arguments.")
    .argument("<provider>", "the source address of a provider that init has installed in this folder")
    .option("--dir <directory>", "a filesystem mirror (default: one that both tools search unprompted)")
    .option("--source <address>", "the bridged provider's source address (default: terraform.local/bridged/TYPE)")
    .option(
      "--argument <type.path>",
      "also give a twin to this argument, which is not marked sensitive (repeatable)",
      repeated,
    )
    .option("--json", "print the result as JSON, with every argument that has a twin")
    .addHelpText(
      "after",
      example("credhub-tf bridge hashicorp/aws --argument aws_lambda_function.environment.variables"),
    )
    .action(bridge);
}

async function bridge(provider: string, { dir, source, argument = [], json }: Options): Promise<void> {
  const { installBridge } = await import("../../hosts/install/bridge.js");
  const bridged = await installBridge(provider, { dir, source, arguments: argument });
  if (json) return printJson(bridged);
  const paragraphs = [...describeTwins(bridged), ...nextSteps(bridged, dir !== undefined)];
  console.log(paragraphs.join("\n\n").replace(/[^\n]+/g, printable));
}

function describeTwins({ original, version, mirror, hash, added, own, refused }: Bridged): string[] {
  const summary = `Installed ${original} ${version}, bridged, in ${mirror}
Its checksum is ${hash}

${counted(added.length, "argument")} gained a twin, and ${own.length} had one already. Add --json to list them.`;
  if (refused.length === 0) return [summary];
  const lines = refused.map(({ argument, reason }) => `  ${argument} (${reason})`);
  return [summary, [`${refused.length} could not get one:`, ...lines].join("\n")];
}

function nextSteps({ original, source, version, mirror, isLockStale }: Bridged, hasOwnMirror: boolean): string[] {
  const host = original.startsWith("registry.terraform.io/") ? "terraform" : "tofu";
  const requirement = assignments({ [basename(original)]: { source, version } });
  const keepsAddress = original === source || original.endsWith(`/${source}`);
  const moveState = `If there is state, move it to the new address, in each workspace:
  ${host} state replace-provider ${original} ${source}`;
  const staleLock = `.terraform.lock.hcl pins another package at this address. Delete that provider's block from it.
If the package was bridged on another platform, add the checksum above to the block's hashes instead.`;
  const init =
    hasOwnMirror && mirror !== resolve("terraform.d", "plugins")
      ? `Then run this, with a -plugin-dir for each folder of providers:\n  ${host} init -plugin-dir=${shellWord(mirror)}`
      : `Then run:\n  ${host} init
If your CLI configuration has a provider_installation block, list the folder above in it as a filesystem_mirror.`;
  return [
    keepsAddress
      ? "The address is the same, so state needs no step:"
      : "Put this in every module that uses the provider:",
    block(["terraform"], block(["required_providers"], requirement)),
    ...(keepsAddress ? [] : [moveState]),
    ...(isLockStale ? [staleLock] : []),
    init,
  ];
}
