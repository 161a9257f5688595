import { basename } from "node:path";
import { type KeyOptions, LazyKeyring, loadKeyringCode } from "../../encryption/key-options.js";
import { withKeyService } from "../../encryption/key-service/server.js";
import { UserError } from "../../secrets/user-error.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { encryptBackups, localStatesIn } from "../../state/leftovers.js";
import { encryptionHcl, keyProviderCommand, type MigrationOptions } from "../encryption-config.js";
import type { HostCommand } from "../host-command.js";
import { onlyOpenTofu, refuseTerraform, requireOpenTofu, terragruntHost } from "../host-program.js";
import { asGiven, checkEarlierRuns, withPrivateFiles } from "./run-files.js";
import { type HostRun, type Reporter, supervise } from "./shims.js";

/** The command gets TF_ENCRYPTION, so that OpenTofu encrypts its own state. The result is its exit status. */
export async function execWithEncryption(
  command: string[],
  options: KeyOptions & MigrationOptions & WorkspaceOption,
  { warn, explain }: Reporter,
): Promise<number> {
  if (options.workspace !== undefined) throw new UserError("--workspace needs --state. Without it, set TF_WORKSPACE.");
  const TF_ENCRYPTION = encryptionHcl({ ...options, command: keyProviderCommand(options) });
  if (process.env.TF_ENCRYPTION?.trim() && process.env.TF_ENCRYPTION !== TF_ENCRYPTION) {
    throw new UserError(
      "TF_ENCRYPTION is set already, and existing state may depend on it. " +
        "Unset it; to migrate from it, move its blocks into the module and use --from-pbkdf2.",
    );
  }
  await Promise.all([refuseTerraform(command), loadKeyringCode()]);
  const keys = new LazyKeyring(options);
  const fileOptions = { keys, warn, hostEncrypts: true };

  async function prepare(host: HostCommand): Promise<HostRun> {
    // Asking takes a process. A Terraform that goes by the name tofu is left to the option that it does not know.
    if (host.program !== command[0] && basename(host.program) !== "tofu") await requireOpenTofu(host.program);
    if (!host.usesState) return asGiven(host);
    await checkEarlierRuns(host, fileOptions);
    const run = await withPrivateFiles(host, fileOptions);
    async function finish(status: number | undefined): Promise<void> {
      await run.finish(status);
      if (options.fromPlaintext && !options.toPlaintext)
        await encryptBackups((await localStatesIn(host.folder)).values(), () => keys.dataKey());
    }
    return { ...run, finish };
  }

  // TG_TF_PATH overrides a terraform_binary in Terragrunt's configuration, which we cannot see.
  const scriptVariables = { TG_TF_PATH: terragruntHost() ?? "tofu", ...onlyOpenTofu.addedTo(process.env) };
  return withKeyService({ keys: options, args: keyProviderCommand(options, []), explain }, (variables) =>
    supervise(command, { ...process.env, ...variables, TF_ENCRYPTION }, { prepare, explain, scriptVariables }),
  ).finally(keys.close);
}
