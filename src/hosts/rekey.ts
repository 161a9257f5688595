import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { dirname } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { EncryptionError } from "../encryption/errors.js";
import { type KeyOptions, withKeyring } from "../encryption/key-options.js";
import type { Keyring } from "../encryption/keyring.js";
import { versionOf } from "../encryption/metadata.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { isUrl, kindOf, nameOf } from "../state/addresses/address.js";
import { parseS3Address } from "../state/addresses/s3-address.js";
import type { WorkspaceOption } from "../state/addresses/workspaces.js";
import { readLocalState } from "../state/files.js";
import { expandFolders } from "../state/folders.js";
import { namingSource } from "../state/input.js";
import { encryptBackups, findLeftovers, localStatesIn } from "../state/leftovers.js";
import { withLocation } from "../state/locations/open-location.js";
import type { openLockTables } from "../state/locations/s3/dynamodb.js";
import { rewrite } from "../state/rewrite.js";
import { expandSources, forEachSource, uncoveredWorkspaces } from "../state/sources.js";
import { withNextSerial } from "../state/state-file.js";
import type { StartProgress } from "../stores/progress.js";
import { encryptionHcl, keyProviderCommand, type MigrationOptions } from "./encryption-config.js";
import { withoutShims } from "./exec/shims.js";
import { declaredBackends } from "./hcl/backends.js";
import { type HostCommand, readHostCommand } from "./host-command.js";
import { requireOpenTofu } from "./host-program.js";
import { initialisedBackend } from "./init-records.js";

export type RekeyOptions = KeyOptions & MigrationOptions & { tofu: string };

/**
 * The state is pulled and pushed through pipes, which works whatever backend the current folder has. A remote backend
 * skips a write that changes nothing, so the serial goes up by one. The push has no -force, so it fails if someone has
 * written since the pull.
 */
async function rekeyThroughTofu(options: RekeyOptions, workspace?: string): Promise<void> {
  const env = { ...withoutShims(process.env), ...(workspace && { TF_WORKSPACE: workspace }) };
  const command = keyProviderCommand(options);

  async function tofu(step: string, args: string[], configuration: string, input?: Buffer): Promise<Buffer> {
    const child = spawn(options.tofu, args, { env: { ...env, TF_ENCRYPTION: configuration } });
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

/** Returns the state files of this folder by workspace, and the workspaces among them that a rekey has to cover. */
async function localWorkspaces(here: HostCommand) {
  const backend = await initialisedBackend(here);
  const isLocal = (backend?.type ?? "local") === "local";
  const { path, workspace_dir: workspaces } = isLocal && backend ? backend.config : {};
  const files = await localStatesIn(here.folder, { path, workspaces });
  const covered: string[] = [];
  for (const [name, file] of isLocal ? files : [])
    if (name === (here.env.TF_WORKSPACE?.trim() || name) && (await readLocalState(file))) covered.push(name);
  return { files, covered };
}

const staleChecksum =
  "The checksum there would no longer match, so the state was left as it is. " +
  'Run "state rekey" in its folder without an address, which goes through OpenTofu. ' +
  'Or set use_lockfile = true, remove dynamodb_table, and run "init -reconfigure" first.';

/** A DynamoDB table holds the state's MD5 as well as its lock, and the host refuses a state that no longer matches. */
async function requireNoDynamoDb(here: HostCommand, sources: string[]): Promise<void> {
  const buckets = sources.filter((source) => kindOf(source) === "s3").map((source) => parseS3Address(source).bucket);
  if (buckets.length === 0) return;
  const recorded = (await initialisedBackend(here))?.config;
  const usesTable = recorded?.bucket
    ? recorded.dynamodb_table && buckets.includes(recorded.bucket)
    : (await declaredBackends(here.folder, here.program)).some(({ settings }) => settings.includes("dynamodb_table"));
  if (!usesTable) return;
  throw new UserError(`This folder's s3 backend has a dynamodb_table. ${staleChecksum}`);
}

/** Rewrites states at their addresses, but none whose current MD5 a DynamoDB table holds. */
function directRewriter(keyring: Keyring, options: RekeyOptions) {
  const lockTables = new Map<string, Awaited<ReturnType<typeof openLockTables>>>();

  async function digestsOf(source: string) {
    if (kindOf(source) !== "s3") return [];
    const { openLockTables } = await import("../state/locations/s3/dynamodb.js");
    const settings = parseS3Address(source).settings.toString();
    const tables = lockTables.get(settings) ?? (await openLockTables(source, process.env));
    lockTables.set(settings, tables);
    return tables.digestsOf(source);
  }

  return {
    rewrite: (source: string) =>
      withLocation(source, async (location) => {
        for (const { table, item, md5 } of await digestsOf(source)) {
          // A digest that differs shows that the backend has stopped using the table.
          if (md5 !== hash("md5", (await location.read()) ?? "")) continue;
          throw new EncryptionError(
            `The DynamoDB table ${quoted(table)} has the item ${quoted(item)}. ${staleChecksum} Then delete that item.`,
          );
        }
        await rewrite(location, keyring, options);
      }),
    close() {
      for (const tables of lockTables.values()) tables.close();
    },
  };
}

/**
 * The given states are encrypted again with the key's current version. If none is given, those of this folder's backend
 * are: every local workspace, or the selected one of any other backend. Plaintext backups beside them are encrypted.
 * The result lists the copies that are still in plaintext or on another key version.
 */
export async function rekeyState(given: string[], options: RekeyOptions & WorkspaceOption, start: StartProgress) {
  if (given.length === 0 && options.workspace !== undefined)
    throw new UserError("--workspace needs an address. For this folder's backend, set TF_WORKSPACE instead.");
  const here = readHostCommand([options.tofu], process.cwd(), process.env);
  await requireNoDynamoDb(here, given);
  const sources = await expandFolders(await expandSources(given, options));
  return withKeyring(options, async (keyring) => {
    const current = await keyring.primary.newDataKey();
    const local = given.length === 0 ? await localWorkspaces(here) : undefined;
    if (local) await requireOpenTofu(options.tofu);
    if (local?.covered.length === 0) await rekeyThroughTofu(options);
    const targets = local?.covered ?? sources;
    const direct = directRewriter(keyring, options);
    const outcomes = await forEachSource(targets, start("Rewriting states", targets.length), (target) =>
      local ? rekeyThroughTofu(options, target) : namingSource(target, () => direct.rewrite(target)),
    ).finally(direct.close);

    const files = options.toPlaintext ? [] : [...(local?.files.values() ?? sources)].filter((file) => !isUrl(file));
    await encryptBackups(files, async () => current);
    return {
      key: keyring.primary.name,
      version: options.toPlaintext ? null : versionOf(current.metadata),
      states: outcomes.flatMap(({ source, failure }) => (failure ? [] : [local?.files.get(source) ?? nameOf(source)])),
      leftovers: await findLeftovers(files.map(dirname), keyring.primary, current),
      warnings: await uncoveredWorkspaces(given, sources, options),
      failures: outcomes.flatMap(({ failure }) => failure ?? []),
    };
  });
}
