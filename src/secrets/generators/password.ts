import { randomBytes, randomInt } from "node:crypto";
import { type CharacterClass, characterClasses, countIn, fitsLength, lower, upper } from "../password-rules.js";
import { longestKeptPassword, type PasswordParameters, passwordLength, type UserParameters } from "../recipe.js";
import { GenerationError } from "./error.js";

const usernameLength = 20;
const plainDraws = 16;

function randomText(alphabet: string, length: number): string {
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

/**
 * The number of characters from each class is drawn at random. Each choice is weighted by the exact number of passwords
 * that have those counts, so that no password is favoured. The minimums must fit into the length.
 */
export function drawClassCounts(classes: CharacterClass[], length: number): { members: string; count: number }[] {
  const [first, ...others] = classes;
  if (!first) return [];
  const count = drawIndex(passwordsByCount(first, passwordsByLength(others, length), length));
  return [{ members: first.members, count }, ...drawClassCounts(others, length - count)];
}

/** Entry `n` of the result counts the passwords of length `n` that meet the minimums of these classes. */
function passwordsByLength(classes: CharacterClass[], longest: number): bigint[] {
  const onlyEmpty = Array.from({ length: longest + 1 }, (_, length): bigint => (length === 0 ? 1n : 0n));
  return classes.reduce(
    (without, added) => without.map((_, length) => sum(passwordsByCount(added, without, length))),
    onlyEmpty,
  );
}

/**
 * Entry `n` of the result counts the passwords of this length that have exactly `n` of one class's characters. `others`
 * gives, by length, the ways to fill the remaining positions.
 */
function passwordsByCount({ members, minimum }: CharacterClass, others: bigint[], length: number): bigint[] {
  const passwords: bigint[] = [];
  // `placements` is the number of ways to choose `count` positions, times the ways to fill them.
  let placements = 1n;
  for (let count = 0; count <= length; count++) {
    passwords.push(count < minimum ? 0n : placements * (others[length - count] ?? 0n));
    placements = (placements * BigInt((length - count) * members.length)) / BigInt(count + 1);
  }
  return passwords;
}

const sum = (numbers: bigint[]) => numbers.reduce((total, number) => total + number, 0n);

function drawIndex(weights: bigint[]): number {
  let ticket = randomBelow(sum(weights));
  return weights.findIndex((weight) => {
    ticket -= weight;
    return ticket < 0n;
  });
}

function randomBelow(limit: bigint): bigint {
  const bits = limit.toString(2).length;
  for (;;) {
    const candidate = BigInt.asUintN(bits, BigInt(`0x${randomBytes(Math.ceil(bits / 8)).toString("hex")}`));
    if (candidate < limit) return candidate;
  }
}
