import { isDeepStrictEqual } from "node:util";
import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { usernameOf } from "../../managed/logins.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { passwordOf } from "../../secrets/inspection.js";
import { characterClasses, fitsLength, shortestLength } from "../../secrets/password-rules.js";
import { publicParts } from "../../secrets/public-parts.js";
import { type PasswordParameters, passwordLength } from "../../secrets/recipe.js";
import { visibleRules } from "../../secrets/visible-rules.js";
import { managedSecret } from "../lifecycle/resource.js";
import type { ManagedConfig } from "../lifecycle/schema.js";
import { generated, withoutDefaults } from "./generated.js";

const { min, max } = passwordLength;

const minimum = (characters: string) => attribute.integer(`At least this many ${characters}.`, { min: 0, max });

const passwordParameters = {
  length: attribute
    .integer(
      `How many characters, from ${min} to ${max}. ` +
        `Default ${passwordLength.default}, or the length of a longer password that is being replaced.`,
      {
        // CredHub would silently use its default in place of a length outside this range.
        check: (length) =>
          length === 0 || (length >= min && length <= max) ? undefined : `It must be from ${min} to ${max}.`,
      },
    )
    .optionalKeepingEmpty(),
  exclude_upper: attribute.bool("Leave out `A` to `Z`.").optionalKeepingEmpty(),
  exclude_lower: attribute.bool("Leave out `a` to `z`.").optionalKeepingEmpty(),
  exclude_number: attribute.bool("Leave out digits.").optionalKeepingEmpty(),
  include_special: attribute
    .bool("Add [punctuation](../guides/shapes.md#punctuation). If unset, a password that has some keeps having some.")
    .optionalKeepingEmpty(),
  override_special: attribute.string(
    "The punctuation to use instead of the usual set. Setting it implies `include_special`.",
    {
      check: (characters) =>
        /^[ -/:-@[-`{-~]{0,100}$/.test(characters)
          ? undefined
          : "It must hold only ASCII punctuation and spaces, and at most 100 of them. " +
            "Remove any letters, digits, line breaks and repeats.",
    },
  ),
  min_upper: minimum("of `A` to `Z`"),
  min_lower: minimum("of `a` to `z`"),
  min_numeric: minimum("digits"),
  min_special: minimum("punctuation characters; above 0 it implies `include_special`"),
};

type Rules = Pending<Config<typeof passwordParameters>>;

const contradictions = [
  { wanted: "min_upper", flag: "exclude_upper", when: true },
  { wanted: "min_lower", flag: "exclude_lower", when: true },
  { wanted: "min_numeric", flag: "exclude_number", when: true },
  { wanted: "min_special", flag: "include_special", when: false },
  { wanted: "override_special", flag: "include_special", when: false },
] as const;

function validate(config: Rules, report: Diagnostics): void {
  for (const { wanted, flag, when } of contradictions) {
    if (!config[wanted] || config[wanted] === unknown || config[flag] !== when) continue;
    report.error(
      "Contradictory password rules",
      `${wanted} asks for characters that ${flag} = ${when} leaves out. Remove one of the two.`,
      [wanted],
    );
  }
  const stated = Object.entries(config).filter(([name, value]) => name in passwordParameters && value);
  // Hosts validate again once every rule is known.
  if (report.failed || stated.some(([, value]) => value === unknown)) return;
  const rules: PasswordParameters = Object.fromEntries(stated);
  if (characterClasses(rules).length === 0) {
    report.error(
      "No characters left",
      "Letters and digits are all excluded. Remove an exclusion, or set include_special.",
      ["exclude_number"],
    );
  }
  if (!fitsLength(rules)) {
    report.error(
      "The password is too short for its rules",
      `The minimum counts need ${shortestLength(rules)} characters, since each class that is not ` +
        `excluded appears at least once, but length is ${rules.length ?? passwordLength.default}. ` +
        "Raise length, lower a minimum, or exclude a class.",
      ["length"],
    );
  }
}

const importedRules = (version: SecretVersion) => withoutDefaults(visibleRules(passwordOf(version)));

export const passwordResource = managedSecret<typeof passwordParameters>({
  name: "credhub_password",
  description: "Generates and rotates a password, which never reaches state.",
  schema: passwordParameters,
  validate,
  importedArguments: importedRules,
  ...generated("password", passwordParameters),
});

const userParameters = {
  username: attribute.string("The user's name. Set either this or `usernames`."),
  ...passwordParameters,
};

const userSchema = {
  ...userParameters,
  usernames: attribute.stringList(
    "Two logins to take turns between, in place of `username`. Each new password goes to the login that is not " +
      "published, so no client is ever turned away. This implies `staged`.",
  ),
  logins: attribute.objectMap(
    "With `usernames`: by user name, the `id` and `revision` of the version that this login is to have.",
    { id: attribute.string(""), revision: attribute.integer("") },
  ),
};

const reportNames = (report: Diagnostics) =>
  report.error("Choose the user one way", "Set either username or usernames.", ["username"]);

function validateUser(config: Pending<Config<typeof userSchema> & ManagedConfig>, report: Diagnostics): void {
  const { username, usernames, staged } = config;
  validate(config, report);
  if (username === unknown || usernames === unknown) return;
  if (username !== null && usernames !== null) reportNames(report);
  if (!usernames) return;
  if (usernames.length !== 2 || usernames[0] === usernames[1] || usernames.some((name) => !name))
    report.error("Invalid usernames", "Give two different names, neither of them empty.", ["usernames"]);
  if (staged === false) report.error("Two logins are always staged", "Remove staged = false.", ["staged"]);
}

const generatedUser = generated<typeof userSchema>("user", userParameters);

export const userResource = managedSecret<typeof userSchema>({
  name: "credhub_user",
  description: "Generates and rotates a user's password, which never reaches state.",
  schema: userSchema,
  validate: validateUser,
  // A stored user may have no name, and hosts generate none for an empty one.
  validateComplete({ username, usernames }, report) {
    if (username === null && usernames === null) reportNames(report);
  },
  importedArguments: (version) => ({ ...importedRules(version), username: publicParts(version).username || null }),
  ...generatedUser,

  // Moving between one login and two needs a new version only if the current one is for none of the wanted names.
  async observeValue(edit, secret) {
    const { config, prior } = edit;
    const facts = await generatedUser.observeValue(edit, secret);
    if (config.usernames === unknown || config.username === unknown) return undefined;
    if (facts?.origin !== "generated" || isDeepStrictEqual(config.usernames, prior.usernames)) return facts;
    const wanted = config.usernames ?? [config.username];
    const fits = wanted.includes(usernameOf(await secret.version(prior.id ?? "")) ?? "");
    const changed = fits ? [] : [config.usernames ? "usernames" : "username"];
    const corrected = (names: string[]) => [...names.filter((name) => name !== "username"), ...changed];
    return { ...facts, edited: corrected(facts.edited), unmet: edit.notes.imported ? corrected(facts.unmet) : [] };
  },
});
