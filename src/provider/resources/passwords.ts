import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { passwordOf } from "../../secrets/inspection.js";
import { publicParts } from "../../secrets/public-parts.js";
import { passwordLength } from "../../secrets/recipe.js";
import { managedSecret } from "../lifecycle/resource.js";
import { generated } from "./generated.js";

const { min, max } = passwordLength;

const passwordParameters = {
  length: attribute
    .integer(`How many characters, from ${min} to ${max}. Default ${passwordLength.default}.`, {
      // CredHub would silently use its default instead.
      check: (length) =>
        length === 0 || (length >= min && length <= max) ? undefined : `It must be from ${min} to ${max}.`,
    })
    .optionalKeepingEmpty(),
  exclude_upper: attribute.bool("Leave out `A` to `Z`.").optionalKeepingEmpty(),
  exclude_lower: attribute.bool("Leave out `a` to `z`.").optionalKeepingEmpty(),
  exclude_number: attribute.bool("Leave out digits.").optionalKeepingEmpty(),
  include_special: attribute.bool("Add punctuation, apart from quotes and `+`.").optionalKeepingEmpty(),
};

function validate(config: Pending<Config<typeof passwordParameters>>, report: Diagnostics): void {
  const exclusions = [config.exclude_upper, config.exclude_lower, config.exclude_number];
  if (exclusions.every((excluded) => excluded === true) && !config.include_special) {
    report.error(
      "No characters left",
      "Letters and digits are all excluded. Remove an exclusion, or set include_special.",
      ["exclude_number"],
    );
  }
}

/** The length of a password that was set by hand narrows a guess, so only one above the default is recorded. */
function importedLength(version: SecretVersion) {
  const length = passwordOf(version).length;
  return length > passwordLength.default && length <= max ? { length } : {};
}

export const passwordResource = managedSecret<typeof passwordParameters>({
  name: "credhub_password",
  description: "Generates and rotates a password, which never reaches state.",
  schema: passwordParameters,
  validate,
  importedArguments: importedLength,
  ...generated("password", passwordParameters),
});

const userParameters = { username: attribute.string("The user's name.").required(), ...passwordParameters };

export const userResource = managedSecret<typeof userParameters>({
  name: "credhub_user",
  description: "Generates and rotates a user's password, which never reaches state.",
  schema: userParameters,
  validate,
  importedArguments: (version) => ({ ...importedLength(version), username: publicParts(version).username }),
  ...generated("user", userParameters),
});
