/** An expression is written without escaping, so it must be built only from identifiers and from `stringLiteral`. */
export class Expression {
  constructor(readonly source: string) {}
}

type HclValue = null | boolean | number | string | Expression | HclValue[] | HclObject;
export type HclObject = { [key: string]: HclValue | undefined };

const shortEscapes = new Map(Object.entries({ '"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" }));
const escapedCharacters = new Map([...shortEscapes].map(([character, escaped]) => [escaped, character]));

export const identifierPattern = String.raw`[\p{ID_Start}_][\p{ID_Continue}\-]*`;

function escapeCharacter(character: string): string {
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  return (
    shortEscapes.get(character) ??
    (digits.length > 4 ? `\\U${digits.padStart(8, "0")}` : `\\u${digits.padStart(4, "0")}`)
  );
}

/** Hosts bring every string into Unicode's composed form, so no literal can spell a text in another form. */
export const hasLiteral = (text: string) => text === text.normalize("NFC") && !/\p{Cs}/u.test(text);

/** The literal opens no template, and holds nothing that a terminal would obey or hide. */
export function stringLiteral(text: string): string {
  const escaped = text
    .replace(/["\\\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escapeCharacter)
    // HCL's scanner can misread the doubled sign where another sign precedes it, so such a run is spelt in numbers.
    .replace(/([$%]+)(\{?)/g, (run, signs: string, brace: string) => {
      if (!brace) return run;
      return signs.length === 1 ? signs + run : [...signs].map(escapeCharacter).join("") + brace;
    });
  return `"${escaped}"`;
}

/** The literal must include its quotes, and be escaped as hosts escape a key in a resource's address. */
export function textOfLiteral(literal: string): string {
  return literal.slice(1, -1).replace(/\\u[\da-f]{4}|\\U00(?:0[\da-f]|10)[\da-f]{4}|\\.|\$\$\{|%%\{/gs, (escaped) => {
    if (!escaped.startsWith("\\")) return escaped.slice(1);
    return escaped.length > 2
      ? String.fromCodePoint(Number.parseInt(escaped.slice(2), 16))
      : (escapedCharacters.get(escaped) ?? escaped);
  });
}

const indented = (text: string) => text.replace(/^(?=.)/gm, "  ");

const keyText = (key: string) =>
  /^[A-Za-z_]\w*$/.test(key) && !["for", "null", "true", "false"].includes(key) ? key : stringLiteral(key);

export function expressionOf(value: HclValue): string {
  if (value instanceof Expression) return value.source;
  if (typeof value === "string") return stringLiteral(value);
  if (Array.isArray(value)) return `[${value.map(expressionOf).join(", ")}]`;
  if (value === null || typeof value !== "object") return String(value);
  const body = assignments(value);
  return body ? `{\n${indented(body)}\n}` : "{}";
}

/** An undefined member is left out, and the equals signs are aligned as `fmt` aligns them. */
export function assignments(members: HclObject): string {
  // `fmt` aligns each run of one-line members by itself, and a member of several lines ends a run.
  const runs: { key: string; text: string }[][] = [[]];
  for (const [name, value] of Object.entries(members)) {
    if (value === undefined) continue;
    const line = { key: keyText(name), text: expressionOf(value) };
    if (line.text.includes("\n")) runs.push([line], []);
    else runs.at(-1)?.push(line);
  }
  return runs
    .flatMap((run) => {
      const width = run.reduce((widest, { key }) => Math.max(widest, key.length), 0);
      return run.map(({ key, text }) => `${key.padEnd(width)} = ${text}`);
    })
    .join("\n");
}

/** Paragraphs are separated by an empty line, and an empty paragraph is left out. */
export function block([keyword, ...labels]: string[], ...paragraphs: string[]): string {
  const header = [keyword, ...labels.map(stringLiteral)].join(" ");
  return `${header} {\n${indented(paragraphs.filter(Boolean).join("\n\n"))}\n}`;
}
