import { backoff } from "../http/retry.js";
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

export const renewalBackoff = { first: 1000, longest: 5000 };

export const wasRefused = ({ renewAt }: Token) => renewAt === 0;

/** A gateway's error page counts too, since it says nothing about the token. */
const isOutage = (error: unknown) => hasCode(error, "unreachable", "unavailable", "bad_reply");

/** Shares one token among all requests. However many of them wait for it, there is one login at a time. */
export class Session<T extends Token> {
  readonly #obtain: (previous: T | undefined) => Promise<T>;
  readonly #onNewDueTime: ((token: T) => void) | undefined;
  #token: T | undefined;
  #obtaining: Promise<T> | undefined;
  #failedRenewals = 0;

  /** `onNewDueTime` is called whenever the token in use has a new `renewAt`. */
  constructor(obtain: (previous: T | undefined) => Promise<T>, onNewDueTime?: (token: T) => void) {
    this.#obtain = obtain;
    this.#onNewDueTime = onNewDueTime;
  }

  async token(): Promise<T> {
    if (this.#token && !this.#obtaining && Date.now() < this.#token.renewAt) return this.#token;
    this.#obtaining ??= this.#next(this.#token).then(
      (token) => {
        this.#token = token;
        this.#obtaining = undefined;
        this.#onNewDueTime?.(token);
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

  /** A token has half of its life left when it is due, so it stays in use during an outage, and is renewed later. */
  async #next(previous: T | undefined): Promise<T> {
    try {
      const token = await this.#obtain(previous);
      this.#failedRenewals = 0;
      return token;
    } catch (error) {
      if (!previous || wasRefused(previous) || !isOutage(error)) throw error;
      previous.renewAt = Date.now() + backoff(++this.#failedRenewals, renewalBackoff);
      return previous;
    }
  }
}
