import type { Plaintext } from "../secrets/plaintext.js";
import type { KeyMetadata } from "./metadata.js";

/** A data key encrypts a file. Its metadata must be stored with that file, or the key cannot be recovered. */
export interface DataKey {
  key: Plaintext<Buffer>;
  metadata: KeyMetadata;
}

/** A state key lives in a store, has versions, and is the source of data keys. */
export interface StateKey {
  readonly name: string;
  /** Anyone can edit metadata, so a match shows only that the file claims to be encrypted with this key. */
  isNamedBy(metadata: KeyMetadata): boolean;
  /** A new data key needs only read access, and nothing in the store is created or rotated for it. */
  newDataKey(): Promise<DataKey>;
  recover(metadata: KeyMetadata): Promise<Plaintext<Buffer>>;
  /** Searching is for a key that was restored from a backup, and so has new version ids, or another name. */
  search(metadata: KeyMetadata): Promise<Plaintext<Buffer> | undefined>;
  /** `init` and `rotate` both give a data key of the new version, which is read back from the store. */
  init(): Promise<DataKey>;
  rotate(): Promise<DataKey>;
}
