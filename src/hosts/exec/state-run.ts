import { basename, join, resolve } from "node:path";
import type { KeyOptions } from "../../encryption/key-options.js";
import { UserError } from "../../secrets/user-error.js";
import { chosenWorkspace, hasWorkspaces, type WorkspaceOption } from "../../state/addresses/workspaces.js";
import { namingSource } from "../../state/input.js";
import type { MigrationOptions } from "../encryption-config.js";
import type { HostCommand } from "../host-command.js";
import { refusals } from "../host-program.js";
import { selectedWorkspace } from "../init-records.js";
import {
  type BackendType,
  requireDefaultObject,
  requireDefaultWorkspace,
  requireLoopbackBackend,
  requireNoFatalPgVariable,
  requireNoWorkspaces,
} from "./backend-guard.js";

export type StateOptions = KeyOptions & MigrationOptions & WorkspaceOption & { force?: boolean };

export interface StateRun {
  /** Only these loopback backends are started for this run of `exec --state`. */
  backends: BackendType[];
  workspace: string;
  /** A workspace is chosen if the user named it, and not if the folder merely has it selected. */
  isChosen: boolean;
  /** The local backend would keep that workspace's state in this file. */
  localState: string;
}

/** A run that could store plaintext or overwrite another state is refused here, before a key or a state is read. */
export async function planStateRun(host: HostCommand, source: string, options: StateOptions): Promise<StateRun> {
  if (source.trim() === "") throw new UserError("--state is empty. Give a file or a URL.");
  if (options.toPlaintext || options.fromPbkdf2 || options.remoteState || options.plaintextRemoteState) {
    throw new UserError(
      "With --state, only --from-plaintext applies. " +
        'To go back to plaintext, use "credhub-tf state rekey --to-plaintext FILE".',
    );
  }
  if (basename(host.program).startsWith("terragrunt")) throw new UserError(refusals.terragrunt);
  if (resolve(source) === resolve(host.localState)) {
    throw new UserError(
      "Terraform would take terraform.tfstate for a local state of its own. " +
        "Give --state another name; with --from-plaintext, terraform.tfstate is moved there.",
    );
  }
  const chosen = await namingSource(source, async () => chosenWorkspace(source, options));
  const workspace = chosen ?? (await selectedWorkspace(host.folder));
  const isDefault = workspace === "default";
  // These commands evaluate no resources, and a host selects no workspace while one is named.
  const onlySetsUp = host.isInit || host.subcommand === "workspace";
  if (isDefault && chosen === undefined && !onlySetsUp) requireDefaultObject(source);
  const declared = host.isHost ? await requireLoopbackBackend(host, hasWorkspaces(source)) : undefined;
  const type = hasWorkspaces(source) ? declared : "http";
  if (type === "pg") requireNoFatalPgVariable(process.env);
  if (type === "http" && hasWorkspaces(source)) requireDefaultWorkspace(workspace);
  if (type === "http") await requireNoWorkspaces(host.folder, workspace);
  // Which backend a script will use is not known, so it gets each one that can serve the workspace.
  const forScript: BackendType[] = isDefault ? ["http", "pg"] : ["pg"];
  return {
    backends: type ? [type] : forScript,
    workspace,
    isChosen: chosen !== undefined,
    localState: isDefault ? host.localState : join(host.folder, "terraform.tfstate.d", workspace, "terraform.tfstate"),
  };
}
