import {
  Inflater,
  withoutBackslashes,
  withoutEntities,
  withoutEscapes,
  withoutPercents,
  withoutQuoting,
} from "./decoders.js";
import {
  base64Characters,
  base64Readings,
  binaryFormatsIn,
  bytesOf,
  hexReadings,
  mayBeEncoded,
  textStretches,
  utf16Readings,
} from "./readings.js";

export type Encoding = "json" | "url" | "xml" | "shell" | "base64" | "hex" | "gzip" | "utf16";

/** A layer reader receives whatever a text decodes to, with the encodings that hid it, outermost first. */
export interface LayerReader {
  text(bytes: Uint8Array, encodings: Encoding[]): void;
  /**
   * A layer's base64 characters also arrive by themselves, so that a private key is found however its lines are
   * wrapped.
   */
  base64(characters: Uint8Array, encodings: Encoding[]): void;
}

/** These readings are slow, so each is turned on only by a secret that could not be found without it. */
export interface CostlyReadings {
  /** A secret with control characters could lie in what otherwise counts as noise. */
  readsNoise: boolean;
  /** Text in a script other than Latin lacks the zero bytes by which UTF-16 is otherwise recognised. */
  alwaysTriesUtf16: boolean;
  /** A short secret can lie in a short run of base64, which most ordinary words are too. */
  readsShortRuns: boolean;
}

/** A text without an escape's sign is not worth a pass of its decoder. */
const escapes: { encoding: Encoding; sign: string; undo(text: string): string }[] = [
  { encoding: "json", sign: "\\", undo: withoutEscapes },
  { encoding: "url", sign: "%", undo: withoutPercents },
  { encoding: "xml", sign: "&", undo: withoutEntities },
  { encoding: "shell", sign: "'", undo: withoutQuoting },
  { encoding: "shell", sign: "\\$", undo: withoutBackslashes },
  { encoding: "shell", sign: "\\`", undo: withoutBackslashes },
];

const maxLayers = 6;
/** Base64 is wrapped at 60 characters or more. */
const longRun = 60;

/** Every combination of encodings is undone on one text, up to `maxLayers` deep. Those with fewer layers come first. */
export class Layers {
  readonly #queue: { text: string; encodings: Encoding[] }[];
  readonly #reader: LayerReader;
  readonly #costlyReadings: CostlyReadings;
  #seen: Set<string> | undefined;
  #inflater: Inflater | undefined;

  /** `outermost` has one character for each byte. */
  constructor(outermost: string, reader: LayerReader, costlyReadings: CostlyReadings) {
    this.#queue = [{ text: outermost, encodings: [] }];
    this.#reader = reader;
    this.#costlyReadings = costlyReadings;
  }

  readAll(): void {
    // The loop also visits what is added while it runs.
    for (const { text, encodings } of this.#queue) {
      const bytes = bytesOf(text);
      const characters = base64Characters(bytes, this.#costlyReadings.readsShortRuns ? undefined : longRun);
      this.#reader.text(bytes, encodings);
      if (characters) this.#reader.base64(characters, encodings);
      if (encodings.length >= maxLayers) continue;

      this.#readEscaped(text, encodings);
      const isInflated = encodings.at(-1) === "gzip";
      // UTF-16 has zero bytes, and a gzip stream starts with 0x1f.
      const mayBeBinary = isInflated || text.includes("\0") || text.includes("\x1f");
      if (mayBeBinary) this.#readBinary(bytes, encodings, isInflated);
      if (characters) this.#readDecoded(base64Readings(characters), [...encodings, "base64"]);
      const hex = hexReadings(bytes);
      if (hex) this.#readDecoded(hex, [...encodings, "hex"]);
    }
  }

  /** A text that two routes lead to is visited once. */
  #enqueue(text: string, encodings: Encoding[]): void {
    this.#seen ??= new Set();
    if (!this.#seen.has(text)) this.#queue.push({ text, encodings });
    this.#seen.add(text);
  }

  #readEscaped(text: string, encodings: Encoding[]): void {
    for (const { encoding, sign, undo } of escapes) {
      const plain = text.includes(sign) ? undo(text) : text;
      if (plain !== text) this.#enqueue(plain, [...encodings, encoding]);
    }
  }

  #readDecoded(readings: Uint8Array, encodings: Encoding[]): void {
    this.#readStretches(readings, encodings);
    this.#readBinary(readings, encodings, true);
  }

  /** Most of a reading is noise, so only its stretches of text are searched and decoded further. */
  #readStretches(readings: Uint8Array, encodings: Encoding[]): void {
    const stretches = textStretches(readings);
    for (const part of this.#costlyReadings.readsNoise ? [readings] : stretches) this.#reader.text(part, encodings);
    for (const stretch of stretches.filter(mayBeEncoded))
      this.#enqueue(Buffer.from(stretch).toString("latin1"), encodings);
  }

  #readBinary(bytes: Uint8Array, encodings: Encoding[], isDecoded: boolean): void {
    const { gzip, utf16 } = binaryFormatsIn(bytes);
    if (gzip) {
      this.#inflater ??= new Inflater();
      for (const stream of this.#inflater.streamsIn(bytes))
        this.#enqueue(stream.toString("latin1"), [...encodings, "gzip"]);
    }
    if (utf16 || (isDecoded && this.#costlyReadings.alwaysTriesUtf16))
      this.#readStretches(utf16Readings(bytes), [...encodings, "utf16"]);
  }
}
