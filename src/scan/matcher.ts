import { byteString } from "./decoders.js";
import { Dictionary, minWordLength } from "./dictionary.js";
import { type CostlyReadings, type Encoding, type LayerReader, Layers } from "./layers.js";
import type { Part } from "./parts.js";
import { asBuffer, isText } from "./readings.js";
import { ShortValues } from "./short-values.js";

export interface Match<T> {
  target: T;
  /** The encodings come outermost first. There are none if the secret stands there as it is. */
  encodings: Encoding[];
}

/** A value shorter than this is redacted only where it is a whole name, since it would be part of too many names. */
export const minHiddenLength = 4;

/**
 * A short value turns up by chance, so it is not looked for as others are. The first test avoids normalising and
 * counting long texts.
 */
export const isTooShort = (text: string) => text.length < 100 && [...text.normalize("NFC")].length < minWordLength;

/** A BEGIN line counts only if a body follows, since templates and patterns have the line alone. */
const privateKey =
  /-----BEGIN[A-Z\d +]{1,20}PRIVATE[ +]KEY[A-Z +]{0,6}-----(?:(?!-----)[\s\S]){0,300}?[A-Za-z\d+/]{60}/;
/** No private key is shorter than its BEGIN line and one line of its body, in any encoding. */
export const minKeyLength = 87;

function holdsPrivateKey(bytes: Uint8Array): boolean {
  if (bytes.length < minKeyLength) return false;
  const buffer = asBuffer(bytes);
  return buffer.includes("-----BEGIN") && privateKey.test(buffer.toString("latin1"));
}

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
  /** `add` only remembers a short value for redaction. One that is added here is found too. */
  readonly shortValues = new ShortValues<T>();
  readonly #texts = new Dictionary<T>();
  readonly #keys = new Dictionary<T>();
  readonly #short = new Set<string>();
  #hasKeys = false;
  readonly #costlyReadings: CostlyReadings = { readsNoise: false, alwaysTriesUtf16: false, readsShortRuns: false };

  /** With `anyPrivateKey`, every private key in PEM is a match for that target. */
  constructor(readonly anyPrivateKey?: T) {}

  /** Adds a phrase that stands only inside texts as long as a private key, and so needs no costly reading. */
  addPhrase(phrase: string, target: T): void {
    for (const spelling of spellings(phrase)) this.#texts.add(spelling, target);
  }

  add({ kind, text }: Part, target: T): void {
    if (isTooShort(text)) this.#short.add(text).add(text.normalize("NFC"));
    else if (kind === "key") this.#keys.add(text, target);
    else for (const spelling of spellings(text)) this.#texts.add(spelling, target);
    this.#costlyReadings.readsShortRuns = true;
    this.#hasKeys ||= kind === "key";
    this.#costlyReadings.readsNoise ||= !isText(byteString(text));
    this.#costlyReadings.alwaysTriesUtf16 ||= !isTooShort(text) && !/[ -~]{3}/.test(text);
  }

  /** Each target is reported once, under the fewest encodings that show it. `label` is the name that the text is under. */
  find(content: string | Buffer, label = ""): Match<T>[] {
    const outermost = typeof content === "string" ? byteString(content) : content.toString("latin1");
    const matches: Match<T>[] = [];
    let matched: Set<T> | undefined;
    const recorder = (encodings: Encoding[]) => (target: T) => {
      matched ??= new Set();
      if (!matched.has(target)) matches.push({ target, encodings });
      matched.add(target);
    };

    this.shortValues.searchWhole(outermost, label, recorder);
    if (outermost.length < minWordLength) return matches;
    const reader: LayerReader = {
      text: (bytes, encodings) => {
        const record = recorder(encodings);
        this.#texts.search(bytes, record);
        this.shortValues.searchInside(bytes, record);
        if (this.anyPrivateKey && holdsPrivateKey(bytes)) record(this.anyPrivateKey);
      },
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
