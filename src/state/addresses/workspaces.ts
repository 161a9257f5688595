import { EncryptionError } from "../../encryption/errors.js";
import { quoted } from "../../secrets/text.js";
import { kindOf, requireWorkspaceName } from "./address.js";
import { parsePostgresAddress, postgresSource } from "./postgres-address.js";
import { objectNameOf, parseS3Address, s3Source } from "./s3-address.js";

export interface WorkspaceOption {
  workspace?: string | undefined;
}

export const hasWorkspaces = (source: string) => ["s3", "postgres"].includes(kindOf(source));

/** The workspace that the address itself names, if it does. */
export function workspaceIn(source: string): string | undefined {
  const kind = kindOf(source);
  if (kind === "s3") return parseS3Address(source).workspace;
  return kind === "postgres" ? parsePostgresAddress(source, process.env).workspace : undefined;
}

/** The workspace that the user named, in the address, with --workspace or with TF_WORKSPACE. */
export function chosenWorkspace(source: string, { workspace }: WorkspaceOption): string | undefined {
  if (!hasWorkspaces(source)) {
    if (workspace === undefined || workspace === "default") return undefined;
    throw new EncryptionError(
      "Only s3:// and postgres:// addresses have workspaces. Leave out --workspace, and name that workspace's state.",
    );
  }
  const named = workspaceIn(source);
  if (named && workspace && named !== workspace)
    throw new EncryptionError(`The address is that of the workspace ${quoted(named)}. Leave out --workspace.`);
  const chosen = named ?? workspace ?? (process.env.TF_WORKSPACE?.trim() || undefined);
  return chosen === undefined ? undefined : requireWorkspaceName(chosen);
}

/** The address of a workspace's state in the same backend. */
export function inWorkspace(source: string, workspace: string | undefined): string {
  if (workspace === undefined || workspace === workspaceIn(source)) return source;
  if (kindOf(source) === "postgres")
    return postgresSource(
      source,
      workspace,
      /#(.*)\//.test(source) ? parsePostgresAddress(source, process.env).schema : undefined,
    );
  const address = parseS3Address(source);
  return s3Source(address, objectNameOf({ ...address, workspace }));
}
