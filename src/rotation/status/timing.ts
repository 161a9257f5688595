import { readAdvisory, undeliveredSince } from "../../managed/advisory.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../../secrets/inspection.js";
import { isSameVersion } from "../../secrets/owned-keys.js";
import { nextRotation, rolledBack, unixSeconds } from "../../secrets/rotation.js";
import { timestamp } from "../../secrets/text.js";
import type { LiveRead } from "../inventory.js";

/** When a secret was rotated and is due again, by the schedule that its resource has recorded in the store. */
export interface Timing {
  rotate_interval: string | null;
  renew_before: string | null;
  /** The published value was written at this time. A version that is not published yet does not count. */
  last_rotated_at: string;
  /** This is the resource's `next_rotation_at`. */
  due_at: string | null;
  /** A version has been unpublished or undelivered since this time, or a CA halfway through its rotation. */
  pending_since: string | null;
  /** The last apply left consumers without the current version at this time. */
  undelivered_since: string | null;
}

const inSeconds = (time: string) => timestamp(Date.parse(time));

/** A certificate that is no older than this when it is stored cannot be a copy that is worth tracing back. */
const freshMilliseconds = 3_600_000;

/** Neither the publication of a staged version is a rotation, nor the copy that CredHub makes when a CA changes. */
async function rotatedAt({ secret, seen, version }: LiveRead): Promise<string> {
  const staged = seen.stages.staging?.published.find(({ copy }) => isSameVersion(copy, version.id));
  if (staged) return staged.at;
  if (seen.stagedId && seen.current) return seen.current.createdAt;
  const mayBeCopy = secret.store.authorities && !secret.owned && version.type === "certificate";
  const issued = mayBeCopy ? certificateOf(version)?.validFrom : undefined;
  if (!issued || Date.parse(version.createdAt) - Date.parse(issued) < freshMilliseconds) return version.createdAt;
  let first: SecretVersion = version;
  for await (const copy of seen.contents.versions()) {
    if (first.records?.isRollback || !isSameCertificate(copy, version)) break;
    first = copy;
  }
  return first.createdAt;
}

export async function timingOf(read: LiveRead): Promise<Timing> {
  const { secret, seen, version, mayHaveRecord } = read;
  // Where the listing shows no record, only marks in the secret itself could say anything.
  const advisory = mayHaveRecord || secret.store.mark ? await readAdvisory(secret, seen) : {};
  const { rotate_interval = null, renew_before = null } = advisory.resource ?? {};
  const rotated = await rotatedAt(read);
  const expiry = renew_before ? certificateOf(version)?.validTo : undefined;
  const due = nextRotation({
    rotate_interval,
    renew_before,
    last_generation: unixSeconds(rotated),
    expiry_date: expiry ?? null,
    rotation_reason: version.records?.isRollback ? rolledBack : null,
  });
  // Each apply that fails marks the delivery anew, so the wait is counted from the version.
  const undelivered = undeliveredSince(advisory, seen);
  const unfinished = seen.pending ?? (undelivered ? seen.current : null);
  const steps = version.transitional ? [version, version.transitional] : [];
  const waitingSince =
    unfinished?.createdAt ??
    steps
      .map(({ createdAt }) => inSeconds(createdAt))
      .sort()
      .at(-1);
  return {
    rotate_interval,
    renew_before,
    last_rotated_at: inSeconds(rotated),
    due_at: due?.at ?? null,
    pending_since: waitingSince ? inSeconds(waitingSince) : null,
    undelivered_since: undelivered ?? null,
  };
}
