import { HttpError } from "./errors.js";
import type { Reply } from "./exchange.js";

export type Outcome = Reply | HttpError;

const maxAttempts = 10;
// A server that has never answered is more likely misspelt or off than restarting.
const maxAttemptsAtFirstContact = 3;
// A load balancer drops a connection that has been silent for too long, and the server behind it carries on.
const shortestIdleLimitMilliseconds = 10_000;

export function isTransientStatus({ status }: Reply): boolean {
  return [408, 412, 429, 500, 502, 503, 504].includes(status);
}

/** An outage is a failure of the whole server, and not just of one request. */
export function isOutage(outcome: Outcome): boolean {
  return outcome instanceof HttpError ? outcome.transient : [502, 503, 504].includes(outcome.status);
}

export const isTimeout = (outcome: Outcome) => outcome instanceof HttpError && outcome.fault === "timeout";

/** The server may still be working on a request after we, or a gateway on the way, have stopped waiting for it. */
export function mayStillBeRunning(outcome: Outcome, waitedMilliseconds: number): boolean {
  const failed = outcome instanceof HttpError;
  if (isTimeout(outcome) || (!failed && outcome.status === 504)) return true;
  const wasDropped = failed ? outcome.fault === "interrupted" : outcome.status === 502;
  return wasDropped && waitedMilliseconds >= shortestIdleLimitMilliseconds;
}

/** Attempts are counted from 1. The delay is in milliseconds, and undefined means that it is time to give up. */
export function retryDelay(outcome: Outcome, attempt: number, everAnswered: boolean): number | undefined {
  const neverReached =
    outcome instanceof HttpError && ["unreachable", "proxy"].includes(outcome.fault) && !everAnswered;
  if (attempt >= (neverReached ? maxAttemptsAtFirstContact : maxAttempts)) return undefined;
  return backoff(attempt) + (outcome instanceof HttpError ? 0 : retryAfter(outcome));
}

/**
 * Returns the milliseconds to wait after a failed attempt, counted from 1. The ceiling starts at `first` and doubles up
 * to `longest`. The wait is a random time in its upper half, so that clients which failed together do not retry
 * together.
 */
export function backoff(attempt: number, { first = 200, longest = 4000 } = {}): number {
  const ceiling = Math.min(first * 2 ** (attempt - 1), longest);
  return ceiling * (0.5 + Math.random() / 2);
}

/**
 * Returns the milliseconds that a reply's `Retry-After` asks for, in seconds or as a date, or 0 if it asks for none.
 */
export function retryAfter({ headers }: Pick<Reply, "headers">): number {
  const header = headers["retry-after"] ?? "";
  const milliseconds = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Math.max(milliseconds || 0, 0);
}
