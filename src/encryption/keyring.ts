import type { Plaintext } from "../secrets/plaintext.js";
import { quoted } from "../secrets/text.js";
import type { Store } from "../stores/store.js";
import { type Envelope, openEnvelope } from "./envelope.js";
import { EncryptionError } from "./errors.js";
import type { DataKey, StateKey } from "./key.js";
import { type KeyMetadata, parseMetadata } from "./metadata.js";
import { secretKey } from "./secret-key.js";
import { transitKey } from "./transit-key.js";

export interface KeyChoice {
  kind: "name" | "transit";
  name: string;
}

export interface KeyringChoice {
  primary: KeyChoice;
  /** These keys may decrypt too, but only the primary key encrypts. */
  readable: KeyChoice[];
  restored: boolean;
}

/** A keyring holds the keys that the user configured. A file's metadata can choose among them, but cannot add one. */
export class Keyring {
  readonly primary: StateKey;
  readonly #keys: StateKey[];
  readonly #known = new Map<string, Plaintext<Buffer>>();
  readonly #restored: boolean;

  constructor(store: Store, { primary, readable, restored }: KeyringChoice) {
    const open = ({ kind, name }: KeyChoice) => (kind === "name" ? secretKey : transitKey)(store, name);
    this.primary = open(primary);
    this.#keys = [this.primary, ...readable.map(open)];
    this.#restored = restored;
  }

  /** A data key that is already at hand needs no store, which may be down by the time it is wanted. */
  remember({ key, metadata }: DataKey): void {
    this.#known.set(JSON.stringify(parseMetadata(metadata)), key);
  }

  async recover(metadata: KeyMetadata): Promise<Plaintext<Buffer>> {
    const key = this.#known.get(JSON.stringify(metadata)) ?? (await this.#fetch(metadata));
    this.remember({ key, metadata });
    return key;
  }

  async #fetch(metadata: KeyMetadata): Promise<Plaintext<Buffer>> {
    if (this.#restored) {
      for (const key of this.#keys) {
        const found = await key.search(metadata);
        if (found) return found;
      }
      throw new EncryptionError(
        `No version of ${quoted(this.primary.name)} is the key of this file. ` +
          'Restore the version that "credhub-tf state inspect" names.',
      );
    }
    const key = this.#keys.find((candidate) => candidate.isNamedBy(metadata));
    if (key) return key.recover(metadata);
    const flag = metadata.kind === "secret" ? "--read-name" : "--read-transit";
    throw new EncryptionError(
      `The file says that its key is ${quoted(metadata.name)}, but the configured key is ` +
        `${quoted(this.primary.name)}. Check that this is the right file; if so, allow that key with ${flag}.`,
    );
  }

  async decrypt(envelope: Envelope): Promise<Buffer> {
    if (envelope.keyMetadata === undefined) {
      throw new EncryptionError(
        `The file was encrypted by another key provider (${envelope.aliases.map(quoted).join(", ")}). ` +
          "Open it with OpenTofu and that provider's configuration.",
      );
    }
    return openEnvelope(envelope, await this.recover(parseMetadata(envelope.keyMetadata)));
  }
}
