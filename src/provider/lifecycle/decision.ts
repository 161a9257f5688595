import type { Leaf } from "../../managed/ca/leaves.js";
import type { RemovalMethod } from "../../managed/slot.js";

/** An update that writes a new value has a reason, which the plan shows as `rotation_reason`. */
export type Reason =
  | { is: "arguments-changed" | "import-unmet"; names: string[] }
  | { is: "due"; deadline: string }
  | {
      is:
        | "triggers-changed"
        | "changed-flipped"
        | "regeneration-pending"
        | "signer-changed"
        | "signer-changing"
        | "drifted";
    }
  | { is: "type-changed" | "input-version-changed" | "value-changed" | "value-drifted" };

/** A refusal stops a plan or an apply, and leaves the secret as it is. */
export type Refusal =
  | { is: "name-unknown" | "policy-not-applied" | "held-by-another" | "still-read" | "written-since-plan" }
  | { is: "name-taken" | "name-reserved" | "rename-ignored" | "ca-mid-rotation" | "version-gone" }
  | { is: "staging-not-ended" | "still-pending" | "keys-unknown" | "keys-overlap" }
  | { is: "keys-incomplete"; missing: string[] }
  | { is: "held-twice"; keys: string[]; isWhole: boolean }
  | { is: "type-fixed" | "type-drifted"; stored: string }
  | { is: "wrong-type"; stored: string; wanted: string; isGenerated: boolean };

/** A notice warns the user while the work goes ahead. */
export type Notice =
  | { is: "removal"; how: RemovalMethod; cause: "destroy" | "rename" | "type" }
  | { is: "unpublished"; isSentAgain: boolean }
  | { is: "keys-missing"; missing: string[] }
  | { is: "other-type"; stored: string }
  | { is: "recorded-only"; names: string[] }
  | { is: "kept-for-another" | "kept-unannounced" | "kept-taken-over" | "trashed-pending" | "trashed-for-keys" }
  | { is: "restored" | "replacement-unfinished" | "creation-unconfirmed" | "recipe-missing" | "undelivered" }
  | { is: "overdue-unchecked"; since: string }
  | { is: "adopted-generated" | "adopted-generated-differs" | "adopted-value-differs" }
  | { is: "left-imported" | "left-pinned" | "left-unverifiable" | "left-ignored" }
  | { is: "metadata-waits" | "metadata-missing" }
  | { is: "signer-unlinked"; ca: string }
  | { is: "kept-for-leaves"; leaves: Leaf[] }
  | {
      is: "metadata-failed" | "not-recorded" | "settings-left" | "delivery-unmarked" | "delivery-uncleared";
      cause: string;
    };

export interface Refuse {
  do: "refuse";
  because: Refusal;
  /** A refusal is about what the resource holds now, unless it is about what it is to hold. */
  isAboutTarget?: boolean;
}

export type CreationDecision =
  /** The secret comes back from the trash, and the decision is then made again. */
  | { do: "restore" }
  /** A write goes on top of the existing version, if there is one. */
  | { do: "write" }
  | { do: "adopt"; isOurs: boolean }
  | Refuse;

type ValueDecision =
  | { do: "nothing" }
  /** An argument is unknown, so the plan that is made again during apply decides. */
  | { do: "defer" }
  | { do: "write"; because: Reason }
  /** Only the metadata changes. Where metadata belongs to a version, that takes a copy of the current version. */
  | { do: "relabel" | "relabelCopy" }
  | { do: "replace"; removal: RemovalMethod | null }
  | Refuse;

export type UpdateDecision = ValueDecision & StagingDecision;

interface StagingDecision {
  /** Only `revision` changes, so that consumers are sent the same version again. */
  resends?: boolean;
  /** The resource goes on with the published version's own id, and commands no longer stage the secret. */
  endsStaging?: boolean;
}

export type RemovalDecision =
  | { do: "nothing" }
  /** The secret stays in place for the creation that completes a replacement. */
  | { do: "handOver" }
  | { do: "remove"; how: RemovalMethod; pendingHow?: RemovalMethod }
  | Refuse;

export type WithNotices<Decision> = Decision & { notices?: Notice[] };

export const refuse = (because: Refusal): Refuse => ({ do: "refuse", because });
