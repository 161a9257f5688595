import type { Reply } from "../../http/exchange.js";
import { backoff, retryAfter } from "../../http/retry.js";
import { Queue } from "../../secrets/queue.js";

/** The user sets this limit with `VAULT_RATE_LIMIT`. */
export interface RateLimit {
  perSecond: number;
  burst: number;
}

interface PacerSettings {
  limit: RateLimit | undefined;
  pause(milliseconds: number): Promise<void>;
  onRefusal(): void;
}

/** Throttling lasts from a 429 until the server serves us again. Times are on the clock of `performance.now()`. */
interface Throttling {
  since: number;
  nextTry: number;
  tries: number;
  /** If we give up, every request that was waiting gets this reply. */
  finalReply?: Reply;
}

export const maxQuotaWaitMinutes = 10;
const maxTryGapMilliseconds = 5000;
const rememberedSuccesses = 10_000;

/**
 * The pacer keeps requests within the user's rate limit and the server's quota. After a 429 all requests wait, and one
 * at a time tries again. They then go on at the pace that the server allowed, because going over can block the whole
 * address.
 */
export class Pacer {
  readonly #settings: PacerSettings;
  readonly #turns = new Queue();
  #throttling: Throttling | undefined;
  #successes: number[] = [];
  /** The gap between requests halves with time, since a quota's other users may have left. */
  #learnt = { gap: 0, at: 0, halfLife: 1 };
  #lastSent = 0;
  /** The burst that the user's limit allows will be whole again at this time. */
  #refilledAt = 0;

  constructor(settings: PacerSettings) {
    this.#settings = settings;
  }

  /** A 429 reaches the caller only if the wait would exceed `maxQuotaWaitMinutes`. */
  async send(request: () => Promise<Reply>): Promise<Reply> {
    let firstRefused = Number.POSITIVE_INFINITY;
    for (;;) {
      const awaited = this.#throttling;
      const finalReply = await this.#turns.run(() => awaited?.finalReply ?? this.#awaitTurn());
      if (finalReply) return finalReply;
      const tried = this.#throttling;
      const reply = await request();
      if (reply.status !== 429) {
        this.#noteSuccess(tried);
        return reply;
      }
      const throttling = this.#noteThrottling(reply);
      firstRefused = Math.min(firstRefused, throttling.since);
      if (throttling.nextTry - firstRefused > maxQuotaWaitMinutes * 60_000) {
        throttling.finalReply = reply;
        this.#throttling = undefined;
        return reply;
      }
      this.#settings.onRefusal();
    }
  }

  async #awaitTurn(): Promise<Reply | undefined> {
    const { limit, pause } = this.#settings;
    const limitGap = limit ? 1000 / limit.perSecond : 0;
    for (;;) {
      const now = performance.now();
      const throttling = this.#throttling;
      const { gap, at, halfLife } = this.#learnt;
      const serverAllows = throttling?.nextTry ?? this.#lastSent + gap / 2 ** ((now - at) / halfLife);
      const wait = Math.max(serverAllows, this.#refilledAt - ((limit?.burst ?? 1) - 1) * limitGap) - now;
      // A timer cannot wait for less than a millisecond.
      if (wait < 1) {
        this.#lastSent = now;
        this.#refilledAt = Math.max(this.#refilledAt, now) + limitGap;
        if (throttling) throttling.nextTry = now + backoff(++throttling.tries, { longest: maxTryGapMilliseconds });
        return undefined;
      }
      // The wait is cut into slices, because a reply may end it early.
      await pause(Math.min(wait, 100));
      if (throttling?.finalReply) return throttling.finalReply;
    }
  }

  #noteThrottling(reply: Reply): Throttling {
    const now = performance.now();
    this.#throttling ??= { since: now, nextTry: now + 100, tries: 0 };
    this.#throttling.nextTry = Math.max(this.#throttling.nextTry, now + retryAfter(reply));
    return this.#throttling;
  }

  /** Only a request that was sent during throttling shows that it is over. */
  #noteSuccess(tried: Throttling | undefined): void {
    const now = performance.now();
    if (tried && tried === this.#throttling) {
      const waited = now - tried.since;
      const served = this.#successes.filter((time) => time >= tried.since - waited);
      const gap = served[0] === undefined ? 0 : Math.min((now - served[0]) / served.length, 1000);
      this.#learnt = { gap: gap * 1.1, at: now, halfLife: waited * 10 };
      this.#throttling = undefined;
    }
    if (this.#successes.push(now) > 2 * rememberedSuccesses) this.#successes.splice(0, rememberedSuccesses);
  }
}
