import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Channels, createChannels } from "./channels.js";
import { HttpError } from "./errors.js";
import { exchange, type Message, type Reply } from "./exchange.js";
import type { ProxyChoice } from "./proxy/choice.js";
import {
  backoff,
  isOutage,
  isTimeout,
  isTransientStatus,
  mayStillBeRunning,
  type Outcome,
  retryDelay,
} from "./retry.js";
import type { TlsSettings } from "./tls.js";

export type Trace = (message: string, fields: Record<string, string | number>) => void;

export interface TransportSettings {
  tls: TlsSettings;
  proxy?: ProxyChoice | undefined;
  /** HTTP/2 is offered only to https servers. */
  offersHttp2?: boolean;
  /** The deadline covers one request with all its attempts. */
  timeoutMilliseconds: number;
  /** An abort ends every request in flight, and all later ones. */
  signal: AbortSignal;
  maxReplyBytes?: number;
  trace?: Trace | undefined;
}

export interface Request extends Message {
  /** A write that may have landed looks for itself here before each repeat. A reply from here ends the request. */
  beforeRepeat?: (() => Promise<Reply | undefined>) | undefined;
  /**
   * Some writes take effect once for each copy that the server receives. Such a write gets the whole deadline, and is
   * never sent again while the server may still be working on it. From then on it is only looked for, with
   * `beforeRepeat`.
   */
  actsEachTime?: boolean | undefined;
  /** A final reply is one that a repeat would not change, so it is not retried whatever its status. */
  isFinal?: (reply: Reply) => boolean;
  /** A request's limit overrides that of the transport. */
  maxReplyBytes?: number | undefined;
  /** Vault's standby nodes answer with a 307 to another https origin, which is then followed, credentials included. */
  followsStandby?: boolean;
}

/** When a write has landed, `beforeRepeat` returns this in place of the reply that was lost. */
export const landedReply = (body = ""): Reply => ({ status: 200, headers: {}, body: Buffer.from(body) });

const defaultMaxReplyBytes = 64 * 2 ** 20;
const maxRedirects = 3;
const outageMemoryMilliseconds = 30_000;

/** A transport keeps connections alive, and applies deadlines and retries. Any request may be sent more than once. */
export class Transport {
  readonly #settings: TransportSettings;
  readonly #lifetime = new AbortController();
  readonly #channels: Channels;
  readonly #lastAnswer = new Map<string, number>();
  readonly #outages = new Map<string, { outcome: Outcome; until: number }>();
  /** True if the latest reply came over HTTP/2, where more requests in flight need no more connections. */
  isMultiplexed = false;

  constructor(settings: TransportSettings) {
    this.#settings = settings;
    const { signal } = settings;
    setMaxListeners(0, signal, this.#lifetime.signal);
    this.#channels = createChannels(settings, this.#lifetime.signal);
    const abort = () => this.#lifetime.abort(signal.reason);
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { signal: this.#lifetime.signal });
  }

  /** An error status does not throw: the caller gets the last reply, whatever it says. */
  async send(request: Request): Promise<Reply> {
    this.#lifetime.signal.throwIfAborted();
    // An outage is remembered, or each of a plan's reads would wait out the same dead server in turn.
    const outcome = this.#knownOutage(request.url.origin) ?? (await this.#persist(request));
    if (outcome instanceof HttpError) throw outcome;
    return outcome;
  }

  /** Closing acts as an abort does. Until one of the two happens, a connection to a jumpbox keeps the process alive. */
  close(): void {
    this.#lifetime.abort();
  }

  #knownOutage(origin: string): Outcome | undefined {
    const outage = this.#outages.get(origin);
    return outage && performance.now() < outage.until ? outage.outcome : undefined;
  }

  async #persist(request: Request): Promise<Outcome> {
    const { timeoutMilliseconds } = this.#settings;
    const { origin } = request.url;
    const started = performance.now();
    const remaining = () => started + timeoutMilliseconds - performance.now();
    // A hung attempt must leave time for another. Writes get longer, since a server may be generating a key.
    let patience = request.actsEachTime
      ? timeoutMilliseconds
      : timeoutMilliseconds / (request.method === "GET" ? 4 : 2);
    let previous: Outcome | undefined;

    for (let attempt = 1; ; attempt++) {
      const allowed = remaining();
      const latest = await this.#attempt(request, Math.min(patience, allowed));
      if (request.actsEachTime && mayStillBeRunning(latest, allowed - remaining()))
        return (await this.#awaitLanding(request, remaining)) ?? new HttpError("unconfirmed", origin, describe(latest));
      // An attempt that the deadline cut short says less about the server than the one before it.
      const isCutShort = isTimeout(latest) && allowed < patience;
      const outcome: Outcome = (isCutShort && previous) || latest;
      previous = outcome;
      const failed = outcome instanceof HttpError;
      const transient = failed ? outcome.transient : isTransientStatus(outcome) && !request.isFinal?.(outcome);
      if (!failed && !(transient && isOutage(outcome))) {
        this.#lastAnswer.set(origin, performance.now());
        this.#outages.delete(origin);
      }
      if (!transient || (isOutage(outcome) && this.#knownOutage(origin))) return outcome;
      if (isTimeout(outcome)) patience = timeoutMilliseconds;

      const delay = retryDelay(outcome, attempt, this.#lastAnswer.has(origin));
      const givingUp = isCutShort || delay === undefined || delay >= remaining();
      if (!givingUp) await this.#sleep(delay);
      // The deadline is checked again after each wait, because a write sent with no time left could land unseen.
      const isOver = () => givingUp || remaining() <= 0;
      if (isOver() && isOutage(outcome) && (this.#lastAnswer.get(origin) ?? 0) < started) {
        this.#outages.set(origin, { outcome, until: performance.now() + outageMemoryMilliseconds });
        return outcome;
      }
      const landed = await request.beforeRepeat?.();
      if (landed || isOver()) return landed ?? outcome;
    }
  }

  /** The write is looked for at least once, even if the deadline has already passed. */
  async #awaitLanding(request: Request, remaining: () => number): Promise<Reply | undefined> {
    for (let look = 1; ; look++) {
      const landed = await request.beforeRepeat?.();
      if (landed || remaining() <= 0) return landed;
      await this.#sleep(Math.min(backoff(look), remaining()));
    }
  }

  async #sleep(milliseconds: number): Promise<void> {
    const { signal } = this.#lifetime;
    await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
  }

  async #attempt(request: Request, milliseconds: number): Promise<Outcome> {
    const { trace } = this.#settings;
    const maxReplyBytes = request.maxReplyBytes ?? this.#settings.maxReplyBytes ?? defaultMaxReplyBytes;
    const { signal } = this.#lifetime;
    const started = performance.now();
    let { url } = request;
    const record = (result: string | number) => {
      const took = Math.round(performance.now() - started);
      // The path of a redirect is the server's text, which can echo a credential.
      const shown = url === request.url ? url.href : url.origin;
      trace?.("HTTP request", { method: request.method, url: shown, result, milliseconds: took });
    };
    try {
      for (let redirects = 0; ; redirects++) {
        signal.throwIfAborted();
        const limits = { milliseconds: started + milliseconds - performance.now(), maxReplyBytes, signal };
        const reply = await exchange(this.#channels(url), { ...request, url }, limits);
        record(reply.status);
        this.isMultiplexed = ":status" in reply.headers;
        if (![301, 302, 303, 307, 308].includes(reply.status)) return reply;
        if (redirects === maxRedirects) throw new HttpError("redirect", url.origin, "in a loop");
        url = redirectTarget(request, url, reply);
      }
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      record(error.reason);
      return error;
    }
  }
}

const describe = (outcome: Outcome) => (outcome instanceof HttpError ? outcome.reason : `HTTP ${outcome.status}`);

/** Every request carries a credential, so a redirect that would take it elsewhere is refused, not stripped. */
function redirectTarget({ method, followsStandby }: Request, from: URL, { status, headers }: Reply): URL {
  const target = headers.location ? URL.parse(headers.location, from.href) : null;
  if (!target || !/^https?:$/.test(target.protocol))
    throw new HttpError("redirect", from.origin, "to no valid address");
  const keepsMethod = method === "GET" || status === 307 || status === 308;
  const isStandby = followsStandby && status === 307 && target.protocol === "https:";
  if (keepsMethod && (target.origin === from.origin || isStandby)) return target;
  throw new HttpError("redirect", from.origin, `to ${target.origin}${keepsMethod ? "" : " as a GET"}`);
}
