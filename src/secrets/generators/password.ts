import { randomInt } from "node:crypto";
import { characterClasses, countIn, fitsLength, lower, upper } from "../password-rules.js";
import { longestKeptPassword, type PasswordParameters, passwordLength, type UserParameters } from "../recipe.js";
import { drawClassCounts } from "./class-counts.js";
import { GenerationError } from "./error.js";

const usernameLength = 20;
const plainDraws = 16;

export function randomText(alphabet: string, length: number): string {
  return Array.from({ length }, () => alphabet.charAt(randomInt(alphabet.length))).join("");
}

export function isPasswordLength(length: number, max: number = passwordLength.max): boolean {
  return Number.isInteger(length) && length >= passwordLength.min && length <= max;
}

/** All passwords that meet the rules are equally likely. Planting each class's minimum first would favour some. */
export function generatePassword(parameters: PasswordParameters): string {
  const length = parameters.length ?? passwordLength.default;
  const classes = characterClasses(parameters);
  if (!isPasswordLength(length, longestKeptPassword))
    throw new GenerationError(`length must be a whole number from ${passwordLength.min} to ${longestKeptPassword}.`);
  if (classes.length === 0) throw new GenerationError("Every kind of character is excluded. Allow at least one.");
  if (!fitsLength(parameters)) throw new GenerationError("The minimum counts add up to more than length. Raise it.");

  // A plain draw meets most rules, and is far cheaper than counting. It would practically never meet tight rules, so
  // after a few draws the counts are chosen first.
  const alphabet = classes.map(({ members }) => members).join("");
  for (let draw = 0; draw < plainDraws; draw++) {
    const password = randomText(alphabet, length);
    if (classes.every(({ members, minimum }) => countIn(password, members) >= minimum)) return password;
  }
  return shuffled(drawClassCounts(classes, length).flatMap(({ members, count }) => [...randomText(members, count)]));
}

function shuffled(characters: string[]): string {
  const result: string[] = [];
  for (const character of characters) result.splice(randomInt(result.length + 1), 0, character);
  return result.join("");
}

export function generateUser(parameters: UserParameters): { username: string; password: string } {
  return {
    username: parameters.username || randomText(upper + lower, usernameLength),
    password: generatePassword(parameters),
  };
}
