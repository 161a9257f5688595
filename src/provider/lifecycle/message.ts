import type { Path } from "../../framework/values.js";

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
