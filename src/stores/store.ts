import type { Trace } from "../http/transport.js";
import type { Credential, SecretVersion, VersionInfo } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Recipe } from "../secrets/recipe.js";
import type { VersionRecords } from "../secrets/records.js";
import type { Abilities } from "./abilities.js";
import type { Trash } from "./trash.js";

/**
 * A store keeps secrets and their versions. Its methods fail with a StoreError, or with the reason of the signal that
 * it was opened with. A name may lack its leading slash.
 */
export interface Store extends Abilities {
  read(name: string): Promise<CurrentVersion>;
  /**
   * Repeats the last `readOnce` of this name, unless this process has changed the secret since or `afresh` is set. A
   * plan reads through this, so a map costs one request for all its owners, and a CA one for all that it signs.
   */
  readOnce(name: string, options?: { afresh?: boolean | undefined }): Promise<CurrentVersion>;
  /** With `name`, the version must be that secret's, and Vault also takes a bare version number. */
  readVersion(id: string, name?: string): Promise<SecretVersion>;
  /** `steps` counts back from the current version. */
  readBack(name: string, steps: number): Promise<SecretVersion>;
  /** The newest version comes first. */
  history(name: string, limit?: number): Promise<HistoryEntry[]>;
  /**
   * Goes back through the readable versions before this one, and fetches them only as far as they are asked for. It
   * needs no more than the grant to read the secret, and ends with a `pruned` error if older versions are out of reach.
   */
  earlier(version: Pick<VersionInfo, "id" | "name">): AsyncIterable<SecretVersion>;
  /** The list has every name below the path, at any depth, and is sorted. */
  list(path: string): Promise<string[]>;
  /** Finds the names that end so in the whole store, as their `nameKey`s. A run may be given its first answer again. */
  namesEndingIn?: ((ending: string) => Promise<Set<string>>) | undefined;
  /** A write makes exactly one version, even if a reply is lost on the way. */
  write(name: string, credential: Credential, options: WriteOptions): Promise<SecretVersion>;
  /** A delete removes every version that is not in the trash, and succeeds if there is none. */
  delete(name: string): Promise<void>;
  /** Removes one of our own siblings with all its versions, without looking at them first. */
  erase(name: string): Promise<void>;

  /**
   * Lists every version that the store still has under a name, with those in the trash, newest first. A store that hides
   * the values of deleted versions shows them only with `opensTrash`, which brings them back for a moment.
   */
  keptVersions(name: string, options: { opensTrash: boolean }): Promise<KeptVersion[]>;
  /**
   * Destroys as many of these kept versions as the store can, and resolves with their ids. Any others stay readable by
   * their ids, but a restore leaves them out.
   */
  destroy(name: string, ids: string[]): Promise<string[]>;

  /** Gives the id that this process last saw as the secret's current one. No request is made. */
  lastSeenId?: ((name: string) => string | undefined) | undefined;

  /** A store that prunes is asked to keep more versions of this secret from now on, if it may. */
  makeRoom?: ((current: SecretVersion) => Promise<void>) | undefined;

  /** Sets some of the `marks` of a version that was just read, or with undefined removes them. No version is written. */
  mark?: ((current: SecretVersion, marks: Record<string, string | undefined>) => Promise<void>) | undefined;

  /** Tells the user something that is no error, as the lifetime's `notify` does. */
  notify?: Lifetime["notify"];

  readonly server: Server;
  readonly rules: Rules;
  readonly generator: Generator;
  readonly trash: Trash;
}

export interface Server {
  /** The product's name is meant for showing to the user. */
  readonly product: string;
  readonly address: string;
  /** A connection is `unverified` if it does not check the server's certificate, and has `none` if it lacks TLS. */
  readonly protection: "verified" | "unverified" | "none";
  /** Connecting first makes a bad login fail once and early. Other methods log in by themselves when needed. */
  connect(): Promise<void>;
  identity(): Promise<Identity>;
  /** True once the server has answered over HTTP/2. */
  isMultiplexed?(): boolean;
  close(): void;
}

/** The rules say what a store accepts, and what it treats as equal. None of them makes a request. */
export interface Rules {
  /** A store fixes the type if all versions of a secret must have the same one. */
  readonly fixesType: boolean;
  /** A store lists its root if `list` takes "/", and so can find every secret. */
  readonly listsRoot: boolean;
  /** Without check-and-set, a write can land on a version that its writer never saw. */
  readonly hasCheckAndSet: boolean;
  /** Where `destroy` may leave a version readable, a record must say that it is revoked. */
  readonly destroysAnyVersion: boolean;
  /** Commands say this when they have copied a value of a type that can be generated. */
  readonly adviceOnCopy?: string;
  /** Any two spellings of one secret's name have the same key. */
  nameKey(name: string): string;
  /** The fault says why no secret can have this name. A valid name has none. */
  nameFault(name: string): string | undefined;
  /** The label is the part of an id that people know a version by. An id that is not of this store's form has none. */
  versionLabel(id: string): string | undefined;
  /** Tells from an id alone which secret it belongs to, on a store whose ids say so. */
  nameInId(id: string): string | undefined;
  /** A version has the value if writing `credential` would store what the version already holds. */
  hasValue(version: SecretVersion, credential: Credential): boolean;

  /** A value fails this check if the store would refuse it, or turn it into another type. */
  requireStorable?: ((name: string, credential: Credential) => void) | undefined;
  /** A recipe fails this check if the store's generator would refuse it. The recipe may be incomplete. */
  requireGeneratable?: ((name: string, recipe: Recipe) => void) | undefined;
}

/** A generator makes new values, on the server or locally, and knows how existing ones were made. */
export interface Generator {
  generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion>;
  /**
   * The new version is made as the current one was, and keeps its metadata. A version set by hand is refused. A dry run
   * stops before the write, and resolves with the current version.
   */
  regenerate(name: string, options?: { dryRun?: boolean | undefined }): Promise<SecretVersion>;
  /** The signer is the name of the stored CA that signed a certificate. It is known only if the store recorded it. */
  signerOf(name: string): Promise<string | undefined>;
}

export interface Lifetime {
  /** Aborting the signal ends every call of the store that is in flight, and all later ones. */
  signal: AbortSignal;
  trace?: Trace | undefined;
  /** The store sends a notice to tell the user why it is keeping them waiting. */
  notify?: ((summary: string, detail: string) => void) | undefined;
}

export interface CurrentVersion extends SecretVersion {
  /** While a CA is being rotated, this second version is in use beside the current one. */
  readonly transitional?: SecretVersion | undefined;
}

export interface HistoryEntry extends VersionInfo {
  readonly status: "current" | "previous" | "transitional" | "deleted" | "destroyed";
  /** An entry has the whole version only where the store sends it unasked. */
  readonly version?: SecretVersion;
}

export interface KeptVersion extends VersionInfo {
  /** The version is in the trash, or someone has deleted it in a way that can be undone. */
  readonly isDeleted: boolean;
  /** A copy in the trash had this id before. */
  readonly formerId?: string | undefined;
  /** This is undefined if the value is hidden. */
  readonly version: SecretVersion | undefined;
}

/** A caveat tells the user of a step that was left undone after a write had taken effect. */
export type Warn = (caveat: string) => void;

export interface WriteOptions {
  /** The write fails with `conflict` unless this version is still current. With null, the secret must not exist. */
  replaces: string | null;
  /** The caller has just read the version that is replaced, which spares a store with check-and-set that request. */
  seen?: SecretVersion | null | undefined;
  /**
   * The versions with these ids must outlive this write, as those in the trash always must. A store that prunes makes
   * room for them and for later ones, or else refuses the write.
   */
  keeps?: string[] | undefined;
  /** Is told if the version is in place but its records are not. Without it, that is an error. */
  warn?: Warn | undefined;
  /** A store that has `setMetadata` ignores this metadata, and the secret keeps what it has. */
  metadata: JsonObject | null;
  /** A generator adds the recipe by itself, where the store would otherwise forget it. */
  records?: VersionRecords | undefined;
  /** A store that has `mark` sets these along with the records. */
  marks?: Record<string, string | undefined> | undefined;
  /** Only the key commands set this flag. No other write, and no delete, touches a state key. */
  stateKey?: boolean;
}

export interface Identity {
  address: string;
  /** The method names the kind of login, such as `client_credentials` or `approle`. */
  method: string;
  /** The actor is who the store takes us for. On CredHub, permissions name it. */
  actor: string;
  policies: string[];
}
