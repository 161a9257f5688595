import type { Environment } from "./setting-sources.js";
import type { Lifetime, Store } from "./store.js";

let notify: Lifetime["notify"];

/** Every store that `withStore` opens sends its notices to `show`, so that no feature has to pass them on. */
export function showStoreNotices(show: Lifetime["notify"]): void {
  notify = show;
}

/** The environment chooses the store, which stays open only until `work` ends. */
export async function withStore<T>(work: (store: Store) => Promise<T>, environment?: Environment): Promise<T> {
  const { openStore } = await import("./factory.js");
  const lifetime = new AbortController();
  const store = await openStore({}, { signal: lifetime.signal, notify }, environment);
  try {
    return await work(store);
  } finally {
    lifetime.abort();
    store.server.close();
  }
}
