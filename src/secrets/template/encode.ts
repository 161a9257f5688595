import { type Json, type JsonStyle, stringifyJson } from "../json.js";

// A value is written on one line with every string in quotes, so it means the same wherever it is placed. It is
// written in ASCII, because hosts convert all text to Unicode's normal form C, and YAML has line breaks beyond ASCII.

const hex = (code: number, digits: number) => code.toString(16).padStart(digits, "0");

function yamlEscape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return code > 0xffff ? `\\U${hex(code, 8)}` : `\\u${hex(code, 4)}`;
}

const styles = {
  json: { string: (text) => JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`) },
  yaml: {
    string: (text) => JSON.stringify(text).replace(/[^ -~]/gu, yamlEscape),
    // YAML 1.1 reads an exponent as part of a number only after a dot, and with a sign.
    number: (text) => text.replace(/^(-?\d+)(?=e)/i, "$1.0").replace(/e(?=\d)/i, "e+"),
  },
} satisfies Record<string, JsonStyle>;

export const encode = (value: Json, format: keyof typeof styles) => stringifyJson(value, styles[format]);
