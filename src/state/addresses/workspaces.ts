import { EncryptionError } from "../../encryption/errors.js";
import { quoted } from "../../secrets/text.js";
import { kindOf, requireWorkspaceName } from "./address.js";
import { parsePostgresAddress, postgresSource } from "./postgres-address.js";
import { objectNameOf, parseS3Address, s3Source } from "./s3-address.js";

export interface WorkspaceOption {
  workspace?: string | undefined;
}

export const hasWorkspaces = (source: string) => ["s3", "postgres"].includes(kindOf(source));

function workspaceIn(source: string): string | undefined {
  const kind = kindOf(source);
  if (kind === "s3") return parseS3Address(source).workspace;
  return kind === "postgres" ? parsePostgresAddress(source, process.env).workspace : undefined;
}

/** The user may name a workspace in the address or beside it. If both name one, they must agree. */
export function namedWorkspace(source: string, workspace: string | undefined): string | undefined {
  if (!hasWorkspaces(source)) {
    if (workspace === undefined || workspace === "default") return undefined;
    throw new EncryptionError(
      "Only s3:// and postgres:// addresses have workspaces. Give that workspace's own address, and no workspace.",
    );
  }
  const named = workspaceIn(source);
  if (named && workspace && named !== workspace)
    throw new EncryptionError(`The address is that of the workspace ${quoted(named)}. Name no other.`);
  const chosen = named ?? workspace;
  return chosen === undefined ? undefined : requireWorkspaceName(chosen);
}

/** A command also takes its workspace from TF_WORKSPACE, where the address has workspaces. */
export function chosenWorkspace(source: string, { workspace }: WorkspaceOption): string | undefined {
  const ambient = hasWorkspaces(source) ? process.env.TF_WORKSPACE?.trim() || undefined : undefined;
  return namedWorkspace(source, workspace) ?? namedWorkspace(source, ambient);
}

export function inWorkspace(source: string, workspace: string | undefined): string {
  if (workspace === undefined || workspace === workspaceIn(source)) return source;
  if (kindOf(source) === "postgres") {
    const fragmentNamesSchema = /#.*\//.test(source);
    const schema = fragmentNamesSchema ? parsePostgresAddress(source, process.env).schema : undefined;
    return postgresSource(source, workspace, schema);
  }
  const address = parseS3Address(source);
  return s3Source(address, objectNameOf({ ...address, workspace }));
}
