import { type PasswordParameters, passwordLength } from "./recipe.js";

export const upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
export const lower = "abcdefghijklmnopqrstuvwxyz";
const digits = "0123456789";
export const credhubSpecials = "!#$%&()*,-./:;<=>?@[\\]^_`{|}~";
// Our own generator leaves out what common consumers mangle or refuse: the escape \, the expansions $ and ` that work
// inside double quotes, the ; that ends a field of a connection string, and the / and @ that Amazon RDS forbids.
const defaultSpecials = credhubSpecials.replace(/[\\$`;/@]/g, "");

/** A class has characters that a password draws from, and how many it needs. No two classes share a character. */
export interface CharacterClass {
  members: string;
  minimum: number;
}

export const hasSpecials = ({ include_special, override_special, min_special }: PasswordParameters) =>
  Boolean(include_special || override_special || min_special);

/** Every class that is allowed appears at least once, as in the passwords that CredHub generates. */
export function characterClasses(parameters: PasswordParameters): CharacterClass[] {
  // A character that is given twice must not be drawn twice as often.
  const specials = [...new Set(parameters.override_special || defaultSpecials)].join("");
  return [
    { members: parameters.exclude_upper ? "" : upper, minimum: parameters.min_upper || 1 },
    { members: parameters.exclude_lower ? "" : lower, minimum: parameters.min_lower || 1 },
    { members: parameters.exclude_number ? "" : digits, minimum: parameters.min_numeric || 1 },
    { members: hasSpecials(parameters) ? specials : "", minimum: parameters.min_special || 1 },
  ].filter(({ members }) => members);
}

/** Gives equivalent rules one spelling, for comparison. CredHub's own punctuation counts as the default set. */
export function plainestRules<Given extends PasswordParameters>(parameters: Given): Given {
  const sorted = (characters: string) => [...new Set(characters)].sort().join("");
  const specials = sorted(parameters.override_special || credhubSpecials);
  const aboveOne = (minimum = 0) => (minimum > 1 ? minimum : undefined);
  return {
    ...parameters,
    include_special: hasSpecials(parameters) || undefined,
    override_special: specials === sorted(credhubSpecials) ? undefined : specials,
    min_upper: aboveOne(parameters.min_upper),
    min_lower: aboveOne(parameters.min_lower),
    min_numeric: aboveOne(parameters.min_numeric),
    min_special: aboveOne(parameters.min_special),
  };
}

export function shortestLength(parameters: PasswordParameters): number {
  return characterClasses(parameters).reduce((sum, { minimum }) => sum + minimum, 0);
}

export const fitsLength = (parameters: PasswordParameters) =>
  shortestLength(parameters) <= (parameters.length ?? passwordLength.default);

/** Whatever is no ASCII letter or digit counts as special. */
export const specialsIn = (password: string) => [...password.replace(/[A-Za-z0-9]/g, "")];

export const countIn = (password: string, members: string) =>
  [...password].filter((character) => members.includes(character)).length;

/** Each answer says whether the password would meet that parameter, supposing that the parameter is set. */
export function passwordParametersMet(password: string, parameters: PasswordParameters) {
  const { min_upper = 0, min_lower = 0, min_numeric = 0, min_special = 0, override_special = "" } = parameters;
  const specials = specialsIn(password);
  return {
    length: password.length === parameters.length,
    exclude_upper: countIn(password, upper) === 0,
    exclude_lower: countIn(password, lower) === 0,
    exclude_number: countIn(password, digits) === 0,
    include_special: specials.length > 0,
    // random_password does not promise a special character, so one of its passwords meets this without any.
    override_special: specials.every((character) => override_special.includes(character)),
    min_upper: countIn(password, upper) >= min_upper,
    min_lower: countIn(password, lower) >= min_lower,
    min_numeric: countIn(password, digits) >= min_numeric,
    min_special: specials.length >= min_special,
  };
}
