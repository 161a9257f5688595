import { hkdfSync, randomBytes } from "node:crypto";
import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { Plaintext } from "../secrets/plaintext.js";
import { newStateKey, stateKeyBytes } from "../secrets/state-key.js";
import { quoted } from "../secrets/text.js";
import { hasCode, orMissing } from "../stores/errors.js";
import type { Store } from "../stores/store.js";
import { EncryptionError } from "./errors.js";
import type { DataKey, StateKey } from "./key.js";
import { type KeyMetadata, metadataFormat } from "./metadata.js";

// The two labels are a stored format. The derivation uses neither the secret's name nor its version id, so a backup of
// the value alone is enough to recover a data key.
function derive(version: SecretVersion, salt: string): { key: Plaintext<Buffer>; check: string } | undefined {
  const material = stateKeyBytes(version)?.reveal();
  if (!material) return undefined;
  const expand = (label: string, bytes: number) =>
    Buffer.from(hkdfSync("sha256", material, Buffer.from(salt, "base64url"), label, bytes));
  return {
    key: new Plaintext(expand("credhub-tf/1 data key", 32)),
    check: expand("credhub-tf/1 check", 16).toString("base64url"),
  };
}

function matching(version: SecretVersion, metadata: KeyMetadata): Plaintext<Buffer> | undefined {
  if (metadata.kind !== "secret") return undefined;
  const derived = derive(version, metadata.salt);
  return derived?.check === metadata.check ? derived.key : undefined;
}

/** The state key is a secret in either store, and each data key is derived from one of its immutable versions. */
export function secretKey(store: Store, givenName: string): StateKey {
  const name = withLeadingSlash(givenName);
  const fault = store.rules.nameFault(name);
  if (fault) throw new EncryptionError(`${quoted(name)} cannot be a key's name. ${fault}`);

  async function newDataKey(): Promise<DataKey> {
    const version = await store.read(name).catch((error: unknown) => {
      if (!hasCode(error, "not_found")) throw error;
      throw new EncryptionError(
        `${error.message} Run "credhub-tf key init" only if no state was ever encrypted with this key.`,
      );
    });
    const salt = randomBytes(32).toString("base64url");
    const derived = derive(version, salt);
    if (!derived) {
      throw new EncryptionError(
        `The current version of ${quoted(name)} is not a state key. Check the name. ` +
          'If a key was overwritten, "credhub-tf key rotate" adds a good version.',
      );
    }
    if (version.deletedAt) {
      throw new EncryptionError(
        `The store will delete the current version of ${quoted(name)} at ${version.deletedAt}, ` +
          "and state encrypted with it would be lost. Set delete_version_after to 0s on the secret and its mount, " +
          'then run "credhub-tf key rotate" and "state rekey".',
      );
    }
    return {
      key: derived.key,
      metadata: {
        format: metadataFormat,
        kind: "secret",
        name: version.name,
        version: version.id,
        salt,
        check: derived.check,
      },
    };
  }

  async function firstVersion<T>(pick: (version: SecretVersion) => T | undefined): Promise<T | undefined> {
    for (const { id } of await store.history(name)) {
      const version = await orMissing(store.readVersion(id, name));
      const picked = version && pick(version);
      if (picked) return picked;
    }
    return undefined;
  }

  async function addVersion(current: SecretVersion | null): Promise<DataKey> {
    const key = newStateKey();
    const written = await store.write(name, key, {
      replaces: current?.id ?? null,
      metadata: current?.metadata ?? null,
      stateKey: true,
    });
    const readBack = await newDataKey();
    if (matching({ ...written, ...key }, readBack.metadata)) return readBack;
    throw new EncryptionError(
      `Someone else wrote ${quoted(name)} at the same moment. ` +
        'Both versions are kept; check with "credhub-tf key status".',
    );
  }

  return {
    name,
    isNamedBy: (metadata) =>
      metadata.kind === "secret" && store.rules.nameKey(metadata.name) === store.rules.nameKey(name),
    newDataKey,
    search: (metadata) => firstVersion((version) => matching(version, metadata)),

    async recover(metadata) {
      const id = metadata.kind === "secret" ? metadata.version : "";
      const version = await store.readVersion(id, name).catch((error: unknown) => {
        if (hasCode(error, "not_found"))
          throw new EncryptionError(`${error.message} If the key was restored from a backup, add --restored.`);
        if (hasCode(error, "deleted")) {
          throw new EncryptionError(
            `The version ${quoted(id)} was deleted, or has expired, and no new version can open the file. ` +
              'Restore it with "vault kv undelete".',
          );
        }
        if (hasCode(error, "destroyed", "pruned")) {
          throw new EncryptionError(
            `The version ${quoted(id)} was ${error.code}, and no new version can open the file. ` +
              "Write that version's value back from a backup, and add --restored.",
          );
        }
        if (!hasCode(error, "mismatch", "refused")) throw error;
        throw new EncryptionError(
          `The file's key metadata names a version that is not one of ${quoted(name)}, so it was edited. ` +
            "Restore the file from a backup.",
        );
      });
      const key = matching(version, metadata);
      if (key) return key;
      throw new EncryptionError(
        `The file's key metadata does not fit the version of ${quoted(name)} that it names, so it was edited. ` +
          "Restore the file from a backup.",
      );
    },

    async init() {
      // History also shows a secret whose newest version is deleted.
      if (await orMissing(store.history(name, 1))) {
        throw new EncryptionError(
          `${quoted(name)} exists already, and was left as it is. ` +
            'Use "credhub-tf key rotate" for a new version, or choose another name.',
        );
      }
      return addVersion(null);
    },

    async rotate() {
      if (!(await firstVersion(stateKeyBytes))) {
        throw new EncryptionError(
          `${quoted(name)} is not a state key, and was left as it is. ` +
            'Check the name, or create a key with "credhub-tf key init".',
        );
      }
      return addVersion(await orMissing(store.read(name)));
    },
  };
}
