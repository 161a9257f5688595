import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import type { KeyOptions } from "../../encryption/key-options.js";
import { UserError } from "../../secrets/user-error.js";
import { withNextSerial } from "../../state/state-file.js";
import { encryptionHcl, type MigrationOptions } from "../encryption-config.js";
import { keyProviderCommand } from "../key-provider-command.js";
import { requireOpenTofu } from "../plaintext-guard.js";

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
