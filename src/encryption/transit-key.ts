import { quoted } from "../secrets/text.js";
import { hasCode } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import { EncryptionError } from "./errors.js";
import type { DataKey, StateKey } from "./key.js";
import { type KeyMetadata, metadataFormat } from "./metadata.js";

/** A transit key never leaves Vault, so Vault wraps and unwraps each data key. */
export function transitKey(store: Store, givenName: string): StateKey {
  const name = givenName.replace(/^\/|\/$/g, "");
  if (!store.transit)
    throw new EncryptionError(
      "--transit needs Vault, but the variables select CredHub. Use --name, or set STATE_VAULT_ADDR.",
    );
  const transit = store.transit(name);
  const unwrap = (metadata: KeyMetadata) => transit.unwrap(metadata.kind === "transit" ? metadata.wrapped : "");

  async function newDataKey(): Promise<DataKey> {
    const { key, wrapped } = await transit.newDataKey();
    // OpenTofu never checks that it can read what it writes, and decrypting is a separate grant.
    if (!(await transit.unwrap(wrapped)).reveal().equals(key.reveal())) {
      throw new EncryptionError(`Vault did not give back the data key that ${quoted(name)} wrapped. Check the server.`);
    }
    return { key, metadata: { format: metadataFormat, kind: "transit", name, wrapped } };
  }

  return {
    name,
    isNamedBy: (metadata) => metadata.kind === "transit" && metadata.name === name,
    newDataKey,

    recover: (metadata) =>
      unwrap(metadata).catch((error: unknown) => {
        if (!hasCode(error, "refused")) throw error;
        throw new EncryptionError(
          `${quoted(name)} cannot open the file's data key: the metadata was edited, the key was created anew, ` +
            `or min_decryption_version is too high. ${error.message}`,
        );
      }),

    async search(metadata) {
      if (metadata.kind !== "transit") return undefined;
      // Vault refuses what another key has wrapped, and the keyring then tries its next key.
      return unwrap(metadata).catch((error: unknown) =>
        hasCode(error, "refused") ? undefined : Promise.reject(error),
      );
    },

    async init() {
      if (await transit.latestVersion()) {
        throw new EncryptionError(
          `The transit key ${quoted(name)} exists already, and was left as it is. It can be used as it is.`,
        );
      }
      await transit.create();
      return newDataKey();
    },

    async rotate() {
      const latest = await transit.latestVersion();
      if (!latest)
        throw new EncryptionError(
          `The transit key ${quoted(name)} does not exist. Check the name, or run "credhub-tf key init".`,
        );
      await transit.rotate(latest);
      return newDataKey();
    },
  };
}
