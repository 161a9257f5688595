// This file recognises a secret in other text: whole or in part, encoded, or as a digest.
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { unescape as percentDecoded } from "node:querystring";
import { isLosslessNumber, parse } from "lossless-json";
import { isBase64 } from "./stand-in.js";
import { textsIn, type Value } from "./values.js";

/** A shorter text counts only where it stands alone or in quotes. */
const shortestWord = 4;
/** A shorter text counts only as a whole word. */
const shortestPiece = 8;

const digests = ["md5", "sha1", "sha256", "sha384", "sha512"];

function membersOfJson(text: string): string[] | undefined {
  const leaves = (value: unknown): string[] => {
    if (typeof value === "string" || isLosslessNumber(value)) return [String(value)];
    return typeof value === "object" && value !== null ? Object.values(value).flatMap(leaves) : [];
  };
  try {
    return /^\s*[[{]/.test(text)
      ? leaves(parse(text, null, { onDuplicateKey: (both) => [both.oldValue, both.newValue] }))
      : undefined;
  } catch {
    return undefined;
  }
}

const decodedBase64 = (text: string) =>
  text.length >= shortestPiece && isBase64(text) ? [Buffer.from(text, "base64")] : [];

const passwordInUrl = /:\/\/[^\s:/@]*:([^\s/@]+)@/g;
const namedSecret = /(?:password|pwd|secret|token|key)["']?[ \t]*[=:][ \t]*["']?([^\s;&"']+)/gi;
const pemBody = /-----BEGIN [A-Z0-9 ]+-----([^-]+)-----END/g;
const withoutSpace = (text: string) => text.replace(/\s|\\[nr]/g, "");

/** Lists what a provider may take out of a text: the members of JSON, what base64 holds, or a password in a URL. */
function partsOf(text: string, levels = 5): string[] {
  if (levels === 0) return [];
  const inner = membersOfJson(text) ?? [
    ...decodedBase64(text).flatMap((bytes) => (isUtf8(bytes) ? [bytes.toString()] : [])),
    ...[passwordInUrl, namedSecret]
      .flatMap((pattern) => [...text.matchAll(pattern)])
      .flatMap(([, found = ""]) => [...new Set([found, percentDecoded(found)])]),
    ...[...text.matchAll(pemBody)].map(([, body = ""]) => withoutSpace(body)),
  ];
  return inner.flatMap((part) => [part, ...partsOf(part, levels - 1)]);
}

const jsonEscaped = (text: string) => JSON.stringify(text).slice(1, -1);
const hexOf = (character: string) => character.charCodeAt(0).toString(16);
const goEscaped = (text: string) => jsonEscaped(text).replace(/[<>&]/g, (one) => `\\u00${hexOf(one)}`);
const xmlEntities: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;", '"': "&#34;", "'": "&#39;" };

/** Lists the ways in which a message or a request may quote a text. A log line escapes its message once more. */
function quotationsOf(text: string): string[] {
  const inUrl = encodeURIComponent(text.replace(/\p{Cs}/gu, "\ufffd"));
  const inForm = inUrl.replace(/[!'()*]/g, (one) => `%${hexOf(one).toUpperCase()}`).replaceAll("%20", "+");
  const inXml = text.replace(/[<>&"']/g, (one) => xmlEntities[one] ?? one);
  const once = [
    text.length < shortestWord ? `"${text}"` : text,
    jsonEscaped(text),
    goEscaped(text),
    inUrl,
    inForm,
    inXml,
  ];
  return [...new Set(once)].flatMap((one) => [one, jsonEscaped(one), goEscaped(one)]);
}

function encodingsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  // Inside a longer base64 text, a secret can start at any of three alignments.
  const aligned = [0, 1, 2].map((skip) => bytes.subarray(skip, bytes.length - ((bytes.length - skip) % 3)));
  const hashed = [bytes, ...decodedBase64(text)].flatMap((input) =>
    digests.map((name) => createHash(name).update(input).digest()),
  );
  return [bytes, ...hashed]
    .flatMap((one) => [
      one.toString("hex"),
      one.toString("hex").toUpperCase(),
      one.toString("base64"),
      one.toString("base64url"),
    ])
    .concat(aligned.map((one) => one.toString("base64")))
    .filter((encoded) => encoded.length >= shortestPiece);
}

const spelt = new Map<string, { spellings: string[]; lines: string[] }>();

/** Several calls about each resource need the same spellings, so they are worked out once. */
function spell(text: string) {
  const isLineOfContent = (line: string) => line.length >= shortestPiece && !line.startsWith("-----");
  const result = spelt.get(text) ?? {
    spellings: [...new Set([...quotationsOf(text), ...encodingsOf(text)])].filter(
      ({ length }) => length >= shortestWord,
    ),
    lines: [
      ...new Set(
        (text.includes("\n") ? text.split("\n") : [])
          .map((line) => line.trim())
          .filter(isLineOfContent)
          .flatMap(quotationsOf),
      ),
    ],
  };
  spelt.set(text, result);
  return result;
}

const isAlphanumeric = (character = "") => /[A-Za-z0-9]/.test(character);

/** An escape such as `\n`, `\u003e` or `%3A` ends in a letter or a digit, but may stand for a blank or punctuation. */
const endsInEscape = /(\\[nrt]|\\u[0-9a-f]{4}|%[0-9a-f]{2})$/i;

function occurrences(piece: string, text: string): number[] {
  const starts = [];
  for (let start = text.indexOf(piece); start >= 0; start = text.indexOf(piece, start + piece.length)) {
    const startsWord = !isAlphanumeric(text[start - 1]) || endsInEscape.test(text.slice(Math.max(start - 6, 0), start));
    const isWord = startsWord && !isAlphanumeric(text[start + piece.length]);
    if (isWord || piece.length >= shortestPiece) starts.push(start);
  }
  return starts;
}

export class Secrets {
  /** The secrets and their parts, as they are. */
  private readonly texts = new Set<string>();
  private readonly spellings = new Set<string>();
  /** A key's lines are hidden in messages, but prove no echo: its public half has some of them too. */
  private readonly lines = new Set<string>();
  private readonly published: Set<string>;

  /**
   * `published` are texts that state holds anyway. A part of a value that occurs in one, such as a region, is no
   * secret. A value that is one text always is.
   */
  constructor(values: Value[] = [], published: string[] = []) {
    this.published = new Set(published);
    for (const value of values) this.add(value);
  }

  get isEmpty(): boolean {
    return this.texts.size === 0;
  }

  add(value: Value): void {
    const isPublished = (part: string) => [...this.published].some((text) => occurrences(part, text).length > 0);
    for (const whole of textsIn(value)) {
      if (this.texts.has(whole)) continue;
      for (const text of [whole, whole.trim(), ...partsOf(whole)]) {
        if (text === "" || this.texts.has(text) || (text !== value && isPublished(text))) continue;
        this.texts.add(text);
        const { spellings, lines } = spell(text);
        for (const spelling of spellings) this.spellings.add(spelling);
        for (const line of lines) this.lines.add(line);
      }
    }
  }

  /** Says whether a text that a provider returned holds a secret, is a piece of one, or can confirm a guess at one. */
  isEchoedBy(text: string): boolean {
    if (this.isEmpty || this.published.has(text)) return false;
    if (this.texts.has(text)) return true;
    const forms = text.includes("-----BEGIN") ? [text, withoutSpace(text)] : [text];
    for (const spelling of this.spellings)
      if (forms.some((form) => occurrences(spelling, form).length > 0)) return true;
    // The members of a JSON document are texts of their own, and its keys are no secret.
    const isPieceOf = (secret: string) => secret.includes(text) && !membersOfJson(secret);
    return text.length >= shortestPiece && [...this.texts].some(isPieceOf);
  }

  redact(text: string): string {
    const ranges = [...this.spellings, ...this.lines]
      .flatMap((piece) => occurrences(piece, text).map((start) => ({ start, end: start + piece.length })))
      .sort((a, b) => a.start - b.start);
    let [result, done] = ["", 0];
    for (const { start, end } of ranges) {
      if (start >= done) result += `${text.slice(done, start)}[redacted]`;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  }
}
