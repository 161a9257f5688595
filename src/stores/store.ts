import type { Credential, CredentialType, SecretVersion, VersionInfo } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Plaintext } from "../secrets/plaintext.js";
import type { Recipe } from "../secrets/recipe.js";

export interface CurrentVersion extends SecretVersion {
  /** The other version that is in use while a CredHub CA is being rotated. */
  readonly transitional?: SecretVersion | undefined;
}

export interface HistoryEntry extends VersionInfo {
  readonly status: "current" | "previous" | "transitional" | "deleted" | "destroyed";
  /** The whole version, where the store sends it unasked. */
  readonly version?: SecretVersion;
}

export interface WriteOptions {
  /** The version that must still be current, or null if the secret must not exist. Otherwise: `conflict`. */
  replaces: string | null;
  /** Ignored by a store that has `setMetadata`, where the secret keeps what it has. */
  metadata: JsonObject | null;
  /** Set by the key commands alone. No other write, and no delete, touches a state key. */
  stateKey?: boolean;
}

export interface Identity {
  address: string;
  /** How we logged in, such as `client_credentials` or `approle`. */
  method: string;
  /** Who the store takes us for; on CredHub, the actor that permissions name. */
  actor: string;
  policies: string[];
}

export const operations = ["read", "write", "delete", "read_acl", "write_acl"] as const;

export interface Grant {
  path: string;
  actor: string;
  operations: (typeof operations)[number][];
}

export interface Permission extends Grant {
  id: string;
}

export interface Permissions {
  /**
   * CredHub hides a permission from an identity without `read_acl` as if it were gone. Given the permission's `path`,
   * `read` and `delete` tell the two apart, and fail with `forbidden` unless it is certainly gone.
   */
  read(id: string, path?: string): Promise<Permission>;
  create(grant: Grant): Promise<Permission>;
  update(permission: Permission): Promise<Permission>;
  delete(id: string, path?: string): Promise<void>;
}

/** CredHub's certificates, with the transitional versions by which a CA is rotated. */
export interface Authorities {
  /** Every certificate that we may read. `signs` can name some that we may not. */
  list(): Promise<{ name: string; signer: string | undefined; signs: string[] }[]>;
  /** Newest first. */
  versions(name: string): Promise<(SecretVersion & { transitional: boolean })[]>;
  /** A staged version is transitional, and is signed by its CA's staged version if there is one. */
  reissue(name: string, options: { staged: boolean; metadata: JsonObject | null }): Promise<void>;
  /** Moves the flag to a version, or clears it. */
  markTransitional(name: string, id: string | null): Promise<void>;
}

export interface TrashContents {
  /**
   * `trashed`: the name is free. `superseded`: a live secret has the name. `restoring`: a restore was interrupted, and
   * the current value may be an old one.
   */
  state: "trashed" | "superseded" | "restoring";
  versions: number;
  type?: CredentialType;
}

/** Keeps a destroyed secret unreadable, with its name free, until it is restored or purged. */
export interface Trash {
  /**
   * Moves every version to the trash. Fails with `conflict`, and removes nothing, if the current version is not
   * `newest`. After any failure the secret is either still readable or wholly in the trash.
   */
  discard(name: string, newest: string): Promise<void>;
  /** What `restore` would bring back under a free name, or finish bringing back. The type is there if the store can tell. */
  awaitingRestore(name: string): Promise<{ type?: CredentialType } | null>;
  /**
   * Resolves with the version that is then current. Running it again after a failure finishes the work. If a live
   * secret has the name, it fails with `conflict`, unless `overwrite` puts the trashed value on top.
   */
  restore(name: string, options?: { overwrite?: boolean }): Promise<SecretVersion>;
  /** Copies the trashed versions to a free name, and leaves them in the trash. */
  restoreAs(name: string, otherName: string): Promise<SecretVersion>;
  /** What the trash holds under a name, whether or not the name is free. */
  inspect(name: string): Promise<TrashContents | null>;
  /** Deletes for good what the trash holds under a name, and leaves a live secret of that name alone. */
  purge(name: string): Promise<void>;
}

/** One key of Vault's transit engine. */
export interface Transit {
  /** Undefined if there is no such key. */
  latestVersion(): Promise<number | undefined>;
  newDataKey(): Promise<{ key: Plaintext<Buffer>; wrapped: string }>;
  unwrap(wrapped: string): Promise<Plaintext<Buffer>>;
  create(): Promise<void>;
  rotate(fromVersion: number): Promise<void>;
}

/**
 * A versioned secret store. Methods fail with a StoreError, or with the reason of the signal that the
 * store was opened with. A name may lack its leading slash.
 */
export interface Store {
  readonly kind: "credhub" | "vault";
  readonly address: string;
  /** What TLS does for the connection. */
  readonly protection: "verified" | "unverified" | "none";
  /** Whether all versions of a secret must have the same type. */
  readonly fixesType: boolean;
  /** Logs in, so that a bad login fails once and early. Other methods do so themselves when needed. */
  connect(): Promise<void>;
  identity(): Promise<Identity>;
  /** Equal for two spellings of one secret's name. */
  nameKey(name: string): string;
  /** Why a secret cannot have this name, if it cannot. */
  nameFault(name: string): string | undefined;

  read(name: string): Promise<CurrentVersion>;
  /** With `name`, the version must be that secret's, and Vault also takes a bare version number. */
  readVersion(id: string, name?: string): Promise<SecretVersion>;
  /** The version `steps` before the current one. */
  readBack(name: string, steps: number): Promise<SecretVersion>;
  /** Newest first. */
  history(name: string, limit?: number): Promise<HistoryEntry[]>;
  /** Every name below a path, at any depth, sorted. */
  list(path: string): Promise<string[]>;

  /** Whether writing `credential` would store what `version` already holds. */
  holds(version: SecretVersion, credential: Credential): boolean;
  /** Throws what `write` would for a value that this store cannot keep. */
  requireStorable?: ((name: string, credential: Credential) => void) | undefined;
  /** Writes one version, even if a reply is lost on the way. */
  write(name: string, credential: Credential, options: WriteOptions): Promise<SecretVersion>;
  generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion>;
  /** Generates the like of the current version, with its metadata. Refuses one that was set by hand. */
  regenerate(name: string): Promise<SecretVersion>;
  /** The name of the stored CA that signed a certificate, where the store recorded it. */
  signerOf(name: string): Promise<string | undefined>;
  /** Absent where metadata belongs to a version, and so can only change with a new one. */
  setMetadata?: ((name: string, metadata: JsonObject) => Promise<void>) | undefined;
  /** Removes every version. Succeeds if there is none. */
  delete(name: string): Promise<void>;

  readonly trash: Trash;
  readonly permissions?: Permissions | undefined;
  readonly authorities?: Authorities | undefined;
  transit?: ((key: string) => Transit) | undefined;
  close(): void;
}
