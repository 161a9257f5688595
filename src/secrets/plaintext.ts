const redacted = "[redacted]";

/** A secret is wrapped so that logging, serialising or interpolating it by accident shows only `[redacted]`. */
export class Plaintext<T> {
  readonly #value: T;

  constructor(value: T) {
    this.#value = value;
  }

  /** Every caller is a place where a secret can leave; an architecture test lists them. */
  reveal(): T {
    return this.#value;
  }

  toString(): string {
    return redacted;
  }

  toJSON(): string {
    return redacted;
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return redacted;
  }
}
