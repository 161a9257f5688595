import type { Environment } from "./setting-sources.js";
import type { Store } from "./store.js";

/** Opens the store that the environment names, for the length of `work`. */
export async function withStore<T>(work: (store: Store) => Promise<T>, environment?: Environment): Promise<T> {
  const { openStore } = await import("./factory.js");
  const lifetime = new AbortController();
  const store = await openStore({}, { signal: lifetime.signal }, environment);
  try {
    return await work(store);
  } finally {
    lifetime.abort();
    store.server.close();
  }
}
