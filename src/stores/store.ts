import type { Trace } from "../http/transport.js";
import type { Credential, SecretVersion, VersionInfo } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { OwnedKeys } from "../secrets/owned-keys.js";
import type { Recipe } from "../secrets/recipe.js";
import type { VersionRecords } from "../secrets/records.js";
import type { Abilities } from "./abilities.js";
import type { Trash } from "./trash/trash.js";

/**
 * A versioned secret store. Methods fail with a StoreError, or with the reason of the signal that the
 * store was opened with. A name may lack its leading slash.
 */
export interface Store extends Abilities {
  read(name: string): Promise<CurrentVersion>;
  /** With `name`, the version must be that secret's, and Vault also takes a bare version number. */
  readVersion(id: string, name?: string): Promise<SecretVersion>;
  /** Reads the version that is `steps` before the current one. */
  readBack(name: string, steps: number): Promise<SecretVersion>;
  /** Lists a secret's versions, newest first. */
  history(name: string, limit?: number): Promise<HistoryEntry[]>;
  /** Lists every name below a path, at any depth, sorted. */
  list(path: string): Promise<string[]>;
  /** Writes one version, even if a reply is lost on the way. */
  write(name: string, credential: Credential, options: WriteOptions): Promise<SecretVersion>;
  /** Removes every version that is not in the trash. It succeeds if there is none. */
  delete(name: string): Promise<void>;

  readonly server: Server;
  readonly rules: Rules;
  readonly generator: Generator;
  readonly trash: Trash;
  /** Set in a view that shows only these keys of each map. */
  readonly owned?: OwnedKeys;
}

/** The connection to a store. */
export interface Server {
  /** The product's name, for showing to the user. */
  readonly product: string;
  readonly address: string;
  /** What TLS does for the connection. */
  readonly protection: "verified" | "unverified" | "none";
  /** Logs in, so that a bad login fails once and early. Other methods do so themselves when needed. */
  connect(): Promise<void>;
  identity(): Promise<Identity>;
  close(): void;
}

/** What a store accepts, and what it treats as equal. None of this makes a request. */
export interface Rules {
  /** Whether all versions of a secret must have the same type. */
  readonly fixesType: boolean;
  /** Whether `list` takes "/", and so can find every secret. */
  readonly listsRoot: boolean;
  /** Gives the same text for any two spellings of one secret's name. */
  nameKey(name: string): string;
  /** Says why a secret cannot have this name, if it cannot. */
  nameFault(name: string): string | undefined;
  /** The part of a version's id that people know it by, or undefined if this store gives out no such ids. */
  versionLabel(id: string): string | undefined;
  /** Present if the store numbers versions and prunes the oldest. `readVersion` then takes a bare number. */
  numbering?: ((id: string) => { name: string; version: number } | undefined) | undefined;
  /** Whether writing `credential` would store the value that `version` already has. */
  hasValue(version: SecretVersion, credential: Credential): boolean;
  /** Whether this store would keep a number in `credential` with fewer digits. `hasValue` allows for that. */
  roundsNumbers?: ((credential: Credential) => boolean) | undefined;
  /** Throws for a value that this store would refuse, or turn into another type. */
  requireStorable?: ((name: string, credential: Credential) => void) | undefined;
  /** Throws for a recipe that this store's generator would refuse. The recipe may be incomplete. */
  requireGeneratable?: ((name: string, recipe: Recipe) => void) | undefined;
}

/** Makes new values, on the server or locally, and knows how existing ones were made. */
export interface Generator {
  generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion>;
  /** Generates the like of the current version, with its metadata. It refuses one that was set by hand. */
  regenerate(name: string): Promise<SecretVersion>;
  /** Gives the name of the stored CA that signed a certificate, where the store recorded it. */
  signerOf(name: string): Promise<string | undefined>;
}

/** What a store is opened with, besides its settings. */
export interface Lifetime {
  /** Ends every call of the store that is in flight, and all later ones. */
  signal: AbortSignal;
  trace?: Trace | undefined;
  /** Tells the user why the store is keeping them waiting. */
  notify?: ((summary: string, detail: string) => void) | undefined;
}

/**
 * What has become of a secret's newest staged version. It waits, or the real name has its value, or something else was
 * written under the real name since.
 */
export type Stage = "pending" | "published" | "superseded";

export interface CurrentVersion extends SecretVersion {
  /** Set by the staged view of a store, for a secret that has a staged version. */
  readonly stage?: Stage | undefined;
  /** The other version that is in use while a CA is being rotated. */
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
  /** A generator adds the recipe by itself, where the store would otherwise forget it. */
  records?: VersionRecords | undefined;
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
