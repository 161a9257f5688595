import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { buffer, text } from "node:stream/consumers";
import type { KeyOptions } from "../encryption/key-options.js";
import { withKeyring } from "../encryption/key-options.js";
import { versionOf } from "../encryption/metadata.js";
import { UserError } from "../secrets/user-error.js";
import { isUrl, nameOf } from "../state/addresses/address.js";
import type { WorkspaceOption } from "../state/addresses/workspaces.js";
import { namingSource } from "../state/input.js";
import { findLeftovers } from "../state/leftovers.js";
import { withLocation } from "../state/locations/open-location.js";
import { rewrite } from "../state/rewrite.js";
import { expandSources, forEachSource, uncoveredWorkspaces } from "../state/sources.js";
import { withNextSerial } from "../state/state-file.js";
import type { StartProgress } from "../stores/progress.js";
import { encryptionHcl, keyProviderCommand, type MigrationOptions } from "./encryption-config.js";
import { requireOpenTofu } from "./host-program.js";
import { initialisedBackend } from "./init-records.js";

export type RekeyOptions = KeyOptions & MigrationOptions & { tofu: string };

/**
 * The state is pulled and pushed through pipes, which works whatever backend the current folder has. A remote backend
 * skips a write that changes nothing, so the serial goes up by one. The push has no -force, so it fails if someone has
 * written since the pull.
 */
export async function rekeyBackend(options: RekeyOptions): Promise<void> {
  await requireOpenTofu(options.tofu);
  const command = keyProviderCommand(options);

  async function tofu(step: string, args: string[], configuration: string, input?: Buffer): Promise<Buffer> {
    const child = spawn(options.tofu, args, { env: { ...process.env, TF_ENCRYPTION: configuration } });
    child.stdin.on("error", () => {}).end(input);
    const [output, errors] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]);
    if (child.exitCode === 0) return output;
    const hint = errors.includes("Unencrypted method is forbidden")
      ? "\nThe module enforces encryption. Remove its encryption block first."
      : "";
    throw new UserError(`Cannot ${step}: "tofu ${args.join(" ")}" failed.\n${errors.trim()}${hint}`);
  }

  const configuration = encryptionHcl({ ...options, command });
  const state = await tofu("read the state", ["state", "pull"], configuration);
  if (!state.includes("{"))
    throw new UserError(
      "This folder's backend holds no state. Check the folder and the workspace. " +
        'In a Terragrunt unit, put "terragrunt exec --in-download-dir --" before this command.',
    );
  // OpenTofu prints its warnings before the state, on the same stream.
  const start = state.indexOf("{") === 0 ? 0 : state.indexOf("\n{") + 1;
  await tofu("write the state", ["state", "push", "-"], configuration, withNextSerial(state.subarray(start)));

  // The key provider sees the stored metadata, so a strict read confirms the new key on any backend.
  if (options.toPlaintext) return;
  const strict = encryptionHcl({ command: [...command, "--current-only"] });
  await tofu("confirm that the stored state is on the current key", ["state", "pull"], strict);
}

/** A local backend keeps its state in terraform.tfstate, unless its block gives another path. */
async function localStatesOfThisFolder(): Promise<string[]> {
  const path = (await initialisedBackend("."))?.config.path;
  return path ? ["terraform.tfstate", path] : ["terraform.tfstate"];
}

/**
 * The given states are encrypted again with the key's current version. If none is given, the state of this folder's
 * backend is rekeyed. The result lists the copies beside them that are still in plaintext or on another key version.
 */
export async function rekeyState(given: string[], options: RekeyOptions & WorkspaceOption, start: StartProgress) {
  if (given.length === 0 && options.workspace !== undefined)
    throw new UserError("--workspace needs an address. For this folder's backend, set TF_WORKSPACE instead.");
  const sources = await expandSources(given, options);
  return withKeyring(options, async (keyring) => {
    const current = await keyring.primary.newDataKey();
    if (sources.length === 0) await rekeyBackend(options);
    const outcomes = await forEachSource(sources, start("Rewriting states", sources.length), (source) =>
      namingSource(source, () => withLocation(source, (location) => rewrite(location, keyring, options))),
    );

    const files = sources.length > 0 ? sources : await localStatesOfThisFolder();
    const folders = files.filter((file) => !isUrl(file)).map(dirname);
    return {
      key: keyring.primary.name,
      version: options.toPlaintext ? null : versionOf(current.metadata),
      states: outcomes.filter(({ failure }) => !failure).map(({ source }) => nameOf(source)),
      leftovers: options.toPlaintext ? [] : await findLeftovers(folders, [], keyring.primary, current),
      warnings: await uncoveredWorkspaces(given, sources, options),
      failures: outcomes.flatMap(({ failure }) => failure ?? []),
    };
  });
}
