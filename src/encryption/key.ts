import type { Plaintext } from "../secrets/plaintext.js";
import type { KeyMetadata } from "./metadata.js";

/** A key for one file, with what must be stored beside the file to get it back. */
export interface DataKey {
  key: Plaintext<Buffer>;
  metadata: KeyMetadata;
}

/** A versioned key in a store. */
export interface StateKey {
  readonly name: string;
  /** Whether the metadata says that it is from this key. It is not to be trusted with more. */
  isNamedBy(metadata: KeyMetadata): boolean;
  /** Needs read access only, and never creates or rotates anything. */
  newDataKey(): Promise<DataKey>;
  recover(metadata: KeyMetadata): Promise<Plaintext<Buffer>>;
  /** Searching is for a key that was restored from a backup, and so has new version ids, or another name. */
  search(metadata: KeyMetadata): Promise<Plaintext<Buffer> | undefined>;
  /** Both resolve with a data key of the new version, read back from the store. */
  init(): Promise<DataKey>;
  rotate(): Promise<DataKey>;
}
