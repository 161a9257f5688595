import { randomInt } from "node:crypto";
import { type PasswordParameters, passwordLength, type UserParameters } from "../recipe.js";
import { GenerationError } from "./error.js";

const upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const lower = "abcdefghijklmnopqrstuvwxyz";
const digits = "0123456789";
const specials = "!#$%&()*,-./:;<=>?@[\\]^_`{|}~";
const usernameLength = 20;

export function randomText(alphabet: string, length: number): string {
  return Array.from({ length }, () => alphabet.charAt(randomInt(alphabet.length))).join("");
}

export function characterClasses(parameters: PasswordParameters): string[] {
  return [
    parameters.exclude_upper ? "" : upper,
    parameters.exclude_lower ? "" : lower,
    parameters.exclude_number ? "" : digits,
    parameters.include_special ? specials : "",
  ].filter(Boolean);
}

export function isPasswordLength(length: number): boolean {
  return Number.isInteger(length) && length >= passwordLength.min && length <= passwordLength.max;
}

export function generatePassword(parameters: PasswordParameters): string {
  const length = parameters.length ?? passwordLength.default;
  const classes = characterClasses(parameters);
  if (!isPasswordLength(length)) {
    throw new GenerationError(`length must be a whole number from ${passwordLength.min} to ${passwordLength.max}.`);
  }
  if (classes.length === 0) throw new GenerationError("Every kind of character is excluded. Allow at least one.");

  // Drawing again keeps all valid passwords equally likely; planting one character of each class would not.
  for (;;) {
    const password = randomText(classes.join(""), length);
    if (classes.every((members) => [...password].some((character) => members.includes(character)))) return password;
  }
}

export function generateUser(parameters: UserParameters): { username: string; password: string } {
  return {
    username: parameters.username || randomText(upper + lower, usernameLength),
    password: generatePassword(parameters),
  };
}
