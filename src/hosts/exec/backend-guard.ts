import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { kindOf } from "../../state/addresses/address.js";
import { dynamoDbAdvice, parseS3Address, possibleWorkspace } from "../../state/addresses/s3-address.js";
import { loopbackPgBlock } from "../../state/backend/loopback.js";
import { declaredBackends } from "../hcl/backends.js";
import { type HostCommand, redirectsState } from "../host-command.js";
import { initialisedBackend } from "../init-records.js";

export type BackendType = "http" | "pg";

/**
 * The configuration must use one of the loopback backends, and the result says which. With any other backend, or with
 * an address in the block, the host would bypass ours and store plaintext.
 */
export async function requireLoopbackBackend(host: HostCommand, hasWorkspaces: boolean): Promise<BackendType> {
  const backends = await declaredBackends(host.folder, host.program);
  const recorded = await initialisedBackend(host.folder);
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
export function requireNoFatalPgVariable(variables: NodeJS.ProcessEnv): void {
  const name = Object.keys(variables).find((candidate) => fatalToPgBackend.test(candidate));
  if (name) throw new UserError(`${name} is set, which crashes the pg backend of Terraform and OpenTofu. Unset it.`);
}

export function requireDefaultWorkspace(workspace: string): void {
  if (workspace === "default") return;
  throw new UserError(
    `The http backend has no workspaces, so terraform.workspace would be "default", and not ${quoted(workspace)}. ` +
      `Replace that backend with ${loopbackPgBlock}, and run init -reconfigure. The state stays where --state says.`,
  );
}

/**
 * If another workspace's object were used as "default", the host would plan to replace every resource that is named
 * after that workspace.
 */
export function requireDefaultObject(source: string): void {
  const workspace = kindOf(source) === "s3" ? possibleWorkspace(parseS3Address(source)) : undefined;
  if (workspace === undefined) return;
  throw new UserError(
    `--state may name the object of the workspace ${quoted(workspace)}, but terraform.workspace would be "default". ` +
      "Give the key as the s3 backend has it, and name the workspace with --workspace, even if it is the default one.",
  );
}

/** The http backend has no workspaces, so init would offer to copy one workspace's state over another's. */
export async function requireNoWorkspaces(folder: string, workspace: string): Promise<void> {
  const files = await readdir(join(folder, "terraform.tfstate.d"), { recursive: true }).catch((): string[] => []);
  if (workspace === "default" && !files.some((file) => basename(file) === "terraform.tfstate")) return;
  throw new UserError(
    "This folder uses workspaces, which the http backend does not have. " +
      `To keep them, give --state an s3:// or postgres:// address, and use ${loopbackPgBlock}. Otherwise, ` +
      "move each terraform.tfstate.d/NAME/terraform.tfstate to NAME.tfstate, and terraform.tfstate to " +
      "default.tfstate. Delete .terraform/environment, and unset TF_WORKSPACE. Then run init with --from-plaintext " +
      'once for each file. terraform.workspace is then always "default", so replace it with a variable first.',
  );
}
