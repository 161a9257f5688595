import { type KeyOptions, loadKeyringCode } from "../../encryption/key-options.js";
import { withKeyService } from "../../encryption/key-service/server.js";
import { UserError } from "../../secrets/user-error.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { runChild } from "../child.js";
import { encryptionHcl, keyProviderCommand, type MigrationOptions } from "../encryption-config.js";
import { refuseTerraform, terragruntHost, withBlocked } from "../host-program.js";

/** The command gets TF_ENCRYPTION, so that OpenTofu encrypts its own state. The result is its exit status. */
export async function execWithEncryption(
  command: string[],
  options: KeyOptions & MigrationOptions & WorkspaceOption,
  explain: (error: unknown) => string,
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
  // TG_TF_PATH overrides a terraform_binary in Terragrunt's configuration, which we cannot see.
  const TG_TF_PATH = terragruntHost() ?? "tofu";
  return withKeyService({ keys: options, args: keyProviderCommand(options, []), explain }, (variables) =>
    withBlocked("terraform", (PATH) =>
      runChild(command, { ...process.env, ...variables, PATH, TF_ENCRYPTION, TG_TF_PATH }),
    ),
  );
}
