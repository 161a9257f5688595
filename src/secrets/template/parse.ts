import { jsonSlots } from "./json-slots.js";
import { type Outline, type Slot, TemplateError, type TemplateFormat, templateLimits } from "./outline.js";
import { isPlaceholder, type Placeholder, piecesOf, placeholderSource } from "./placeholders.js";

export async function parseTemplate(given: string, format: TemplateFormat): Promise<Outline> {
  // Editors add a byte order mark, which most JSON parsers refuse.
  const text = format === "text" ? given : given.replace(/^\ufeff/, "");
  requireWithinLimits(text);
  return { text, format, slots: await slotsOf(text, format) };
}

export function placeholdersOf({ slots }: Outline): Placeholder[] {
  return slots.flatMap(({ pieces }) => pieces.filter(isPlaceholder));
}

function requireWithinLimits(text: string): void {
  const { bytes, placeholders } = templateLimits;
  if (Buffer.byteLength(text) > bytes)
    throw new TemplateError(`The template is larger than the limit of ${bytes / 2 ** 20} MiB. Split it.`);
  if ((text.match(new RegExp(placeholderSource, "gu"))?.length ?? 0) > placeholders)
    throw new TemplateError(`The template has more than the limit of ${placeholders} placeholders. Split it.`);
}

async function slotsOf(text: string, format: TemplateFormat): Promise<Slot[]> {
  if (format === "json") return jsonSlots(text);
  // The module is imported here so that only a YAML template pays for the library.
  if (format === "yaml") return (await import("./yaml-slots.js")).yamlSlots(text);
  return [{ start: 0, end: text.length, pieces: piecesOf(text) }];
}
