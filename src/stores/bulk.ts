import { setImmediate } from "node:timers/promises";
import pMap from "p-map";
import { StoreError } from "./errors.js";

export const defaultConcurrency = 64;
const maxBulkSecrets = 50_000;
const batchSize = 32;

export function requireBulkSize(count: number): void {
  if (count <= maxBulkSecrets) return;
  throw new StoreError(
    "refused",
    `At most ${maxBulkSecrets} secrets can be read at once. Choose a narrower path, or split the list.`,
  );
}

/**
 * Requests leave only when the event loop turns. With a turn after each batch, the server works on the first requests
 * while the rest are still being made.
 */
async function* inBatches<T>(items: readonly T[]): AsyncGenerator<T> {
  for (const [index, item] of items.entries()) {
    if (index > 0 && index % batchSize === 0) await setImmediate();
    yield item;
  }
}

/** The results are in the order of `items`. After a failure no further read starts. */
export function readEach<T, R>(
  items: readonly T[],
  read: (item: T) => Promise<R>,
  concurrency = defaultConcurrency,
): Promise<R[]> {
  requireBulkSize(items.length);
  return pMap(inBatches(items), read, { concurrency });
}
