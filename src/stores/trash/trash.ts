import type { CredentialType, SecretVersion } from "../../secrets/credential.js";

export interface TrashContents {
  /**
   * A secret is `trashed` while its name is free, and `superseded` once a live secret has the name. It is `restoring`
   * after an interrupted restore, when the current value may be an old one. It is `staged` if it is live, and only its
   * staged versions are in the trash.
   */
  state: "trashed" | "superseded" | "restoring" | "staged";
  versions: number;
  type?: CredentialType;
}

/** A trash keeps a destroyed secret unreadable, with its name free, until it is restored or purged. */
export interface Trash {
  /**
   * A discard moves every version to the trash. It fails with `conflict`, and removes nothing, if the current version
   * is not `newest`. After any failure the secret is either still readable or wholly in the trash.
   */
  discard(name: string, newest: string): Promise<void>;
  /**
   * A secret awaits a restore if it would come back under a free name, or has come back in part. Its type is given if
   * the store can tell.
   */
  awaitingRestore(name: string): Promise<{ type?: CredentialType } | null>;
  /**
   * A restore resolves with the version that is then current, and a second one finishes the work after a failure. If a
   * live secret has the name, it fails with `conflict`, unless `overwrite` puts the trashed value on top.
   */
  restore(name: string, options?: { overwrite?: boolean }): Promise<SecretVersion>;
  /**
   * The trashed versions are copied to a free name, and stay in the trash. A trash that has `formerId` also takes the
   * secret's own name, and `restore` then has only the trash left to empty.
   */
  restoreAs(name: string, otherName: string): Promise<SecretVersion>;
  /** The contents are given whether or not the name is free. */
  inspect(name: string): Promise<TrashContents | null>;
  /** The former id is the one that the newest trashed version had. A trash that restores ids lacks this method. */
  formerId?(name: string): Promise<string | undefined>;
  /** A purge deletes for good what the trash holds under a name, and leaves a live secret of that name alone. */
  purge(name: string): Promise<void>;
}
