import { isRecord } from "../scan/is-record.js";
import { isTooShort, Matcher } from "../scan/matcher.js";
import { type Part as SecretPart, secretParts } from "../scan/parts.js";
import { noPlace, pathText, type Step } from "../scan/places.js";
import { searchDocument } from "../scan/search.js";
import { type Credential, documentOf } from "../secrets/credential.js";
import { isJsonObject, type Json, stringifyJson } from "../secrets/json.js";
import { Plaintext } from "../secrets/plaintext.js";
import { quoted } from "../secrets/text.js";
import {
  generatedAttributesOf,
  isPublicAttribute,
  roleOf,
  savedValueOf,
  secretNameOf,
  touchesVault,
} from "./old-blocks.js";
import { addressOf, type Instance, type Part, type State, textIn, textsIn, withoutKey } from "./state.js";

/** A source says where a secret value was seen: in a stored secret's field, an instance's attribute or an output. */
interface Source {
  holder: string | Instance;
  field: string;
}

/** This holder stands for every output. It cannot be mistaken for a secret's name, since those start with a slash. */
const outputHolder = "output";

const redacted = "[redacted]";
/** A value shorter than this counts only where it is the whole text, since it would turn up in ordinary words. */
const minSubstringLength = 4;

// Maps often say where a credential is used. Names and certificates repeat those words, so the values of these fields
// do not count as secrets.
const addressingField = /^((db_?)?(host(_?name)?|port|name)|database|engine|region|env(ironment)?|namespace)$/i;
// A short value may well be an ordinary word, so it counts as a secret only in a field with one of these names.
const credentialField = /pass|pwd|secret|token|key|pin|code|cred|auth|^value$/i;

function valueAt(root: unknown, path: Step[]): unknown {
  return path.reduce((value, step) => {
    if (Array.isArray(value)) return value[Number(step)];
    return isRecord(value) ? value[step] : undefined;
  }, root);
}

/**
 * The redactor knows every secret that the command has seen, so that none is printed as part of a name, a key or an
 * argument.
 */
export class Redactor {
  readonly #matcher = new Matcher<Source>();
  readonly #short = new Map<string, Source>();
  readonly #found = new Map<string, Source[]>();
  readonly #parts = new Map<string, SecretPart[]>();
  readonly #ignored: Set<string>;

  /** Each entry of `ignore` is HOLDER, HOLDER#FIELD or #FIELD. */
  constructor({ instances, outputs }: State, ignore: string[] = []) {
    this.#ignored = new Set(ignore.map((entry) => entry.replace(/^\//, "")));
    for (const instance of instances) this.#learnInstance(instance);
    for (const [field, output] of Object.entries(outputs))
      if (isRecord(output) && output.sensitive) this.#learnMarked(output.value, { holder: outputHolder, field });
  }

  learnSecret(name: string, credential: Credential & { field?: string }): void {
    const document = documentOf(credential);
    const members = isJsonObject(document)
      ? Object.entries(document).map(([key, value]) => ({ [key]: value }))
      : [document];
    for (const part of members.flatMap((member) => this.#partsOf(member))) {
      const last = String(part.field.findLast((step) => typeof step === "string"));
      const isTrivial = isTooShort(part.text) && !credentialField.test(last);
      if (part.kind === "signature" || addressingField.test(last) || isTrivial) continue;
      this.#learn(part.text, { holder: name, field: pathText(part.field) }, part.kind);
    }
  }

  /**
   * The reason names the secret that one of these texts holds, and says what to do if that value is no secret. It is
   * worded to follow a subject such as "Its metadata". There is none if all the texts may be printed.
   */
  whyUnprintable(texts: string[]): string | undefined {
    const [source] = texts.flatMap((text) => this.#sourcesIn(text));
    if (!source) return undefined;
    return (
      `holds the value of ${this.#nameOf(source)}, which is not printed. ` +
      "If that is no secret, name it with --ignore."
    );
  }

  /** The result names a stored secret's field as NAME#FIELD, if that field's value is anywhere inside `value`. */
  storedSecretIn(value: unknown): string | undefined {
    const isStored = ({ holder }: Source) => typeof holder === "string" && holder !== outputHolder;
    const found = searchDocument(value, this.#matcher, () => noPlace).find(({ target }) => isStored(target));
    return found && this.#nameOf(found.target);
  }

  /** Each word or path segment that holds a secret is redacted, so that the rest of the text stays legible. */
  redact(text: string): string {
    const inWhole = this.#sourcesIn(text);
    if (inWhole.length === 0) return text;
    const word = /[^/\s]+/g;
    const inWords = new Set((text.match(word) ?? []).flatMap((piece) => this.#sourcesIn(piece)));
    const rest = text.replace(word, (piece) => (this.#sourcesIn(piece).length > 0 ? redacted : piece));
    // A secret can span words, and then no single word shows it, so the whole text is redacted.
    return inWhole.every((source) => inWords.has(source)) && this.#sourcesIn(rest).length === 0 ? rest : redacted;
  }

  quoted(text: string): string {
    return quoted(this.redact(text));
  }

  address(instance: Instance): string {
    return addressOf(instance, (part) => this.#redactPart(part));
  }

  block(instance: Instance): string {
    return addressOf(instance, (part) => this.#redactPart(withoutKey(part)));
  }

  #nameOf({ holder, field }: Source): string {
    return quoted(`${typeof holder === "string" ? this.redact(holder) : this.block(holder)}#${this.redact(field)}`);
  }

  #redactPart({ name, key }: Part): Part {
    return { name: this.redact(name), key: typeof key === "string" ? this.redact(key) : key };
  }

  /**
   * The parts are cached, because each member is seen in both the state and the store, and because many secrets repeat
   * a CA, whose certificate is slow to parse.
   */
  #partsOf(member: Json): SecretPart[] {
    const text = stringifyJson(member);
    const parts = this.#parts.get(text) ?? secretParts({ type: "json", value: new Plaintext(member) });
    this.#parts.set(text, parts);
    return parts;
  }

  #learnInstance(instance: Instance): void {
    const saved = touchesVault(instance) && savedValueOf(instance);
    if (saved) this.learnSecret(secretNameOf(instance), saved);
    const generatedValues = generatedAttributesOf(instance);
    for (const field of generatedValues.filter((attribute) => !isPublicAttribute(attribute)))
      this.#learn(textIn(instance, field).trim(), { holder: instance, field });

    for (const path of instance.sensitivePaths) {
      const field = String(path[0]);
      if (generatedValues.includes(field) || (touchesVault(instance) && field.startsWith("data"))) continue;
      const marked = valueAt(instance.attributes, path);
      const source = { holder: instance, field };
      if (roleOf(instance)) for (const text of textsIn(marked)) this.#learn(text.trim(), source);
      else this.#learnMarked(marked, source, pathText(path));
    }
  }

  /**
   * Outputs and other providers also mark whole objects as sensitive, though most members are no secret. A string in an
   * object is therefore learnt only if its key sounds like a credential.
   */
  #learnMarked(value: unknown, source: Source, label = source.field): void {
    if (typeof value === "string") {
      if (!isTooShort(value) || credentialField.test(label)) this.#learn(value.trim(), source);
    } else if (Array.isArray(value)) {
      for (const item of value) this.#learnMarked(item, source, label);
    } else if (isRecord(value)) {
      for (const [key, member] of Object.entries(value))
        if (typeof member !== "string" || credentialField.test(key)) this.#learnMarked(member, source, key);
    }
  }

  #learn(text: string, source: Source, kind: "text" | "key" = "text"): void {
    const { holder, field } = source;
    const name = typeof holder === "string" ? holder.replace(/^\//, "") : holder.block;
    if (!text || [name, `${name}#${field}`, `#${field}`].some((entry) => this.#ignored.has(entry))) return;
    this.#matcher.add({ field: [], kind, text }, source);
    if (isTooShort(text)) this.#short.set(text.normalize("NFC"), source);
    this.#found.clear();
  }

  #sourcesIn(text: string): Source[] {
    const known = this.#found.get(text);
    if (known) return known;
    const composed = text.normalize("NFC");
    const holds = (value: string) =>
      value.length < minSubstringLength ? composed === value : composed.includes(value);
    const short = this.#matcher.holdsShortValue(composed) ? [...this.#short].filter(([value]) => holds(value)) : [];
    const sources = [...this.#matcher.find(text).map(({ target }) => target), ...short.map(([, source]) => source)];
    this.#found.set(text, sources);
    return sources;
  }
}
