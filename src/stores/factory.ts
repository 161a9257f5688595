import { givenCredhubArguments, type StoreArguments } from "./arguments.js";
import { Environment } from "./setting-sources.js";
import { withSharedReads } from "./shared-reads.js";
import type { Lifetime, Store } from "./store.js";

/** The only place that knows which stores exist. It checks the settings, but does not connect. */
export async function openStore(
  args: StoreArguments,
  lifetime: Lifetime,
  environment = new Environment(process.env),
): Promise<Store> {
  const open = usesVault(args, environment)
    ? (await import("./vault/store.js")).openVault
    : (await import("./credhub/store.js")).openCredhub;
  return withSharedReads(open(args, environment, lifetime));
}

function usesVault(args: StoreArguments, environment: Environment): boolean {
  if (args.vault) return true;
  if (givenCredhubArguments(args).length > 0 || environment.get("CREDHUB_SERVER")) return false;
  return environment.get("VAULT_ADDR", "BAO_ADDR") !== undefined;
}
