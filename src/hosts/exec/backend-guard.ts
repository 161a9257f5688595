// A run of `exec --state` that could store plaintext, or work on another state, is refused before a key is read.
import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { kindOf } from "../../state/addresses/address.js";
import { dynamoDbAdvice, parseS3Address, possibleWorkspace } from "../../state/addresses/s3-address.js";
import { hasWorkspaces } from "../../state/addresses/workspaces.js";
import { loopbackPgBlock } from "../../state/backend/loopback.js";
import { shownSource } from "../../state/input.js";
import { workspacesFolder } from "../../state/leftovers.js";
import { declaredBackends } from "../hcl/backends.js";
import { type HostCommand, redirectsState } from "../host-command.js";
import {
  type InitialisedAddress,
  type InitialisedBackend,
  initialisedAddress,
  initialisedBackend,
  selectedWorkspace,
} from "../init-records.js";

export interface CheckedRun {
  backend: "http" | "pg";
  workspace: string;
  /** A workspace is chosen if the user named it, and not if the folder merely has it selected. */
  isChosen: boolean;
  /** The local backend would keep that workspace's state in this file. */
  localState: string;
  address: InitialisedAddress;
}

export async function checkRun(host: HostCommand, source: string): Promise<CheckedRun> {
  const defaultState = join(host.folder, "terraform.tfstate");
  if (resolve(source) === resolve(defaultState)) {
    throw new UserError(
      "Terraform would take terraform.tfstate for a local state of its own. " +
        "Give --state another name; with --from-plaintext, terraform.tfstate is moved there.",
    );
  }
  if (host.movesStateOut) {
    throw new UserError(
      '-state-out would write resources to a file in plaintext. Use a "removed" block here, and an "import" block there.',
    );
  }
  const workspace = await selectedWorkspace(host);
  const isChosen = Boolean(host.env.TF_WORKSPACE?.trim());
  const isDefault = workspace === "default";
  // These commands evaluate no resources, and a host selects no workspace while one is named.
  const onlySetsUp = host.isInit || host.subcommand.startsWith("workspace");
  if (isDefault && !isChosen && !onlySetsUp) requireOwnKey(source, undefined);
  const recorded = await initialisedBackend(host);
  const backend = await requireLoopbackBackend(host, recorded, hasWorkspaces(source));
  requireSameLayout(source, recorded);
  if (backend === "pg") requireNoFatalPgVariable(host.env);
  if (backend === "http" && hasWorkspaces(source)) requireDefaultWorkspace(workspace);
  if (backend === "http") await requireNoWorkspaces(host.folder, workspace);
  const address = await initialisedAddress(host, source);
  // A force-unlock changes no state, and names the one lock that it may release.
  if (address.differs && !host.isInit && !host.forceUnlockId) throw otherAddress(source, address);
  const localState = isDefault ? defaultState : join(host.folder, workspacesFolder, workspace, "terraform.tfstate");
  return { backend, workspace, isChosen, localState, address };
}

function otherAddress(source: string, { recorded = "" }: InitialisedAddress): UserError {
  return new UserError(
    `This folder was initialised for the state at ${quoted(recorded)}, and ${shownSource(source)} leads elsewhere. ` +
      'Check --state. To switch to that address, run "init -reconfigure" with it.',
  );
}

/** A mistyped address looks like a new state, so one is started only where `init` has been run for it. */
export function requireNewStateIsMeant(host: HostCommand, source: string, { address, workspace }: CheckedRun): void {
  requireOwnKey(source, workspace);
  if (address.differs && !host.reconfigures) throw otherAddress(source, address);
  if (address.recorded === undefined && !host.isInit)
    throw new UserError(`There is no state at ${shownSource(source)}. Check --state. To start one there, run "init".`);
}

/**
 * The configuration must use one of the loopback backends, and the result says which. With any other backend, or with
 * an address in the block, the host would bypass ours and store plaintext.
 */
async function requireLoopbackBackend(
  host: HostCommand,
  recorded: InitialisedBackend | undefined,
  hasWorkspaces: boolean,
) {
  const backends = await declaredBackends(host.folder, host.program);
  const settings = backends.flatMap((backend) => backend.settings);
  if (hasWorkspaces && (settings.includes("dynamodb_table") || recorded?.config.dynamodb_table))
    throw new UserError(dynamoDbAdvice);

  // An init replaces what the last one recorded, so the record counts only for other commands.
  const initialised = host.isInit ? undefined : recorded;
  // Every block counts, because the one in an override file wins over the others.
  const types = [...backends, ...(initialised ? [initialised] : [])].map(({ type }) => type);
  const type = hasWorkspaces && types[0] === "pg" ? "pg" : "http";
  if (backends.length === 0 || types.some((other) => other !== type)) {
    const alternative = hasWorkspaces ? `, or for workspaces ${loopbackPgBlock}` : "";
    throw new UserError(
      "The configuration has no http backend, or another one too, so its state would not be encrypted. " +
        `Keep only backend "http" {}${alternative}, and run init -reconfigure.`,
    );
  }
  if (type === "pg") {
    const isOurBlock = settings.length > 0 && settings.every((name) => name === "schema_name");
    if (isOurBlock && !initialised?.config.conn_str && !host.setsBackend) return type;
    throw new UserError(
      "The pg backend is set up for a database, which would get plaintext state. " +
        `Move its settings to --state, write it as ${loopbackPgBlock}, and run init -reconfigure.`,
    );
  }
  if (settings.some(redirectsState) || initialised?.config.address || host.setsBackend) {
    throw new UserError(
      "The http backend has settings of its own, which would send plaintext state past credhub-tf. " +
        'Move them to TF_HTTP_ variables and --state, leave backend "http" {} empty, and run init -reconfigure.',
    );
  }
  return type;
}

const fatalToPgBackend =
  /^PG(HOSTADDR|SERVICE|SERVICEFILE|REALM|REQUIRESSL|SSLCRL|REQUIREPEER|KRBSRVNAME|GSSLIB|SYSCONFDIR|LOCALEDIR)$/;

/** Such a variable is refused and not just dropped, because a provisioner's psql might then reach another database. */
function requireNoFatalPgVariable(variables: NodeJS.ProcessEnv): void {
  const name = Object.keys(variables).find((candidate) => fatalToPgBackend.test(candidate));
  if (name) throw new UserError(`${name} is set, which crashes the pg backend of Terraform and OpenTofu. Unset it.`);
}

function requireDefaultWorkspace(workspace: string): void {
  if (workspace === "default") return;
  throw new UserError(
    `The http backend has no workspaces, so terraform.workspace would be "default", and not ${quoted(workspace)}. ` +
      `Replace that backend with ${loopbackPgBlock}, and run init -reconfigure. The state stays where --state says.`,
  );
}

const objectOfWorkspace = (workspace: string) =>
  new UserError(
    `--state may name the object of the workspace ${quoted(workspace)}, which would run under another name. ` +
      "Give the key and the workspace_key_prefix as the s3 backend has them, and name the workspace with --workspace, " +
      "even if it is the default one.",
  );

/**
 * If another workspace's object were used as "default", the host would plan to replace every resource that is named
 * after that workspace. If that workspace is chosen too, its name would be in the object's name twice.
 */
function requireOwnKey(source: string, chosen: string | undefined): void {
  const workspace = kindOf(source) === "s3" ? possibleWorkspace(parseS3Address(source)) : undefined;
  if (workspace !== undefined && workspace === (chosen ?? workspace)) throw objectOfWorkspace(workspace);
}

/** A folder that still has the s3 backend on record shows where its workspaces are, even if the address does not. */
function requireSameLayout(source: string, recorded: InitialisedBackend | undefined): void {
  if (recorded?.type !== "s3" || kindOf(source) !== "s3") return;
  const { bucket, key, workspace_key_prefix: prefix = "env:" } = recorded.config;
  const address = parseS3Address(source);
  if (address.bucket !== bucket) return;
  const workspacePrefix = prefix && `${prefix}/`;
  const workspace = possibleWorkspace({ ...address, workspacePrefix });
  if (workspace && address.key === `${workspacePrefix}${workspace}/${key}`) throw objectOfWorkspace(workspace);
  if (address.key !== key || address.workspacePrefix === workspacePrefix) return;
  throw new UserError(
    `The s3 backend of this folder keeps its workspaces under ${quoted(prefix)}, where --state would not find them. ` +
      "Give that as workspace_key_prefix in the URL's query.",
  );
}

/** The http backend has no workspaces, so init would offer to copy one workspace's state over another's. */
async function requireNoWorkspaces(folder: string, workspace: string): Promise<void> {
  const files = await readdir(join(folder, workspacesFolder), { recursive: true }).catch((): string[] => []);
  if (workspace === "default" && !files.some((file) => basename(file) === "terraform.tfstate")) return;
  throw new UserError(
    "This folder uses workspaces, which the http backend does not have. " +
      `To keep them, give --state an s3:// or postgres:// address, and use ${loopbackPgBlock}. Otherwise, ` +
      "move each terraform.tfstate.d/NAME/terraform.tfstate to NAME.tfstate, and terraform.tfstate to " +
      "default.tfstate. Delete .terraform/environment, and unset TF_WORKSPACE. Then run init with --from-plaintext " +
      'once for each file. terraform.workspace is then always "default", so replace it with a variable first.',
  );
}
