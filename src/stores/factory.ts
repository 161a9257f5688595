import { givenCredhubArguments, type StoreArguments } from "./arguments.js";
import { Environment } from "./setting-sources.js";
import { withSharedReads } from "./shared-reads.js";
import type { Lifetime, Store } from "./store.js";

/** Opening a store checks its settings, but does not connect. */
export async function openStore(
  args: StoreArguments,
  lifetime: Lifetime,
  environment = new Environment(process.env),
): Promise<Store> {
  const open = await loadStore(args, environment);
  return { ...withSharedReads(open(args, environment, lifetime)), notify: lifetime.notify };
}

/** No other function knows which stores exist. Only the chosen store's code is loaded, and nothing is opened yet. */
export async function loadStore(args: StoreArguments, environment: Environment) {
  return usesVault(args, environment)
    ? (await import("./vault/store.js")).openVault
    : (await import("./credhub/store.js")).openCredhub;
}

function usesVault(args: StoreArguments, environment: Environment): boolean {
  if (args.vault) return true;
  if (givenCredhubArguments(args).length > 0 || environment.get("CREDHUB_SERVER")) return false;
  return environment.get("VAULT_ADDR", "BAO_ADDR") !== undefined;
}
