import { withoutCredentials } from "./url-text.js";

/** Escapes whatever could move a terminal's cursor or reorder its text. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A name, path or URL as it appears in a message. */
export function quoted(given: string): string {
  const text = withoutCredentials(given);
  return `"${printable(text.length > 300 ? `${text.slice(0, 300)}…` : text)}"`;
}

/** Quotes text so that a POSIX shell reads it as one word. */
export function shellWord(text: string): string {
  return /^[\w./:=@,+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** RFC 3339 in whole seconds. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}
