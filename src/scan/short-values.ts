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

const isAlphanumeric = Uint8Array.from({ length: 256 }, (_, code) =>
  Number(/[a-z\d]/i.test(String.fromCharCode(code))),
);

const openingAt = (bytes: Uint8Array, at: number) => ((bytes[at] ?? 0) << 8) | (bytes[at + 1] ?? 0);

interface Entry<T> {
  target: T;
  isWord: boolean;
  encodings: Encoding[];
}

export class ShortValues<T> {
  /** Each key has one character for each byte. */
  readonly #entries = new Map<string, Entry<T>[]>();
  /** This table marks the two bytes that an entry starts with, which rules out nearly every word of a text. */
  readonly #openings = new Uint8Array(2 ** 16);
  readonly #lengths = new Set<number>();
  #longest = 0;

  add(text: string, target: T, isCredential: boolean): void {
    if ([...text.normalize("NFC")].length < minLength || /^(true|false|null)$/.test(text)) return;
    const isWord = isFoundAsWord(text, isCredential);
    const spelt = (spelling: string, encodings: Encoding[]) => {
      const entries = this.#entries.get(spelling) ?? [];
      entries.push({ target, isWord, encodings });
      this.#entries.set(spelling, entries);
      this.#openings[openingAt(Buffer.from(spelling, "latin1"), 0)] = 1;
      this.#lengths.add(spelling.length);
      this.#longest = Math.max(this.#longest, spelling.length);
    };
    for (const form of new Set([text, text.normalize("NFC")])) spelt(byteString(form), []);
    // By itself in base64, as in a Kubernetes manifest, the value is too short to be decoded.
    spelt(Buffer.from(text).toString("base64"), ["base64"]);
  }

  /** Whether such a text is a finding depends on the name that it is under. */
  has(text: string): boolean {
    return text.length <= this.#longest && this.#entries.has(byteString(text));
  }

  searchWhole(text: string, label: string, recorder: (encodings: Encoding[]) => (target: T) => void): void {
    if (text.length > this.#longest) return;
    for (const { target, isWord, encodings } of this.#entries.get(text) ?? [])
      if (isWord || isCredentialName(label)) recorder(encodings)(target);
  }

  searchInside(bytes: Uint8Array, found: (target: T) => void): void {
    if (this.#entries.size === 0) return;
    const openings = this.#openings;
    for (let at = 0; at <= bytes.length - minLength; at++) {
      const mayStartHere = openings[openingAt(bytes, at)] && (at === 0 || !isAlphanumeric[bytes[at - 1] ?? 0]);
      if (mayStartHere) this.#wordsAt(asBuffer(bytes), at, found);
    }
  }

  #wordsAt(bytes: Buffer, start: number, found: (target: T) => void): void {
    const isLabelled = () => beforeCredential.test(bytes.toString("latin1", Math.max(0, start - 100), start));
    for (const length of this.#lengths) {
      if (isAlphanumeric[bytes[start + length] ?? 0]) continue;
      for (const { target, isWord } of this.#entries.get(bytes.toString("latin1", start, start + length)) ?? [])
        if (isWord || isLabelled()) found(target);
    }
  }
}
