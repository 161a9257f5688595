import { type Command, InvalidArgumentError } from "commander";
import { encryptionHcl } from "../../hosts/encryption-config.js";
import { refuseTerraform } from "../../hosts/plaintext-guard.js";
import { currentUnit, readUnits, type Unit, variableName } from "../../hosts/terragrunt/units.js";
import { awsCredentials, awsRole, readReference, variableText } from "../../hosts/terragrunt/values.js";
import type { Json } from "../../secrets/json.js";
import { withStore } from "../../stores/with-store.js";
import { type KeyOptions, keyProviderCommand, type MigrationOptions, withMigrationOptions } from "../key-options.js";
import { example } from "../output.js";

type References = Record<string, string>;
type Options = KeyOptions &
  MigrationOptions & {
    var?: References;
    env?: References;
    awsCredentials?: string;
    awsRole?: string;
    units?: string;
    root?: string;
  };

const awsVariables = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"];

function assignment(text: string, earlier: References = {}): References {
  const [, name = "", reference = ""] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!variableName.test(name)) throw new InvalidArgumentError("Write NAME=SECRET or NAME=SECRET#FIELD.");
  return { ...earlier, [name]: reference };
}

export function addTerragruntAuth(program: Command): void {
  withMigrationOptions(program.command("terragrunt-auth"))
    .description(
      "Terragrunt's --auth-provider-cmd: gives each unit its encryption settings and secrets. {unit} in a name stands for the unit.",
    )
    .option("--var <name=secret>", "set TF_VAR_<name> from a secret, or from secret#field (repeatable)", assignment)
    .option("--env <name=secret>", "set any variable likewise (repeatable)", assignment)
    .option("--aws-credentials <secret>", "a secret with access_key_id and secret_access_key")
    .option("--aws-role <secret>", "a secret with the ARN of a role for Terragrunt to assume")
    .option("--units <file>", "a JSON file of settings for single units, by their path")
    .option(
      "--root <folder>",
      "what {unit} is relative to (default: the folder of --units; else {unit} is the folder's name)",
    )
    .addHelpText(
      "after",
      example('export TG_AUTH_PROVIDER_CMD="credhub-tf terragrunt-auth --root $PWD --name /tofu/keys/{unit}"'),
    )
    .action(async (options: Options) => console.log(JSON.stringify(await answer(options))));
}

/** By variable name, the secret that it comes from. */
function referencesOf({ variables = {}, env = {} }: Unit): References {
  return {
    ...env,
    ...Object.fromEntries(Object.entries(variables).map(([name, reference]) => [`TF_VAR_${name}`, reference])),
  };
}

async function answer(options: Options): Promise<object> {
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

  // A dependency inherits its caller's variables, so whatever any unit can get is cleared for the others.
  const everyUnit = [defaults, ...units.values()];
  const usesAws = everyUnit.some((unit) => unit.aws_credentials || unit.aws_role);
  const managed = [...everyUnit.flatMap((unit) => Object.keys(referencesOf(unit))), ...(usesAws ? awsVariables : [])];
  const envs: References = Object.fromEntries(managed.map((name) => [name, ""]));

  const { name, transit } = own.name || own.transit ? own : options;
  const key = { ...options, name: name && expand(name), transit: transit && expand(transit) };
  const TF_ENCRYPTION = own.plaintext ? "" : encryptionHcl({ ...options, command: keyProviderCommand(key) });

  const references = { ...referencesOf(defaults), ...referencesOf(own) };
  const { aws_credentials, aws_role } = own.aws_credentials || own.aws_role ? own : defaults;
  if (Object.keys(references).length === 0 && !aws_credentials && !aws_role)
    return { envs: { ...envs, TF_ENCRYPTION } };

  return withStore(async (store) => {
    const read = async <T>(reference: string, convert: (value: Json, reference: string) => T) =>
      convert(await readReference(store, expand(reference)), expand(reference));
    await Promise.all(
      Object.entries(references).map(async ([variable, reference]) => {
        envs[variable] = await read(reference, variableText);
      }),
    );
    if (aws_credentials)
      return { envs: { ...envs, TF_ENCRYPTION }, awsCredentials: await read(aws_credentials, awsCredentials) };
    if (!aws_role) return { envs: { ...envs, TF_ENCRYPTION } };
    // The ambient credentials are what assumes the role, so they are not cleared.
    const kept = Object.entries(envs).filter(([variable, value]) => value || !awsVariables.includes(variable));
    return { envs: { ...Object.fromEntries(kept), TF_ENCRYPTION }, awsRole: await read(aws_role, awsRole) };
  });
}
