import { InvalidArgumentError } from "commander";
import { durationHelp, parseDuration } from "../secrets/duration.js";

// The parsers of option values that several commands share.

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

/** An unset shell variable must not stand for the whole store, or for what leaving the option out means. */
export function notEmpty(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It is empty. Give a value, or leave the option out.");
  return text;
}

export const repeatedPath = (path: string, earlier?: string[]) => repeated(notEmpty(path), earlier);

/** The result is in milliseconds. */
export function duration(text: string): number {
  const milliseconds = parseDuration(text.trim());
  if (milliseconds === undefined) throw new InvalidArgumentError(durationHelp);
  return milliseconds;
}
