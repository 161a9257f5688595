import type { SecretVersion } from "../secrets/credential.js";
import { isSameVersion } from "../secrets/owned-keys.js";
import type { CurrentVersion } from "../stores/store.js";
import type { Contents } from "./slot.js";
import type { Stages } from "./stages.js";

/** A snapshot is all that was read of a secret at one time. Each change starts from one, and reads nothing again. */
export interface Snapshot {
  /** This version is current under the real name. */
  published: CurrentVersion | null;
  /** This staged version waits to be published. */
  pending: SecretVersion | null;
  /**
   * Consumers are to have this version: the pending one, or else the published one. A staged version keeps its id when
   * it is published, so they see no change.
   */
  current: CurrentVersion | null;
  /** The published version has this id too, because it is the copy of a staged one. */
  stagedId: string | undefined;
  isStaged: boolean;
  contents: Contents;
  stages: Stages;
}

/** The version with this id has the value that consumers are to have. */
export function isUpToDate({ published, pending, stagedId }: Snapshot, id: string | null): boolean {
  if (pending) return isSameVersion(id, pending.id);
  return isSameVersion(id, published?.id) || (stagedId !== undefined && isSameVersion(id, stagedId));
}

export function requireCurrent({ current, contents }: Snapshot): CurrentVersion {
  if (current) return current;
  throw contents.absence;
}
