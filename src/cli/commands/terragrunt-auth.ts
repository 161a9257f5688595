import { type Command, InvalidArgumentError } from "commander";
import { type AuthOptions, authResponse, type References } from "../../hosts/terragrunt/auth.js";
import { variableName } from "../../hosts/terragrunt/units.js";
import { withMigrationOptions } from "../key-options.js";
import { example } from "../output.js";

function assignment(text: string, earlier: References = {}): References {
  const [, name = "", reference = ""] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!variableName.test(name)) throw new InvalidArgumentError("Write NAME=SECRET or NAME=SECRET#FIELD.");
  return { ...earlier, [name]: reference };
}

export function addTerragruntAuth(program: Command): void {
  withMigrationOptions(program.command("terragrunt-auth"))
    .description(
      "Terragrunt's --auth-provider-cmd: gives each unit its encryption settings and secrets. " +
        "{unit} in a name stands for the unit.",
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
    .action(async (options: AuthOptions) => console.log(JSON.stringify(await authResponse(options))));
}
