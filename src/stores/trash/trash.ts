import type { CredentialType, SecretVersion } from "../../secrets/credential.js";

export interface TrashContents {
  /**
   * `trashed`: the name is free. `superseded`: a live secret has the name. `restoring`: a restore was interrupted, and
   * the current value may be an old one. `staged`: the secret is live, and only its staged versions are in the trash.
   */
  state: "trashed" | "superseded" | "restoring" | "staged";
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
  /**
   * Tells what `restore` would bring back under a free name, or finish bringing back. The type is there if the store
   * can tell.
   */
  awaitingRestore(name: string): Promise<{ type?: CredentialType } | null>;
  /**
   * Resolves with the version that is then current. Running it again after a failure finishes the work. If a live
   * secret has the name, it fails with `conflict`, unless `overwrite` puts the trashed value on top.
   */
  restore(name: string, options?: { overwrite?: boolean }): Promise<SecretVersion>;
  /**
   * The trashed versions are copied to a free name, and stay in the trash. A trash that has `formerId` also takes the
   * secret's own name, and `restore` then has only the trash left to empty.
   */
  restoreAs(name: string, otherName: string): Promise<SecretVersion>;
  /** Tells what the trash holds under a name, whether or not the name is free. */
  inspect(name: string): Promise<TrashContents | null>;
  /** The id that the newest trashed version had. This is absent where a restored version keeps its id. */
  formerId?(name: string): Promise<string | undefined>;
  /** Deletes for good what the trash holds under a name, and leaves a live secret of that name alone. */
  purge(name: string): Promise<void>;
}
