import { randomBytes } from "node:crypto";
import type { CharacterClass } from "../password-rules.js";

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
