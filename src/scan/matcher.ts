import { byteString } from "./decoders.js";
import { Dictionary, minWordLength } from "./dictionary.js";
import { type CostlyReadings, type Encoding, type LayerReader, Layers } from "./layers.js";
import type { Part } from "./parts.js";
import { isText } from "./readings.js";

export interface Match<T> {
  target: T;
  /** The encodings come outermost first. There are none if the secret stands there as it is. */
  encodings: Encoding[];
}

/** A value shorter than this is redacted only where it is a whole name, since it would be part of too many names. */
const minHiddenLength = 4;

/**
 * A short value turns up by chance, so it makes no finding. The first test avoids normalising and counting long texts.
 */
export const isTooShort = (text: string) => text.length < 100 && [...text.normalize("NFC")].length < minWordLength;

/**
 * Some changes cannot be undone in a file's text, so the secret is also looked for with them made: Unicode
 * normalisation, the "+" that a web form writes for a space, and HCL's template escapes.
 */
function spellings(text: string): Set<string> {
  return new Set(
    [text, text.normalize("NFC"), text.normalize("NFD")]
      .flatMap((form) => [form, form.replaceAll(" ", "+"), form.replace(/([$%])\{/g, "$1$1{")])
      .map(byteString),
  );
}

/**
 * A matcher recognises secrets in a text. It decodes the text instead of encoding each secret, so that any combination
 * of encodings is found.
 */
export class Matcher<T> {
  readonly #texts = new Dictionary<T>();
  readonly #keys = new Dictionary<T>();
  readonly #short = new Set<string>();
  #hasKeys = false;
  readonly #costlyReadings: CostlyReadings = { readsNoise: false, alwaysTriesUtf16: false };

  add({ kind, text }: Part, target: T): void {
    if (isTooShort(text)) this.#short.add(text).add(text.normalize("NFC"));
    else if (kind === "key") this.#keys.add(text, target);
    else for (const spelling of spellings(text)) this.#texts.add(spelling, target);
    this.#hasKeys ||= kind === "key";
    this.#costlyReadings.readsNoise ||= !isText(byteString(text));
    this.#costlyReadings.alwaysTriesUtf16 ||= !isTooShort(text) && !/[ -~]{3}/.test(text);
  }

  /** Each target is reported once, under the fewest encodings that show it. */
  find(content: string | Buffer): Match<T>[] {
    const outermost = typeof content === "string" ? byteString(content) : content.toString("latin1");
    if (outermost.length < minWordLength) return [];
    const matches: Match<T>[] = [];
    let matched: Set<T> | undefined;
    const recorder = (encodings: Encoding[]) => (target: T) => {
      matched ??= new Set();
      if (!matched.has(target)) matches.push({ target, encodings });
      matched.add(target);
    };

    const reader: LayerReader = {
      text: (bytes, encodings) => this.#texts.search(bytes, recorder(encodings)),
      base64: (characters, encodings) => this.#hasKeys && this.#keys.search(characters, recorder(encodings)),
    };
    new Layers(outermost, reader, this.#costlyReadings).readAll();
    return matches;
  }

  holdsSecret(text: string): boolean {
    return this.find(text).length > 0;
  }

  /** A value that is too short to be a finding must still not be printed. */
  holdsShortValue(text: string): boolean {
    if (this.#short.has(text)) return true;
    for (let at = 0; at < text.length; at++) {
      // A character can take two UTF-16 code units.
      for (let length = minHiddenLength; length < 2 * minWordLength && at + length <= text.length; length++)
        if (this.#short.has(text.slice(at, at + length))) return true;
    }
    return false;
  }
}
