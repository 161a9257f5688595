import type { Dependent } from "../../rotation/ca/dependents.js";
import type { RemovalMethod } from "./destroy-policy.js";

/** An update that writes a new value has a reason, which the plan shows as `rotation_reason`. */
export type Reason =
  | { is: "arguments-changed" | "import-unmet"; names: string[] }
  | { is: "due"; deadline: string }
  | { is: "triggers-changed" | "changed-flipped" | "regeneration-pending" | "signer-changed" | "drifted" }
  | { is: "type-changed" | "input-version-changed" | "value-changed" | "value-drifted" };

/** A refusal stops a plan or an apply, and leaves the secret as it is. */
export type Refusal =
  | { is: "name-unknown" | "policy-not-applied" | "held-by-another" | "still-read" | "written-since-plan" }
  | { is: "name-taken" | "name-reserved" | "rename-ignored" | "ca-mid-rotation" | "version-gone" }
  | { is: "staging-not-ended" }
  | { is: "type-fixed" | "type-drifted"; stored: string }
  | { is: "wrong-type"; stored: string; wanted: string; isGenerated: boolean };

/** A notice warns the user while the work goes ahead. */
export type Notice =
  | { is: "removal"; how: RemovalMethod; cause: "destroy" | "rename" | "type" }
  | { is: "unpublished"; isSentAgain: boolean }
  | { is: "staging-ends"; how: RemovalMethod; publishes: boolean }
  | { is: "recorded-only"; names: string[] }
  | { is: "kept-for-another" | "kept-unannounced" | "kept-pending" }
  | { is: "restored" | "follows-deleted" | "replacement-unfinished" }
  | { is: "adopted-generated" | "adopted-generated-differs" | "adopted-value-differs" }
  | { is: "left-imported" | "left-pinned" | "left-unverifiable" | "left-ignored" }
  | { is: "metadata-waits" | "metadata-missing" }
  | { is: "signer-unlinked"; ca: string }
  | { is: "children-left-behind"; children: Dependent[] }
  | { is: "metadata-failed"; cause: string };

export interface Refuse {
  do: "refuse";
  because: Refusal;
  /** A refusal is about the name that the resource holds now, unless another is given here. */
  about?: string | undefined;
}

export type CreationDecision =
  /** A write goes on top of the existing version, if there is one. */
  { do: "write" } | { do: "adopt"; isOurs: boolean } | Refuse;

export type UpdateDecision =
  | { do: "nothing" }
  /** An argument is unknown, so the plan that is made again during apply decides. */
  | { do: "defer" }
  | { do: "write"; because: Reason }
  /** Only the metadata changes. Where metadata belongs to a version, that takes a copy of the current version. */
  | { do: "relabel" | "relabelCopy" }
  | { do: "replace"; removal: RemovalMethod | null }
  | Refuse;

/** An update decides about staging separately from what it does to the value. */
export interface StagingDecision {
  /** Only `revision` changes, so that consumers are sent the pending version again. */
  resends?: boolean;
  /** Any pending version is published, and the sibling that held the staged versions is then removed by this method. */
  endsStaging?: RemovalMethod;
}

export type RemovalDecision =
  | { do: "nothing" }
  /** The secret stays in place for the creation that completes a replacement. */
  | { do: "handOver" }
  | { do: "remove"; how: RemovalMethod; withSibling?: boolean }
  | Refuse;

export type WithNotices<Decision> = Decision & { notices?: Notice[] };

export const refuse = (because: Refusal): Refuse => ({ do: "refuse", because });
