import { punctuationLike } from "./kept-shape.js";
import { characterClasses, passwordParametersMet } from "./password-rules.js";
import { type PasswordParameters, passwordLength } from "./recipe.js";

const minimumBits = 112;
const minimumDistinctCharacters = 12;

/**
 * Only these rules of a password may be shown and saved. Its full rules would narrow a guess of a weak password, so its
 * length is given only above the default, and its character classes only if it looks generated.
 */
export function visibleRules(password: string): PasswordParameters {
  const { length } = password;
  return {
    ...(length > passwordLength.default && length <= passwordLength.max ? { length } : {}),
    ...(looksGenerated(password) ? classesOf(password) : {}),
  };
}

function classesOf(password: string): PasswordParameters {
  const { exclude_upper, exclude_lower, exclude_number } = passwordParametersMet(password, {});
  return { exclude_upper, exclude_lower, exclude_number, ...punctuationLike(password) };
}

/**
 * Words, dates and repeats stay within one class for long stretches, or use few characters. Random text does neither.
 */
export function looksGenerated(password: string): boolean {
  const alphabetSize = characterClasses(classesOf(password)).reduce((size, { members }) => size + members.length, 0);
  const stretches = password.match(/[A-Z]?[a-z]+|[A-Z]+|\d+|[^A-Za-z0-9]+/g) ?? [];
  return (
    password.length * Math.log2(alphabetSize) >= minimumBits &&
    new Set(password).size >= minimumDistinctCharacters &&
    stretches.length >= password.length / 3
  );
}
