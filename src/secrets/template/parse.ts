import { JsonError, parseJson } from "../json.js";
import { type Outline, type Slot, TemplateError, type TemplateFormat, templateLimits } from "./outline.js";
import {
  doubleBrackets,
  isPlaceholder,
  needsRewriting,
  type Pieces,
  type Placeholder,
  piecesOf,
} from "./placeholders.js";

export async function parseTemplate(given: string, format: TemplateFormat): Promise<Outline> {
  // Editors add a byte order mark, which most JSON parsers refuse.
  const text = format === "text" ? given : given.replace(/^\ufeff/, "");
  requireWithinLimits(text);
  return { text, format, slots: await slotsOf(text, format) };
}

/** Lists the placeholders that are well formed. */
export function placeholdersOf({ slots }: Outline): Placeholder[] {
  return slots.flatMap(({ pieces }) => pieces.filter(isPlaceholder)).filter(({ fault }) => !fault);
}

function requireWithinLimits(text: string): void {
  const { bytes, placeholders } = templateLimits;
  if (Buffer.byteLength(text) > bytes)
    throw new TemplateError(`The template is larger than the limit of ${bytes / 2 ** 20} MiB. Split it.`);
  if (piecesOf(text).filter(isPlaceholder).length > placeholders)
    throw new TemplateError(`The template has more than the limit of ${placeholders} placeholders. Split it.`);
}

async function slotsOf(text: string, format: TemplateFormat): Promise<Slot[]> {
  if (format === "json") return jsonSlots(text);
  // The module is imported here so that only a YAML template pays for the library.
  if (format === "yaml") return (await import("./yaml-slots.js")).yamlSlots(text);
  return [{ start: 0, end: text.length, pieces: piecesOf(text) }];
}

// The closing quote is optional so that a string without one is scanned only once.
const jsonString = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?`;
const jsonTokens = new RegExp(String.raw`(?<token>[{}]|${jsonString}|${doubleBrackets})(?<colon>\s*:)?`, "gu");

/** BOSH reads JSON as YAML, so a placeholder may stand without quotes wherever a string may. */
function jsonSlots(text: string): Slot[] {
  requireJson(text);
  const slots: Slot[] = [];
  const openMaps: Pieces[][] = [];
  for (const { index: start, groups: { token = "", colon } = {} } of text.matchAll(jsonTokens)) {
    if (token === "{") openMaps.push([]);
    else if (token === "}") openMaps.pop();
    else {
      const source: string = token.startsWith('"') ? JSON.parse(token) : token;
      const pieces = piecesOf(source);
      const keysOfMap = colon ? openMaps.at(-1) : undefined;
      keysOfMap?.push(pieces);
      if (needsRewriting(source, pieces)) slots.push({ start, end: start + token.length, pieces, keysOfMap });
    }
  }
  return slots;
}

function requireJson(text: string): void {
  // Quotes take the place of a bare placeholder's outer brackets, so that an error's position stays true.
  const quoteBare = (match: string) =>
    match.replace(/^\((.*)\)/s, (bare, inside: string) =>
      needsRewriting(bare, piecesOf(bare)) ? `"${inside.replace(/["\\\p{Cc}]/gu, "_")}"` : bare,
    );
  try {
    parseJson(text.replace(jsonTokens, quoteBare));
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    throw new TemplateError(`The template ${error.message}. Correct it, or set another format.`);
  }
}
