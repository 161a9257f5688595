import { ExactNumber, type Json, type JsonStyle, stringifyJson } from "../json.js";
import { Plaintext } from "../plaintext.js";
import { quoted } from "../text.js";
import { lineAt, type Outline, type Slot, TemplateError, type TemplateFormat, templateLimits } from "./outline.js";
import { isPlaceholder, type Pieces, type Placeholder } from "./placeholders.js";
import { type Sources, valueFor } from "./values.js";

const hex = (code: number, digits: number) => code.toString(16).padStart(digits, "0");

function yamlEscape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return code > 0xffff ? `\\U${hex(code, 8)}` : `\\u${hex(code, 4)}`;
}

// A value is written on one line with every string in quotes, so it means the same wherever it is placed. It is
// written in ASCII, because hosts convert all text to Unicode's normal form C, and YAML has line breaks beyond ASCII.
const styles = {
  json: { string: (text) => JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`) },
  yaml: {
    string: (text) => JSON.stringify(text).replace(/[^ -~]/gu, yamlEscape),
    // YAML 1.1 reads an exponent as part of a number only after a dot, and with a sign.
    number: (text) => text.replace(/^(-?\d+)(?=e)/i, "$1.0").replace(/e(?=\d)/i, "e+"),
  },
} satisfies Record<string, JsonStyle>;

/**
 * BOSH puts only strings and integers into a longer string. The text format has no other place for a value, so it takes
 * other numbers and booleans too.
 */
function asText(value: Json, format: TemplateFormat): string | undefined {
  if (typeof value === "string") return value;
  if (typeof value === "object" && !(value instanceof ExactNumber)) return undefined;
  const text = value instanceof ExactNumber ? value.text : String(value);
  return format === "text" || /^-?\d+$/.test(text) ? text : undefined;
}

const isWholeValue = ({ pieces, keysOfMap }: Slot, format: TemplateFormat) =>
  format !== "text" && pieces.length === 1 && !keysOfMap;

/** Says why each placeholder cannot be filled. A name that is missing altogether is for the caller to report. */
export function unfillable({ slots, format }: Outline, sources: Sources): string[] {
  const faults = slots.flatMap((slot) =>
    slot.pieces.filter(isPlaceholder).flatMap((placeholder) => {
      const { written, name, fault } = placeholder;
      const subject = quoted(written);
      if (fault) return `${subject} ${fault}`;
      const holder = sources.vars.has(name) ? `vars.${name}` : sources.secrets.get(name)?.name;
      if (!holder) return [];
      const value = valueFor(placeholder, sources);
      if (value === undefined) return `${subject} names a key that ${quoted(holder)} does not have.`;
      if (isWholeValue(slot, format) || asText(value, format) !== undefined) return [];
      if (format === "text")
        return `${subject} is no string, number or boolean. Name one of its keys, or set format to json or yaml.`;
      return (
        `${subject} is in a key or a longer string, and is no string or integer. ` +
        "Name one of its keys, or make it a whole value."
      );
    }),
  );
  return [...new Set(faults)];
}

/**
 * Every slot is filled in one pass, so a secret's own text is never expanded. The caller must have checked that no
 * placeholder is missing or unfillable.
 */
export function renderTemplate({ text, format, slots }: Outline, sources: Sources): Plaintext<string> {
  function requiredValue(placeholder: Placeholder): Json {
    const value = valueFor(placeholder, sources);
    if (value === undefined) throw new Error("A template was rendered before all its placeholders had been checked.");
    return value;
  }
  const textOf = (piece: Pieces[number]) =>
    isPlaceholder(piece) ? (asText(requiredValue(piece), format) ?? "") : piece;
  const joined = (pieces: Pieces) => joinWithinLimit(pieces, textOf);

  function filled(slot: Slot): string {
    if (format === "text") return joined(slot.pieces);
    const whole = isWholeValue(slot, format) ? slot.pieces.find(isPlaceholder) : undefined;
    return stringifyJson(whole ? requiredValue(whole) : joined(slot.pieces), styles[format]);
  }

  const body = joinWithinLimit(
    slots,
    (slot, index) => text.slice(slots[index - 1]?.end ?? 0, slot.start) + filled(slot),
  );
  const rendered = joinWithinLimit([body, text.slice(slots.at(-1)?.end ?? 0)], String);
  const clash = firstClashingKey(slots, joined);
  if (!clash) return new Plaintext(rendered);
  throw new TemplateError(
    `The key at line ${lineAt(text, clash.start)} would repeat another key of its map, ` +
      "and one of the two values would be lost. Change the key or its secret.",
  );
}

/** The size is checked after each item, since a few placeholders can stand for gigabytes. */
function joinWithinLimit<T>(items: T[], textOf: (item: T, index: number) => string): string {
  const { renderedBytes } = templateLimits;
  let bytes = 0;
  const texts = items.map((item, index) => {
    const text = textOf(item, index);
    bytes += Buffer.byteLength(text);
    if (bytes <= renderedBytes) return text;
    throw new TemplateError(`The result would be larger than the limit of ${renderedBytes / 2 ** 20} MiB. Split it.`);
  });
  return texts.join("");
}

function firstClashingKey(slots: Slot[], joined: (pieces: Pieces) => string): Slot | undefined {
  const rewritten = new Set(slots.map(({ pieces }) => pieces));
  const takenByMap = new Map<Pieces[], Set<string>>();
  return slots.find(({ pieces, keysOfMap }) => {
    if (!keysOfMap) return false;
    const taken = takenByMap.get(keysOfMap) ?? new Set(keysOfMap.filter((key) => !rewritten.has(key)).map(joined));
    takenByMap.set(keysOfMap, taken);
    const key = joined(pieces);
    const isTaken = taken.has(key);
    taken.add(key);
    return isTaken;
  });
}
