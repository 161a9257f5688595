import { isTooShort, Matcher } from "../scan/matcher.js";
import { secretParts } from "../scan/parts.js";
import { noPlace } from "../scan/places.js";
import { searchDocument } from "../scan/search.js";
import { Plaintext } from "../secrets/plaintext.js";
import { productsOf, roleOf } from "./old-blocks.js";
import { type Instance, textIn } from "./state.js";

/** A product is a value that a generator made. It lists several attributes if they hold the same text. */
export interface Product {
  generator: Instance;
  attributes: string[];
}

/** State records no expressions, so only a value itself can tell which generator made it. */
export class Products {
  readonly #byText = new Map<string, Product>();
  readonly #matcher = new Matcher<Product>();
  readonly #short: [string, Product][] = [];

  constructor(instances: Instance[]) {
    for (const generator of instances)
      for (const attribute of productsOf(generator)) this.#add(generator, attribute, textIn(generator, attribute));
  }

  /** A password must match exactly. Space around a key or a certificate means nothing, so there it is ignored. */
  equalTo(value: unknown): Product | undefined {
    if (typeof value !== "string") return undefined;
    const product = this.#byText.get(value) ?? this.#byText.get(value.trim());
    const isPadded = product && roleOf(product.generator) === "password" && !this.#byText.has(value);
    return isPadded ? undefined : product;
  }

  /**
   * A product is found anywhere inside the value, in any encoding that `scan` knows. One that is too short for `scan`
   * is found only as plain text.
   */
  within(value: unknown): Product[] {
    const long = searchDocument(value, this.#matcher, () => noPlace).map(({ target }) => target);
    const text = this.#short.length > 0 ? (JSON.stringify(value) ?? "") : "";
    const short = this.#short.filter(([written]) => text.includes(written)).map(([, product]) => product);
    return [...new Set([...long, ...short])];
  }

  #add(generator: Instance, attribute: string, given: string): void {
    const text = roleOf(generator) === "password" ? given : given.trim();
    const known = this.#byText.get(text);
    if (known?.generator === generator) known.attributes.push(attribute);
    if (known) return;
    const product = { generator, attributes: [attribute] };
    this.#byText.set(text, product);
    if (isTooShort(text)) this.#short.push([JSON.stringify(text).slice(1, -1), product]);
    this.#matcher.add({ field: [], kind: "text", text }, product);
    if (!attribute.startsWith("private_key")) return;
    for (const part of secretParts({ type: "value", value: new Plaintext(text) }))
      if (part.kind === "key") this.#matcher.add(part, product);
  }
}
