import type { Path } from "../../framework/values.js";
import { quoted } from "../../secrets/text.js";

export interface Message {
  summary: string;
  sentences: string[];
  path?: Path | undefined;
}

export const message = (summary: string, sentences: string[], argument?: string): Message => ({
  summary,
  sentences,
  path: argument ? [argument] : undefined,
});

/** Only the first few names are listed and the rest are counted, so that a message stays readable. */
export function quotedList(names: string[], maxShown: number): string {
  const shown = names.slice(0, maxShown).map(quoted).join(", ");
  return names.length > maxShown ? `${shown} and ${names.length - maxShown} more` : shown;
}
