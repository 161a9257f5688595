import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import * as v from "valibot";
import { encryptionHcl } from "../encryption/configuration.js";
import { identityOf } from "../encryption/state-file.js";
import { CommandError } from "./errors.js";
import { type KeyOptions, keyProviderCommand, type MigrationOptions } from "./key-options.js";
import { requireOpenTofu } from "./plaintext-guard.js";

/**
 * Rewrites the state of the current folder's backend, whichever it is, through pipes. A remote backend skips
 * a write that changes nothing, so the serial goes up by one. Without -force, a write in between is caught.
 */
export async function rekeyBackend(options: KeyOptions & MigrationOptions & { tofu: string }): Promise<void> {
  await requireOpenTofu(options.tofu);
  const command = keyProviderCommand(options);

  async function tofu(step: string, args: string[], configuration: string, input?: Buffer): Promise<Buffer> {
    const child = spawn(options.tofu, args, { env: { ...process.env, TF_ENCRYPTION: configuration } });
    child.stdin.on("error", () => {}).end(input);
    const [output, errors] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]);
    if (child.exitCode === 0) return output;
    throw new CommandError(`Cannot ${step}: "tofu ${args.join(" ")}" failed.\n${errors.trim()}`);
  }

  const configuration = encryptionHcl({ ...options, command });
  const state = await tofu("read the state", ["state", "pull"], configuration);
  // Warnings come first on the same stream.
  const start = state.indexOf("{") === 0 ? 0 : state.indexOf("\n{") + 1;
  if (!state.includes("{"))
    throw new CommandError("This folder's backend holds no state. Check the folder and the workspace.");
  const pulled = state.subarray(start);
  const { serial } = identityOf(pulled, { whole: true });
  const raised = Buffer.from(pulled.toString().replace(/"serial":\s*\d+/, `"serial": ${serial + 1}`));
  await tofu("write the state", ["state", "push", "-"], configuration, raised);

  // The key provider sees the stored metadata, so this confirms it on any backend.
  if (options.toPlaintext) return;
  const strict = encryptionHcl({ command: [...command, "--current-only"] });
  await tofu("confirm that the stored state is on the current key", ["state", "pull"], strict);
}

const localBackend = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ backend: v.object({ type: v.literal("local"), config: v.object({ path: v.string() }) }) }),
);

/** Where a local backend keeps its files, besides the current folder. */
export async function localStateFolders(): Promise<string[]> {
  const settings = await readFile(join(process.env.TF_DATA_DIR || ".terraform", "terraform.tfstate"), "utf8").catch(
    () => "",
  );
  const parsed = v.safeParse(localBackend, settings);
  return parsed.success ? [dirname(parsed.output.backend.config.path)] : [];
}
