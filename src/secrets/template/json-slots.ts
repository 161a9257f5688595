import { JsonError, parseJson } from "../json.js";
import { type Slot, TemplateError } from "./outline.js";
import { isPlaceholder, type Pieces, piecesOf, placeholderSource } from "./placeholders.js";

// The closing quote is optional so that a string without one is scanned only once.
const jsonString = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?`;
const tokens = new RegExp(String.raw`(?<token>[{}]|${jsonString}|${placeholderSource})(?<colon>\s*:)?`, "gu");

/** BOSH reads JSON as YAML, so a placeholder may stand without quotes wherever a string may. */
export function jsonSlots(text: string): Slot[] {
  requireJson(text);
  const slots: Slot[] = [];
  const openMaps: Pieces[][] = [];
  for (const { index: start, groups: { token = "", colon } = {} } of text.matchAll(tokens)) {
    if (token === "{") openMaps.push([]);
    else if (token === "}") openMaps.pop();
    else {
      const pieces = piecesOf(token.startsWith('"') ? JSON.parse(token) : token);
      const keysOfMap = colon ? openMaps.at(-1) : undefined;
      keysOfMap?.push(pieces);
      if (pieces.some(isPlaceholder)) slots.push({ start, end: start + token.length, pieces, keysOfMap });
    }
  }
  return slots;
}

function requireJson(text: string): void {
  // Quotes take the place of a bare placeholder's outer brackets, so that an error's position stays true.
  const quoteBare = (match: string) =>
    match.replace(/^\((.*)\)/s, (_, inside: string) => `"${inside.replace(/["\\\p{Cc}]/gu, "_")}"`);
  try {
    parseJson(text.replace(tokens, quoteBare));
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new TemplateError(`The template ${error.message}. Correct it, or set another format.`);
  }
}
