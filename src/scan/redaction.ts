import { withoutEscapes } from "./escapes.js";
import type { Matcher } from "./matcher.js";
import { pathText, type Step } from "./places.js";

const redacted = "[redacted]";

/**
 * Even the names in a report need redacting, because a secret can be a map key, an index key or part of a name, in any
 * encoding.
 */
export function redactor<T>(matcher: Matcher<T>) {
  // Redaction is applied to each piece, so that the others stay legible, and then to the whole, since a secret can span
  // pieces.
  const text = (piece: string) => (matcher.holdsSecret(piece) ? redacted : piece);
  const key = (piece: string) =>
    matcher.holdsShortValue(piece) || matcher.holdsShortValue(withoutEscapes(piece)) ? redacted : text(piece);
  const isSafe = (step: Step) => typeof step === "number" || key(step) === step;

  return {
    name: (name: string) => text(name.split("/").map(text).join("/")),

    address(address: string): string {
      const pieces = /"([^"\\]*(?:\\.[^"\\]*)*)"|[\w-]+/gs;
      return text(address.replace(pieces, (piece, index?: string) => (index ? `"${key(index)}"` : text(piece))));
    },

    path: (steps: Step[]) => text(pathText(steps.map((step) => (isSafe(step) ? step : redacted)))),
  };
}
