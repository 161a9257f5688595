import { createHash, randomBytes } from "node:crypto";
import type { SecretVersion } from "../secrets/credential.js";
import { certificateOf } from "../secrets/inspection.js";
import { formatOwnedId, parseOwnedId, wholeIdOf } from "../secrets/owned-keys.js";
import type { Staged, Staging, StoredRecord } from "./record.js";
import type { ValueRules } from "./slot.js";

// A staged version waits under a sibling's name, and the record says which published version it is to replace. Once it
// is published the sibling is deleted, and its id stands for the published copy.

/** What a secret's record and its sibling say about staging. */
export interface Stages {
  /** This is undefined where the stages are those of format 2, and the record has not been read. */
  stored: StoredRecord | undefined;
  /** This is undefined unless the secret is staged. */
  staging: Staging | undefined;
  /** The newest staged version, if it is still under the sibling's name. */
  newest: { entry: Staged; version: SecretVersion } | undefined;
}

export const noStages: Stages = { stored: undefined, staging: undefined, newest: undefined };

/** The id is a stored format. It holds the name, because it must lead to the record after the sibling is gone. */
export const newStagedId = (name: string) => `${name}@next@${randomBytes(8).toString("hex")}`;
export const nameInStagedId = (id: string) => /^(\/.{1,1024})@next@[0-9a-f]{16}$/su.exec(wholeIdOf(id))?.[1];

export const digestOfId = (id: string) => createHash("sha256").update(id).digest("hex").slice(0, 32);

/**
 * A mark identifies a published version, and is a stored format. A certificate is known by its fingerprint, because
 * CredHub copies it to new versions whenever its CA changes.
 */
export function markOf(published: SecretVersion | null): string {
  if (!published) return "none";
  const certificate = published.type === "certificate" ? certificateOf(published) : undefined;
  return certificate?.fingerprint256 ?? digestOfId(wholeIdOf(published.id));
}

/** Format 2 marked every version by its whole id. */
const isMarkOf = (mark: string, published: SecretVersion | null) =>
  mark === markOf(published) || (published !== null && mark === digestOfId(published.id));

interface Verdict {
  /** This staged version waits to be published. */
  pending: SecretVersion | null;
  /** The published version has this id and time too, because it is the copy of a staged one. */
  alias: { id: string; at: string } | undefined;
}

/** A staged version is pending, or published, or superseded by whatever else has been written under the real name. */
export function judgeStages(
  { staging, newest }: Stages,
  published: SecretVersion | null,
  { hasValue }: ValueRules,
): Verdict {
  if (newest && isMarkOf(newest.entry.replaces, published)) return { pending: newest.version, alias: undefined };
  // A publication can stop between the value and the record.
  if (newest && published && hasValue(published, newest.version))
    return { pending: null, alias: { id: newest.entry.id, at: newest.version.createdAt } };
  const [last] = staging?.published ?? [];
  return { pending: null, alias: last && published && isMarkOf(last.mark, published) ? last : undefined };
}

/** The version keeps any keys that its id names. */
export function withAlias<Version extends SecretVersion>(
  version: Version,
  { id, at }: { id: string; at: string },
): Version {
  const parsed = parseOwnedId(version.id);
  return { ...version, id: parsed ? formatOwnedId({ ...parsed, origin: id }) : id, createdAt: at };
}
