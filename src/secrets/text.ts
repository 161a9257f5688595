import { withoutCredentials } from "./url-text.js";

/** Any character that could move a terminal's cursor or reorder its text is escaped. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * A name, path or URL is made safe for a message: it loses a URL's credentials, is cut after 300 characters, and has
 * its control characters escaped.
 */
export function quoted(given: string): string {
  const text = withoutCredentials(given);
  return `"${printable(text.length > 300 ? `${text.slice(0, 300)}…` : text)}"`;
}

/** The text is quoted where necessary, so that a POSIX shell reads it as one word. */
export function shellWord(text: string): string {
  return /^[\w./:=@,+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The format is RFC 3339, in whole seconds. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}
