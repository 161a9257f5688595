// A value of under 8 characters, such as "prod" or "5432", turns up by chance. It is a finding only where something else
// says that it is a credential: the name that it is stored under, or the name that it stands under in the file.
import { byteString } from "./decoders.js";
import type { Encoding } from "./layers.js";
import { asBuffer } from "./readings.js";

const minLength = 4;
/** From this length on, a stored credential is a finding wherever it stands as a word. */
const minLengthAsWord = 6;

const credential =
  "(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|(?<![a-z])(?:pin|pw)|(?:api|secret|access)[_-]?key)";
const credentialName = new RegExp(`${credential}$`, "i");
/** This matches up to the value in `password=…`, `"password": "…` and `scheme://user:…`. */
const beforeCredential = new RegExp(String.raw`(?:${credential}["']?\s*[:=>]\s*["']?|://[^\s/:@]*:)$`, "i");

export const isCredentialName = (name: string) => credentialName.test(name);

/** Such a value is looked for as thoroughly as it can be, so the report has nothing to own up to. */
export const isFoundAsWord = (text: string, isCredential: boolean) =>
  isCredential && [...text.normalize("NFC")].length >= minLengthAsWord;

interface Entry<T> {
  target: T;
  isWord: boolean;
  encodings: Encoding[];
}

export class ShortValues<T> {
  /** Each key has one character for each byte. */
  readonly #entries = new Map<string, Entry<T>[]>();
  #pattern: RegExp | undefined;

  add(text: string, target: T, isCredential: boolean): void {
    if ([...text].length < minLength || /^(true|false|null)$/.test(text)) return;
    const isWord = isFoundAsWord(text, isCredential);
    const spelt = (spelling: string, encodings: Encoding[]) => {
      const entries = this.#entries.get(spelling) ?? [];
      entries.push({ target, isWord, encodings });
      this.#entries.set(spelling, entries);
    };
    for (const form of new Set([text, text.normalize("NFC")])) spelt(byteString(form), []);
    // By itself in base64, as in a Kubernetes manifest, the value is too short to be decoded.
    spelt(Buffer.from(text).toString("base64"), ["base64"]);
    this.#pattern = undefined;
  }

  searchWhole(text: string, label: string, recorder: (encodings: Encoding[]) => (target: T) => void): void {
    for (const { target, isWord, encodings } of this.#entries.get(text) ?? [])
      if (isWord || isCredentialName(label)) recorder(encodings)(target);
  }

  searchInside(bytes: Uint8Array, found: (target: T) => void): void {
    if (this.#entries.size === 0) return;
    this.#pattern ??= this.#anyWord();
    const text = asBuffer(bytes).toString("latin1");
    for (let match = this.#pattern.exec(text); match; match = this.#pattern.exec(text)) {
      const isLabelled = beforeCredential.test(text.slice(Math.max(0, match.index - 100), match.index));
      for (const { target, isWord } of this.#entries.get(match[0]) ?? []) if (isWord || isLabelled) found(target);
    }
  }

  #anyWord(): RegExp {
    const longestFirst = [...this.#entries.keys()].sort((a, b) => b.length - a.length);
    const words = longestFirst.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
    return new RegExp(`(?<![A-Za-z\\d])(?:${words.join("|")})(?![A-Za-z\\d])`, "g");
  }
}
