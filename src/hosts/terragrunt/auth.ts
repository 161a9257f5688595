import type { KeyOptions } from "../../encryption/key-options.js";
import type { Json } from "../../secrets/json.js";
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
function clearedVariables(everyUnit: Unit[]): Record<string, string> {
  const names = everyUnit.flatMap((unit) => Object.keys(referencesOf(unit)));
  if (everyUnit.some(usesAws)) names.push(...awsVariables);
  return Object.fromEntries(names.map((name) => [name, ""]));
}

/** Terragrunt expects this response from its --auth-provider-cmd. It is for the unit in the current folder. */
export async function authResponse(options: AuthOptions): Promise<object> {
  await refuseTerraform(["terragrunt"]);
  const units = await readUnits(options.units);
  const path = currentUnit(options.root, options.units);
  const expand = (text: string) => text.replaceAll("{unit}", () => path);
  const defaults: Unit = {
    variables: options.var,
    env: options.env,
    aws_credentials: options.awsCredentials,
    aws_role: options.awsRole,
  };
  const own = units.get(path) ?? {};

  const envs = clearedVariables([defaults, ...units.values()]);

  const { name, transit } = own.name || own.transit ? own : options;
  const key = {
    ...options,
    name: name && expand(name),
    transit: transit && expand(transit),
    readName: options.readName?.map(expand),
    readTransit: options.readTransit?.map(expand),
  };
  const TF_ENCRYPTION = own.plaintext ? "" : encryptionHcl({ ...options, command: keyProviderCommand(key) });
  // The unit's terraform_binary cannot be seen from here, so Terraform has to stop by itself.
  const guard = () => {
    const variables = { ...process.env, ...envs };
    return {
      TF_ENCRYPTION,
      ...(own.plaintext ? onlyOpenTofu.removedFrom(variables) : onlyOpenTofu.addedTo(variables)),
    };
  };

  const references = { ...referencesOf(defaults), ...referencesOf(own) };
  const { aws_credentials, aws_role } = usesAws(own) ? own : defaults;
  if (Object.keys(references).length === 0 && !aws_credentials && !aws_role) return { envs: { ...envs, ...guard() } };

  return withStore(async (store) => {
    const read = async <T>(reference: string, convert: (value: Json, reference: string) => T) =>
      convert(await readReference(store, expand(reference)), expand(reference));
    await Promise.all(
      Object.entries(references).map(async ([variable, reference]) => {
        envs[variable] = await read(reference, variableText);
      }),
    );
    if (aws_credentials)
      return { envs: { ...envs, ...guard() }, awsCredentials: await read(aws_credentials, awsCredentials) };
    if (!aws_role) return { envs: { ...envs, ...guard() } };
    // The ambient credentials are what assumes the role, so they are not cleared.
    const kept = Object.entries(envs).filter(([variable, value]) => value || !awsVariables.includes(variable));
    return { envs: { ...Object.fromEntries(kept), ...guard() }, awsRole: await read(aws_role, awsRole) };
  });
}
