import { base64Characters, base64Readings, bytesOf, isText, mayBeEncoded, textStretches } from "./base64.js";
import { hexReadings, Inflater, looksLikeUtf16, utf16Readings } from "./binary-encodings.js";
import { byteString, withoutEscapes, withoutPercents } from "./decodings.js";
import { Dictionary, minWordLength } from "./dictionary.js";
import type { Part } from "./parts.js";

type Encoding = "json" | "url" | "base64" | "hex" | "gzip" | "utf16";

export interface Match<T> {
  target: T;
  /** Outermost first. Empty if the secret stands there as it is. */
  encodings: Encoding[];
}

const maxLayers = 6;
const minHiddenLength = 4;

export const isTooShort = (text: string) => text.length < 100 && [...text.normalize("NFC")].length < minWordLength;

/** Changes that cannot be undone in a file's text: Unicode normalisation, a form's "+", and HCL's template escapes. */
function spellings(text: string): Set<string> {
  return new Set(
    [text, text.normalize("NFC"), text.normalize("NFD")]
      .flatMap((form) => [form, form.replaceAll(" ", "+"), form.replace(/([$%])\{/g, "$1$1{")])
      .map(byteString),
  );
}

/** Recognises secrets in a text. It decodes the text, rather than encode each secret, so that layers can combine. */
export class Matcher<T> {
  readonly #texts = new Dictionary<T>();
  readonly #keys = new Dictionary<T>();
  readonly #short = new Set<string>();
  #hasKeys = false;
  /** A secret with control characters could lie in what otherwise counts as noise. */
  #hasBinary = false;
  /** UTF-16 shows no zero bytes for a secret in another script, so then it is always tried. */
  #hasOtherScript = false;

  add({ kind, text }: Part, target: T): void {
    if (isTooShort(text)) this.#short.add(text).add(text.normalize("NFC"));
    else if (kind === "key") this.#keys.add(text, target);
    else for (const spelling of spellings(text)) this.#texts.add(spelling, target);
    this.#hasKeys ||= kind === "key";
    this.#hasBinary ||= !isText(byteString(text));
    this.#hasOtherScript ||= !isTooShort(text) && !/[ -~]{3}/.test(text);
  }

  /** Each target once, under the fewest encodings that show it. */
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

    // The loop also visits what is added while it runs. A text that two routes lead to is visited once.
    const layers: [string, Encoding[]][] = [[outermost, []]];
    let seen: Set<string> | undefined;
    function enqueue(text: string, encodings: Encoding[]): void {
      seen ??= new Set();
      if (!seen.has(text)) layers.push([text, encodings]);
      seen.add(text);
    }

    let inflater: Inflater | undefined;
    const unpack = (bytes: Uint8Array, encodings: Encoding[], isDecoded: boolean) => {
      inflater ??= new Inflater();
      for (const stream of inflater.streamsIn(bytes)) enqueue(stream.toString("latin1"), [...encodings, "gzip"]);
      if ((isDecoded && this.#hasOtherScript) || looksLikeUtf16(bytes))
        sift(utf16Readings(bytes), [...encodings, "utf16"]);
    };
    // Most of a reading is noise, so only its stretches of text are searched and decoded further.
    const sift = (readings: Uint8Array, encodings: Encoding[]) => {
      const stretches = textStretches(readings);
      for (const part of this.#hasBinary ? [readings] : stretches) this.#texts.search(part, recorder(encodings));
      for (const stretch of stretches.filter(mayBeEncoded)) enqueue(Buffer.from(stretch).toString("latin1"), encodings);
    };
    const decoded = (readings: Uint8Array, encodings: Encoding[]) => {
      sift(readings, encodings);
      unpack(readings, encodings, true);
    };

    for (const [text, encodings] of layers) {
      const bytes = bytesOf(text);
      const characters = base64Characters(bytes);
      this.#texts.search(bytes, recorder(encodings));
      if (characters && this.#hasKeys) this.#keys.search(characters, recorder(encodings));
      if (encodings.length >= maxLayers) continue;

      if (text.includes("\\")) enqueue(withoutEscapes(text), [...encodings, "json"]);
      if (text.includes("%")) enqueue(withoutPercents(text), [...encodings, "url"]);
      unpack(bytes, encodings, encodings.at(-1) === "gzip");
      if (characters) decoded(base64Readings(characters), [...encodings, "base64"]);
      const hex = hexReadings(text);
      if (hex) decoded(hex, [...encodings, "hex"]);
    }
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
