import { InvalidArgumentError } from "commander";
import { durationHelp, parseDuration } from "../secrets/duration.js";

/** Parses an option's duration into milliseconds. */
export function duration(text: string): number {
  const milliseconds = parseDuration(text.trim());
  if (milliseconds === undefined) throw new InvalidArgumentError(durationHelp);
  return milliseconds;
}
