import type { Plaintext } from "../secrets/plaintext.js";
import { hasCode } from "./errors.js";

export interface Token {
  value: Plaintext<string>;
  /** The token is replaced at this time, on the clock of `Date.now()`. It is Infinity if no expiry is known. */
  renewAt: number;
}

/** Renewing halfway through a token's life leaves time for a slow request to finish. */
export function renewalTime(lifeSeconds: number | undefined): number {
  return lifeSeconds ? Date.now() + lifeSeconds * 500 : Number.POSITIVE_INFINITY;
}

/** All requests share one token. However many of them wait for it, there is one login at a time. */
export class Session<T extends Token> {
  readonly #obtain: (previous: T | undefined) => Promise<T>;
  #token: T | undefined;
  #obtaining: Promise<T> | undefined;

  constructor(obtain: (previous: T | undefined) => Promise<T>) {
    this.#obtain = obtain;
  }

  async token(): Promise<T> {
    if (this.#token && !this.#obtaining && Date.now() < this.#token.renewAt) return this.#token;
    this.#obtaining ??= this.#obtain(this.#token).then(
      (token) => {
        this.#token = token;
        this.#obtaining = undefined;
        return token;
      },
      (error: unknown) => {
        // A refused login stays refused: trying it again for each read would lock the account.
        if (!hasCode(error, "login")) this.#obtaining = undefined;
        throw error;
      },
    );
    return this.#obtaining;
  }

  /** A caller expires the token that the server rejected. If it has been replaced meanwhile, no login follows. */
  expire(token: T): void {
    token.renewAt = 0;
  }
}
