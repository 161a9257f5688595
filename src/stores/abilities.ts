import * as v from "valibot";
import type { Credential, SecretVersion } from "../secrets/credential.js";
import type { JsonObject } from "../secrets/json.js";
import type { Plaintext } from "../secrets/plaintext.js";
import type { RecipeRecord } from "../secrets/records.js";

/** Not every store has these abilities. A caller checks for the ability, and never asks which store it has. */
export interface Abilities {
  /** Metadata is changed without writing a version, so a store in which metadata belongs to a version cannot do it. */
  setMetadata?: ((name: string, metadata: JsonObject) => Promise<void>) | undefined;
  /** Adds the recipe to the current version, without writing another. */
  recordRecipe?: ((version: SecretVersion, recipe: RecipeRecord) => Promise<void>) | undefined;

  /** A secret for which `read` fails with a NoVersionsError can still be read this way. Callers use `readValue`. */
  readUnversioned?: ((name: string) => Promise<SecretVersion>) | undefined;
  readonly permissions?: Permissions | undefined;
  readonly authorities?: Authorities | undefined;
  /** A store that has no transitional versions, and does not know what a CA has signed, has this instead. */
  readonly rotations?: Rotations | undefined;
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

// This is a stored format, in a CA's metadata from `stage` until `retire`. It does not say which of the two versions
// signs. The CA's current value shows that, so a single write switches them.
export const rotationMarkSchema = v.object({
  /** The CA's version with this number is being replaced. */
  from: v.number(),
  /** The version of `<name>.credhub-tf-next` with this number is to replace it. */
  next: v.number(),
  /** Numbers start again after a secret is deleted, so the SHA-256 of that version's certificate is kept too. */
  sha256: v.string(),
});
export type RotationMark = v.InferOutput<typeof rotationMarkSchema>;

/** A CA is being rotated only if it has a `replaced` version. */
export interface Rotation {
  current: SecretVersion;
  replaced?: SecretVersion | undefined;
  mark?: RotationMark | undefined;
  isSwitched: boolean;
  /** Reading the staged version costs a request, unless the CA has no mark. */
  readStaged(): Promise<SecretVersion | undefined>;
}

export async function withTransitionalOf(
  rotation: Rotation,
): Promise<SecretVersion & { transitional?: SecretVersion }> {
  const transitional = rotation.isSwitched ? rotation.replaced : await rotation.readStaged();
  return transitional ? { ...rotation.current, transitional } : rotation.current;
}

/** A mark lets one read show that a CA is being rotated. Users can erase it, so the CA's record has a copy. */
export interface Rotations {
  /** Takes one request, unless the secret has a mark or `fallback` stands in for one. */
  read(name: string, fallback?: RotationMark): Promise<Rotation>;
  mark(name: string, mark: RotationMark | undefined): Promise<void>;
  /** Fails if a new version of the CA would prune the one before it. */
  requireTwoVersions(name: string): Promise<void>;
  /** Together these paths hold every secret that this identity can reach. */
  mounts(): Promise<string[]>;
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
