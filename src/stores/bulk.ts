import pMap from "p-map";
import { StoreError } from "./errors.js";

export const defaultConcurrency = 64;
const maxBulkSecrets = 50_000;

export function requireBulkSize(count: number): void {
  if (count <= maxBulkSecrets) return;
  throw new StoreError(
    "refused",
    `At most ${maxBulkSecrets} secrets can be read at once. Choose a narrower path, or split the list.`,
  );
}

/** The results are in the order of `items`. After a failure no further read starts. */
export function readEach<T, R>(
  items: readonly T[],
  read: (item: T) => Promise<R>,
  concurrency = defaultConcurrency,
): Promise<R[]> {
  requireBulkSize(items.length);
  return pMap(items, read, { concurrency });
}
