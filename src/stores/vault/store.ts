import { withLeadingSlash } from "../../secrets/credential.js";
import type { StoreArguments } from "../arguments.js";
import { requireLocallyGeneratable } from "../local-generation.js";
import type { Environment } from "../setting-sources.js";
import type { Lifetime, Rules, Store } from "../store.js";
import { VaultClient } from "./client.js";
import { vaultDestruction } from "./destruction.js";
import { hasValue, requireStorable } from "./documents.js";
import { mountLocator, nameFault } from "./mounts.js";
import { fetchEntry, readVersion1, vaultReads } from "./reads.js";
import { decodeRecords } from "./records.js";
import { vaultRotations } from "./rotations.js";
import { resolveVaultSettings } from "./settings.js";
import { vaultTransit } from "./transit.js";
import { vaultTrash } from "./trash.js";
import { parseId } from "./versions.js";
import { vaultWrites } from "./writes.js";

const vaultRules: Rules = {
  fixesType: false,
  listsRoot: false,
  nameKey: withLeadingSlash,
  nameFault,
  versionLabel: (id) => parseId(id)?.version.toString(),
  hasCheckAndSet: true,
  destroysAnyVersion: true,
  nameInId: (id) => parseId(id)?.name,
  hasValue,
  requireStorable,
  requireGeneratable: requireLocallyGeneratable,
};

export function openVault(args: StoreArguments, environment: Environment, lifetime: Lifetime): Store {
  const settings = resolveVaultSettings(args, environment);
  const client = new VaultClient(settings, lifetime);
  const { locate, locateToRead } = mountLocator(client);
  const { generate, regenerate, ...writes } = vaultWrites(client, { locate, locateToRead });
  async function signerOf(name: string): Promise<string | undefined> {
    const entry = await fetchEntry(client, await locate(name));
    const signer = entry && decodeRecords(entry.metadata.custom_metadata ?? {}, entry.metadata.version).recipe?.ca;
    return signer && withLeadingSlash(signer);
  }

  const tlsProtection = settings.tls.skipVerify ? "unverified" : "verified";
  const { read, rotations } = vaultRotations(client, locate, locateToRead);
  return {
    read,
    readOnce: read,
    ...vaultReads(client, locateToRead),
    ...writes,
    ...vaultDestruction(client, locate),

    server: {
      product: "vault",
      address: client.address,
      protection: client.address.startsWith("http:") ? "none" : tlsProtection,
      connect: () => client.connect(),
      identity: () => client.identity(),
      isMultiplexed: () => client.isMultiplexed(),
      close: () => client.close(),
    },
    rules: vaultRules,
    generator: { generate, regenerate, signerOf },
    trash: vaultTrash(client, locateToRead, writes),
    readUnversioned: async (name) => readVersion1(client, await locate(name)),
    transit: (key) => vaultTransit(client, key),
    rotations,
  };
}
