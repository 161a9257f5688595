import type { Pieces } from "./placeholders.js";

export const templateFormats = ["text", "json", "yaml"] as const;
export type TemplateFormat = (typeof templateFormats)[number];

export const templateLimits = { bytes: 2 ** 20, placeholders: 10_000, renderedBytes: 8 * 2 ** 20, paths: 16 } as const;

/** A slot is a stretch that holds placeholders or escapes: one string of a document, or the whole of a text. */
export interface Slot {
  start: number;
  end: number;
  pieces: Pieces;
  /** If the slot is a key of a map, these are all of that map's keys, this one included. */
  keysOfMap?: Pieces[] | undefined;
}

/** An outline is a template with its slots, in their order. Whatever lies between them is copied as it is. */
export interface Outline {
  text: string;
  format: TemplateFormat;
  slots: Slot[];
}

/** This error may name a placeholder or a line. It quotes neither a secret nor the template, which may hold one. */
export class TemplateError extends Error {}

export const lineAt = (text: string, offset: number) => text.slice(0, offset).split("\n").length;
