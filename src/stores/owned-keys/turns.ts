import { setTimeout as sleep } from "node:timers/promises";
import { quoted } from "../../secrets/text.js";
import { hasCode, StoreError } from "../errors.js";
import type { Store } from "../store.js";

const maxAttempts = 40;

/** Reading again would not resolve this conflict, so `untilWritten` does not retry it. */
export class LastingConflict extends StoreError {
  constructor(message: string) {
    super("conflict", message);
  }
}

/** An attempt is repeated if someone else writes in between, up to a limit. So each attempt must read afresh. */
export async function untilWritten<T>(name: string, attempt: (isRepeat: boolean) => Promise<T>): Promise<T> {
  for (let count = 1; count <= maxAttempts; count++) {
    try {
      return await attempt(count > 1);
    } catch (error) {
      if (!hasCode(error, "conflict") || error instanceof LastingConflict) throw error;
    }
    // The pause is random, so that writers who collided do not do so again.
    if (count > 1) await sleep(Math.random() * Math.min(5 * 2 ** count, 1000));
  }
  throw new StoreError(
    "unavailable",
    `Others wrote to ${quoted(name)} during each of ${maxAttempts} attempts. Run again when it is less busy.`,
  );
}

const queues = new WeakMap<Store["server"], Map<string, Promise<unknown>>>();

/** The owners in one process write to a map one after another, so only other processes can collide with them. */
export function inTurn<T>(store: Store, name: string, work: () => Promise<T>): Promise<T> {
  const queue = queues.get(store.server) ?? new Map<string, Promise<unknown>>();
  queues.set(store.server, queue);
  const key = store.rules.nameKey(name);
  const turn = (queue.get(key) ?? Promise.resolve()).then(work, work);
  const leave = () => queue.get(key) === finished && queue.delete(key);
  const finished: Promise<unknown> = turn.then(leave, leave);
  queue.set(key, finished);
  return turn;
}
