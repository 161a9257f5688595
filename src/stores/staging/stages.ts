import { createHash } from "node:crypto";
import type { SecretVersion } from "../../secrets/credential.js";
import { nextNameOf, ownerOfNext } from "../../secrets/reserved-names.js";
import { hasCode, orMissing, StoreError } from "../errors.js";
import type { CurrentVersion, Stage, Store } from "../store.js";

// A staged version is written to `<name>.credhub-tf-next`, with a record of the published version that it is to
// replace. Any write under the real name makes that record untrue, so nothing has to mark the end of the wait.

/** The stages are what a name and its sibling hold. Both versions carry the real name. */
export interface Stages {
  /** The published version is the current one under the real name. */
  published: CurrentVersion | null;
  /** The newest staged version is given whatever has become of it. */
  staged: SecretVersion | null;
  stage: Stage | undefined;
  /** The staged version is also given as pending while it waits to be published. */
  pending: SecretVersion | null;
  /** The next write to the sibling must replace the version with this id, even if that is no staged version. */
  siblingId: string | null;
}

/** This is a stored format. An id can be longer than a value in Vault's metadata, so a digest stands for it. */
export function stagingRecordFor(published: Pick<SecretVersion, "id"> | null): string {
  return published ? createHash("sha256").update(published.id).digest("hex").slice(0, 32) : "none";
}

export const underRealName = <Version extends SecretVersion>(version: Version): Version => ({
  ...version,
  name: ownerOfNext(version.name) ?? version.name,
});

export async function readStages(store: Pick<Store, "read" | "rules">, name: string): Promise<Stages> {
  const next = nextNameOf(name);
  const [published, newest] = await Promise.all([
    orMissing(store.read(name)),
    store.rules.nameFault(next) ? null : orMissing(store.read(next)),
  ]);
  const unstaged = { published, staged: null, stage: undefined, pending: null, siblingId: newest?.id ?? null };
  // A version without the record is a CA's transitional one, or one whose write did not finish.
  if (!newest?.records?.stagedOver) return unstaged;
  const staged = underRealName(newest);
  if (newest.records.stagedOver === stagingRecordFor(published))
    return { ...unstaged, staged, stage: "pending", pending: staged };
  const stage = published && store.rules.hasValue(published, staged) ? "published" : "superseded";
  return { ...unstaged, staged, stage };
}

/**
 * A resource that stages owns the sibling, and must remove it even if the newest version there lacks its record. Only a
 * CA that is being rotated still needs such a version.
 */
export function stageForHolder({ published, stage, siblingId }: Stages): Stage | undefined {
  return stage ?? (siblingId === null || published?.transitional ? undefined : "superseded");
}

/** A sibling that may not be read counts as absent here, because a caller's grants may cover the exact name alone. */
export function readVisibleStages(store: Pick<Store, "read" | "rules">, name: string): Promise<Stages> {
  const read = (wanted: string) =>
    store.read(wanted).catch((error: unknown) => {
      throw wanted !== name && hasCode(error, "forbidden") ? new StoreError("not_found", error.message) : error;
    });
  return readStages({ read, rules: store.rules }, name);
}

/** A caller that has read the published version already learns the stage without reading it again. */
export async function stageOf(store: Pick<Store, "read" | "rules">, published: CurrentVersion) {
  const read = async (name: string) => (name === published.name ? published : store.read(name));
  return (await readVisibleStages({ read, rules: store.rules }, published.name)).stage;
}

/** A version is up to date if it has the value that a staged secret's consumers are to have. */
export function isUpToDate({ published, staged, stage }: Stages, id: string | null): boolean {
  return (stage !== "pending" && id === published?.id) || (stage !== "superseded" && id === staged?.id);
}

/** A staged version counts as a version of the secret that it is staged for, and so gets that secret's name. */
export async function readStagedVersion(store: Store, id: string, name?: string): Promise<SecretVersion> {
  const version = await store.readVersion(id, name).catch(async (error: unknown) => {
    if (name === undefined || !hasCode(error, "mismatch")) throw error;
    const staged = await store.readVersion(id, nextNameOf(name)).catch((second: unknown) => {
      throw hasCode(second, "mismatch") ? error : second;
    });
    return underRealName(staged);
  });
  return version.records?.stagedOver ? underRealName(version) : version;
}
