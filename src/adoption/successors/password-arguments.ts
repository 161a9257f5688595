import { unmetParameters } from "../../secrets/inspection.js";
import { characterClasses, fitsLength } from "../../secrets/password-rules.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { type PasswordParameters, passwordLength } from "../../secrets/recipe.js";
import { type Instance, numberIn, textIn } from "../state.js";
import type { Translation } from "./successor.js";

const specialsOfRandom = "!@#$%&*()-_=+[]{}<>:?";

function parametersOf(generator: Instance): PasswordParameters {
  const { upper, lower, special, numeric, number } = generator.attributes;
  const minimums = ["min_upper", "min_lower", "min_numeric", "min_special"].filter((name) => numberIn(generator, name));
  const hasSpecials = special !== false || minimums.includes("min_special");
  const specials = [...new Set(textIn(generator, "override_special") || specialsOfRandom)].join("");
  return {
    length: numberIn(generator, "length"),
    ...(upper === false && { exclude_upper: true }),
    ...(lower === false && { exclude_lower: true }),
    // The random provider called this argument "number" before its version 3.3.
    ...((numeric ?? number) === false && { exclude_number: true }),
    ...(hasSpecials && { override_special: specials }),
    ...Object.fromEntries(minimums.map((name) => [name, numberIn(generator, name)])),
  };
}

function faultOf(parameters: PasswordParameters, password: string): string | undefined {
  const { length = 0, override_special = "" } = parameters;
  const { min, max } = passwordLength;
  if (length < min || length > max) return `Its length is outside ${min} to ${max}.`;
  if (/[^ -/:-@[-`{-~]/.test(override_special)) return "Its override_special holds more than ASCII punctuation.";
  if (characterClasses(parameters).length === 0 || !fitsLength(parameters))
    return "It is too short for its minimum counts and one character of each other class that it allows.";
  const unmet = unmetParameters({ type: "password", parameters }, { type: "password", value: new Plaintext(password) });
  return unmet.length > 0
    ? `Its value does not meet its own rules (${unmet.join(", ")}), so the first apply would replace it.`
    : undefined;
}

/** The generator must be a `random_password`. A rule of it that no argument can express is a fault. */
export function passwordArguments(generator: Instance): Translation {
  const parameters = parametersOf(generator);
  const fault = faultOf(parameters, textIn(generator, "result"));
  const hasKeepers = Object.keys(generator.attributes.keepers ?? {}).length > 0;
  return {
    arguments: parameters,
    faults: fault ? [fault] : [],
    // Keepers are not copied, because their values are often secrets, and as constants would never trigger anything.
    notes: hasKeepers ? ["State lacks the expressions of its keepers. Copy them to rotation_triggers."] : [],
  };
}
