import { withLeadingSlash } from "../../secrets/credential.js";
import type { StoreArguments } from "../arguments.js";
import type { Lifetime } from "../factory.js";
import type { Environment } from "../setting-sources.js";
import type { Store } from "../store.js";
import { VaultClient } from "./client.js";
import { holds, requireStorable } from "./documents.js";
import { mountLocator, nameFault } from "./mounts.js";
import { fetchEntry, vaultReads } from "./reads.js";
import { recordedRecipe } from "./recipes.js";
import { resolveVaultSettings } from "./settings.js";
import { vaultTransit } from "./transit.js";
import { vaultTrash } from "./trash.js";
import { vaultWrites } from "./writes.js";

export function openVault(args: StoreArguments, environment: Environment, lifetime: Lifetime): Store {
  const settings = resolveVaultSettings(args, environment);
  const client = new VaultClient(settings, lifetime);
  const locate = mountLocator(client);
  const writes = vaultWrites(client, locate);
  return {
    kind: "vault",
    address: client.address,
    protection: client.address.startsWith("http:") ? "none" : settings.tls.skipVerify ? "unverified" : "verified",
    fixesType: false,
    connect: () => client.connect(),
    identity: () => client.identity(),
    nameKey: withLeadingSlash,
    nameFault,
    holds,
    requireStorable,
    ...vaultReads(client, locate),
    ...writes,
    trash: vaultTrash(client, locate, writes),
    async signerOf(name) {
      const entry = await fetchEntry(client, await locate(name));
      const signer = entry && recordedRecipe(entry.metadata)?.ca;
      return signer && withLeadingSlash(signer);
    },
    transit: (key) => vaultTransit(client, key),
    close: () => client.close(),
  };
}
