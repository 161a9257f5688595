import { withLeadingSlash } from "../../../secrets/credential.js";
import type { AuthoritySearch, FoundAuthorities } from "../../abilities.js";
import type { Store } from "../../store.js";
import type { VaultClient } from "../client.js";
import type { Locate } from "../mounts.js";
import { rotationChanges } from "./changes.js";
import { vaultRotations } from "./rotation.js";
import { namesToSearch, onlyMount } from "./scope.js";
import { survey } from "./survey.js";

/** Vault has no index of signers, so the secrets are read once, and questions are answered from that reading. */
export async function searchAuthorities(
  client: VaultClient,
  locate: Locate,
  store: Store,
  { authority, paths, startProgress }: AuthoritySearch,
): Promise<FoundAuthorities> {
  const { readRotation } = vaultRotations(client, locate);
  const searched = paths?.map(withLeadingSlash) ?? [await onlyMount(client)];
  const names = [authority, ...(await namesToSearch(store, searched))];
  const { certificates, unreadable } = await survey(store, readRotation, names, startProgress);
  const listed = [...certificates.keys()].sort().map((name) => ({ name, signer: certificates.get(name)?.signer }));

  return {
    searched,
    nameKey: store.rules.nameKey,
    list: async () => listed,
    versions: async (name) => certificates.get(name)?.versions ?? [],
    async linksOf(name) {
      const signs = listed.filter(({ signer }) => signer === name).map((child) => child.name);
      return { signer: certificates.get(name)?.signer, signs: name === authority ? [...signs, ...unreadable] : signs };
    },
    ...rotationChanges(client, locate, store, readRotation),
  };
}
