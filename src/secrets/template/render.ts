import { documentOf, type SecretVersion } from "../credential.js";
import { ExactNumber, isJsonObject, type Json } from "../json.js";
import { Plaintext } from "../plaintext.js";
import { quoted } from "../text.js";
import { encode } from "./encode.js";
import { lineAt, type Outline, type Slot, TemplateError, type TemplateFormat, templateLimits } from "./outline.js";
import { isPlaceholder, type Pieces, type Placeholder } from "./placeholders.js";

/** The secrets are found by the names that placeholders give them. */
export type Secrets = ReadonlyMap<string, SecretVersion>;

/** A placeholder's value is undefined if the secret or one of the keys is missing. */
function valueFor({ name, keys }: Placeholder, secrets: Secrets): Json | undefined {
  const version = secrets.get(name);
  if (!version) return undefined;
  // A map in Vault whose only key is `password` or `value` reads as a bare string, yet that key must find it.
  const whole = keys.length === 0 ? version.value.reveal() : documentOf({ field: version.type, ...version });
  return keys.reduce<Json | undefined>(memberOf, whole);
}

function memberOf(value: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(value)) return /^-?\d+$/.test(key) ? value.at(Number(key)) : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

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

/**
 * Each message says why the secret that was found for a placeholder cannot fill it. A secret that is missing altogether
 * is for the caller to report.
 */
export function unfillable({ slots, format }: Outline, secrets: Secrets): string[] {
  const faults = slots.flatMap((slot) =>
    slot.pieces.filter(isPlaceholder).flatMap((placeholder) => {
      const version = secrets.get(placeholder.name);
      if (!version) return [];
      const value = valueFor(placeholder, secrets);
      const subject = quoted(`((${placeholder.written}))`);
      if (value === undefined) return `${subject} names a key that ${quoted(version.name)} does not have.`;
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
export function renderTemplate({ text, format, slots }: Outline, secrets: Secrets): Plaintext<string> {
  function requiredValue(placeholder: Placeholder): Json {
    const value = valueFor(placeholder, secrets);
    if (value === undefined) throw new Error("A template was rendered before all its placeholders had been checked.");
    return value;
  }
  const textOf = (piece: Pieces[number]) =>
    isPlaceholder(piece) ? (asText(requiredValue(piece), format) ?? "") : piece;
  const joined = (pieces: Pieces) => joinWithinLimit(pieces, textOf);

  function filled(slot: Slot): string {
    if (format === "text") return joined(slot.pieces);
    const whole = isWholeValue(slot, format) ? slot.pieces.find(isPlaceholder) : undefined;
    return encode(whole ? requiredValue(whole) : joined(slot.pieces), format);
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
  const takenByMap = new Map<Pieces[], Set<string>>();
  return slots.find(({ pieces, keysOfMap }) => {
    if (!keysOfMap) return false;
    const taken = takenByMap.get(keysOfMap) ?? new Set(keysOfMap.filter((key) => !key.some(isPlaceholder)).map(joined));
    takenByMap.set(keysOfMap, taken);
    const key = joined(pieces);
    const isTaken = taken.has(key);
    taken.add(key);
    return isTaken;
  });
}
