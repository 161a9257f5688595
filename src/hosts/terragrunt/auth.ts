import type { KeyOptions } from "../../encryption/key-options.js";
import type { Json } from "../../secrets/json.js";
import { UserError } from "../../secrets/user-error.js";
import { withStore } from "../../stores/with-store.js";
import { encryptionHcl, keyProviderCommand, type MigrationOptions } from "../encryption-config.js";
import { onlyOpenTofu, refuseTerraform } from "../host-program.js";
import { currentUnit, readUnits, type Unit } from "./units.js";
import { awsCredentials, awsRole, readReference, variableText } from "./values.js";

/** Each variable's name maps to the secret that its value comes from. */
export type References = Record<string, string>;
export type AuthOptions = KeyOptions &
  MigrationOptions & {
    var?: References;
    env?: References;
    awsCredentials?: string;
    awsRole?: string;
    units?: string;
    root?: string;
  };

const awsVariables = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"];

function referencesOf({ variables = {}, env = {} }: Unit): References {
  return {
    ...env,
    ...Object.fromEntries(Object.entries(variables).map(([name, reference]) => [`TF_VAR_${name}`, reference])),
  };
}

const usesAws = (unit: Unit) => Boolean(unit.aws_credentials || unit.aws_role);

/** A dependency inherits its caller's variables, so whatever any unit can get is cleared for the others. */
function namesInUse(everyUnit: Unit[]): string[] {
  const names = everyUnit.flatMap((unit) => Object.keys(referencesOf(unit)));
  return everyUnit.some(usesAws) ? [...names, ...awsVariables] : names;
}

type Expand = (text: string) => string;

/** A unit's own key replaces the one on the command line. */
function encryptionFor(unit: Unit, options: AuthOptions, expand: Expand): string {
  if (unit.plaintext) return "";
  const { name, transit } = unit.name || unit.transit ? unit : options;
  const command = keyProviderCommand({
    name: name && expand(name),
    transit: transit && expand(transit),
    readName: options.readName?.map(expand),
    readTransit: options.readTransit?.map(expand),
    restored: options.restored,
  });
  return encryptionHcl({ ...options, command });
}

interface Secrets {
  envs: Record<string, string>;
  awsCredentials?: object | undefined;
  awsRole?: object | undefined;
}

/** A unit's own variables add to the defaults, and its own AWS settings replace them. */
async function secretsFor(unit: Unit, defaults: Unit, expand: Expand): Promise<Secrets> {
  const references = Object.entries({ ...referencesOf(defaults), ...referencesOf(unit) });
  const { aws_credentials, aws_role } = usesAws(unit) ? unit : defaults;
  if (aws_credentials && aws_role) {
    throw new UserError(
      "The unit has both AWS credentials and an AWS role, and Terragrunt would not assume the role. Keep one of them.",
    );
  }
  if (references.length === 0 && !aws_credentials && !aws_role) return { envs: {} };
  return withStore(async (store) => {
    const read = async <T>(reference: string, convert: (value: Json, reference: string) => T) =>
      convert(await readReference(store, expand(reference)), expand(reference));
    const values = references.map(async ([name, reference]) => [name, await read(reference, variableText)] as const);
    return {
      envs: Object.fromEntries(await Promise.all(values)),
      awsCredentials: aws_credentials ? await read(aws_credentials, awsCredentials) : undefined,
      awsRole: aws_role ? await read(aws_role, awsRole) : undefined,
    };
  });
}

/** Terragrunt expects this response from its --auth-provider-cmd. It is for the unit in the current folder. */
export async function authResponse(options: AuthOptions): Promise<object> {
  await refuseTerraform(["terragrunt"]);
  const path = currentUnit(options.root, options.units);
  const units = await readUnits(options.units);
  const expand: Expand = (text) => text.replaceAll("{unit}", () => path);
  const defaults: Unit = {
    variables: options.var,
    env: options.env,
    aws_credentials: options.awsCredentials,
    aws_role: options.awsRole,
  };
  const unit = units.get(path) ?? {};
  const TF_ENCRYPTION = encryptionFor(unit, options, expand);
  const secrets = await secretsFor(unit, defaults, expand);

  // The ambient credentials are what assumes a role, so they are then not cleared.
  const cleared = namesInUse([defaults, ...units.values()]).filter(
    (name) => !(secrets.awsRole && awsVariables.includes(name)),
  );
  const envs = { ...Object.fromEntries(cleared.map((name) => [name, ""])), ...secrets.envs };
  // The unit's terraform_binary cannot be seen from here, so Terraform has to stop by itself.
  const variables = { ...process.env, ...envs };
  const guard = unit.plaintext ? onlyOpenTofu.removedFrom(variables) : onlyOpenTofu.addedTo(variables);
  return { ...secrets, envs: { ...envs, TF_ENCRYPTION, ...guard } };
}
