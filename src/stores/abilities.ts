import type { Credential, SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Plaintext } from "../secrets/plaintext.js";
import type { RecipeRecord } from "../secrets/records.js";
import type { StartProgress } from "./progress.js";

/** What only some stores can do. A caller checks for the ability, and never asks which store it has. */
export interface Abilities {
  /** Changes metadata without writing a version. It is absent where metadata belongs to a version. */
  setMetadata?: ((name: string, metadata: JsonObject) => Promise<void>) | undefined;
  /** Records a recipe for the current version without writing another. It is absent where that cannot be done. */
  recordRecipe?: ((version: SecretVersion, recipe: RecipeRecord) => Promise<void>) | undefined;
  /** Makes the id of the current version outlast pruning. Only owned keys can need that. */
  keepId?: ((version: Pick<SecretVersion, "id" | "name">) => Promise<void>) | undefined;
  /** Reads a secret for which `read` has failed with a NoVersionsError. Callers use `readValue`. */
  readUnversioned?: ((name: string) => Promise<SecretVersion>) | undefined;
  readonly permissions?: Permissions | undefined;
  readonly authorities?: Authorities | undefined;
  /**
   * Takes the place of `authorities` where the store does not know what a CA has signed. It reads every secret in
   * reach.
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
  /** Whether the server has the version on record as a CA. Early servers do not say. */
  readonly isMarkedAsCa: boolean | null;
  /** Set if an owner of keys generated the certificate into this key of a map. */
  readonly generatedInto?: { map: string; key: string } | undefined;
}

/** A store's certificates, with the transitional versions by which a CA is rotated. */
export interface Authorities {
  /** Gives the same text for any two spellings of one name. */
  nameKey(name: string): string;
  /** Every certificate that we may read, with the CA that its newest version names. */
  list(): Promise<{ name: string; signer: string | undefined }[]>;
  /**
   * `signs` names every certificate that the CA has signed, including those that we may not read. It can name more:
   * those that have since moved to another CA, and those of a CA with a similar name.
   */
  linksOf(name: string): Promise<{ signer: string | undefined; signs: string[] }>;
  /** Newest first. */
  versions(name: string): Promise<CertificateVersion[]>;
  /** Adds a given certificate as the transitional version, which CredHub stores with no metadata, signer or CA mark. */
  stage(name: string, credential: Credential): Promise<void>;
  /** A staged version is transitional, and is signed by its CA's staged version if there is one. */
  reissue(name: string, options: { staged: boolean; metadata: JsonObject | null }): Promise<void>;
  /** Moves the flag to a version, or clears it. */
  markTransitional(name: string, id: string | null): Promise<void>;
}

export interface AuthoritySearch {
  /** The CA of interest. Every secret that may not be read counts among those that it `signs`. */
  authority: string;
  /** Without any, the whole store is searched if that is possible. */
  paths: string[] | undefined;
  startProgress: StartProgress;
}

export interface FoundAuthorities extends Authorities {
  /** The paths that were searched. Nothing is known of a certificate elsewhere. */
  searched?: string[];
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
