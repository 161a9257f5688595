import type { Trace } from "../http/transport.js";
import type { StoreArguments } from "./arguments.js";
import { Environment } from "./setting-sources.js";
import { withSharedReads } from "./shared-reads.js";
import type { Store } from "./store.js";

export interface Lifetime {
  /** Ends every call of the store that is in flight, and all later ones. */
  signal: AbortSignal;
  trace?: Trace | undefined;
}

/** The only place that knows which stores exist. It checks the settings, but does not connect. */
export async function openStore(
  args: StoreArguments,
  lifetime: Lifetime,
  environment = new Environment(process.env),
): Promise<Store> {
  const { openCredhub } = await import("./credhub/store.js");
  return withSharedReads(openCredhub(args, environment, lifetime));
}
