import type { Credential, SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Plaintext } from "../secrets/plaintext.js";
import type { RecipeRecord } from "../secrets/records.js";
import type { StartProgress } from "./progress.js";

/** Not every store has these abilities. A caller checks for the ability, and never asks which store it has. */
export interface Abilities {
  /** Metadata is changed without writing a version, so a store in which metadata belongs to a version cannot do it. */
  setMetadata?: ((name: string, metadata: JsonObject) => Promise<void>) | undefined;
  /** The recipe is added to the current version, and no other is written. Not every store can do that. */
  recordRecipe?: ((version: SecretVersion, recipe: RecipeRecord) => Promise<void>) | undefined;

  /** A secret for which `read` fails with a NoVersionsError can still be read this way. Callers use `readValue`. */
  readUnversioned?: ((name: string) => Promise<SecretVersion>) | undefined;
  readonly permissions?: Permissions | undefined;
  readonly authorities?: Authorities | undefined;
  /**
   * A store that does not know what a CA has signed offers a search in place of `authorities`. The search reads every
   * secret in reach.
   */
  searchAuthorities?: ((search: AuthoritySearch) => Promise<FoundAuthorities>) | undefined;
  transit?: ((key: string) => Transit) | undefined;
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

export interface CertificateVersion extends SecretVersion {
  readonly transitional: boolean;
  /** The server may have the version on record as a CA. Early servers do not say, and the flag is then null. */
  readonly isMarkedAsCa: boolean | null;
  /** A certificate has this place only if an owner of keys generated it into a key of a map. */
  readonly generatedInto?: { map: string; key: string } | undefined;
}

/** A store lists its certificates here, and keeps the transitional versions by which a CA is rotated. */
export interface Authorities {
  /** Any two spellings of one name have the same key. */
  nameKey(name: string): string;
  /** The list has only the certificates that we may read. A signer is the CA that the newest version names. */
  list(): Promise<{ name: string; signer: string | undefined }[]>;
  /**
   * `signs` names every certificate that the CA has signed, including those that we may not read. It can name more:
   * those that have since moved to another CA, and those of a CA with a similar name.
   */
  linksOf(name: string): Promise<{ signer: string | undefined; signs: string[] }>;
  /** The newest version comes first. */
  versions(name: string): Promise<CertificateVersion[]>;
  /** The given certificate becomes the transitional version. CredHub stores it with no metadata, signer or CA mark. */
  stage(name: string, credential: Credential): Promise<void>;
  /** A staged version is transitional, and is signed by its CA's staged version if there is one. */
  reissue(name: string, options: { staged: boolean; metadata: JsonObject | null }): Promise<void>;
  /** The transitional flag moves to the version with this id. An id of null clears the flag. */
  markTransitional(name: string, id: string | null): Promise<void>;
}

export interface AuthoritySearch {
  /** The search is about this CA. A secret that may not be read could be one of its certificates, so `signs` has it. */
  authority: string;
  /** If no paths are given, the whole store is searched where that is possible. */
  paths: string[] | undefined;
  startProgress: StartProgress;
}

export interface FoundAuthorities extends Authorities {
  /** Only these paths were searched, so nothing is known of a certificate elsewhere. */
  searched?: string[];
}

/** Every call concerns the same key of Vault's transit engine. */
export interface Transit {
  /** The version is undefined if the key does not exist. */
  latestVersion(): Promise<number | undefined>;
  newDataKey(): Promise<{ key: Plaintext<Buffer>; wrapped: string }>;
  unwrap(wrapped: string): Promise<Plaintext<Buffer>>;
  create(): Promise<void>;
  rotate(fromVersion: number): Promise<void>;
}
