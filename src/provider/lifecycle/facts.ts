import type { RemovalMethod } from "../../managed/slot.js";
import type { DestroyPolicy } from "./destroy-policy.js";
import type { PrivateNotes } from "./notes.js";
import type { ManagedConfig, ManagedState } from "./schema.js";

// Facts are all that a decision sees. They hold no secret, no store and no clock.

/** These facts decide whether a resource may take a name that a secret has already. */
export interface TakeoverFacts {
  onExists: "fail" | "adopt" | "overwrite";
  type: string;
  isGenerated: boolean;
  storeFixesType: boolean;
}

export interface CreationFacts extends TakeoverFacts {
  /** The first half of a replacement has left the existing version for this creation. */
  isHandedOver: boolean;
  /** A whole secret is not looked up with `on_exists = "fail"`, where the write itself refuses a taken name. */
  existing: { type: string; matchesArguments: boolean; missingKeys: string[] } | null;
  /** The secret is in the trash, and would come back under a free name. Its type is given if the store can tell. */
  trashed: { type?: string | undefined } | null;
}

export interface RenameFacts {
  change: "name";
  /** The new name is undefined if it is not known until apply. */
  newName: string | undefined;
  /** Keys are to a map what a name is to a store, so a change of keys is a rename too. */
  keys?: "apart" | "overlapping" | "unknown" | undefined;
  /** There is a target if a secret has the new name already. */
  target: (TakeoverFacts & { storedType: string }) | undefined;
  /** A destroy follows this policy, which is the one in state, and not the configured one. */
  policy: DestroyPolicy;
  configuredPolicy: DestroyPolicy | undefined;
}

export interface GeneratedValueFacts {
  origin: "generated";
  type: string;
  /** These generation arguments differ from those in state in their effect, and not merely in their spelling. */
  edited: string[];
  /** An imported secret plainly does not meet these arguments. The list is empty for any other secret. */
  unmet: string[];
  /** These edited arguments cannot be checked against a secret. */
  unverifiable: string[];
}

export interface SuppliedValueFacts {
  origin: "supplied";
  type: string;
  /** There is no input if `ignore_changes` withholds it. */
  hasInput: boolean;
  /** The configured `data_wo_version` is compared with the one in state. */
  inputVersion: "unset" | "added" | "same" | "changed";
  /** The input differs from the one in state. That is known only if both are saved inputs, and not write-only. */
  isEdited?: boolean | undefined;
  /** The current version holds the input. */
  isCurrent?: boolean | undefined;
  /** The version in state had to be compared with the input, and the store no longer has it. */
  isVersionGone?: boolean;
  /** The version that this resource last wrote holds the input. That is not known once the version is gone. */
  isLastWritten?: boolean | undefined;
}

export type ValueFacts = GeneratedValueFacts | SuppliedValueFacts;

export type Schedule = Pick<ManagedConfig, "rotate_interval"> & { renew_before?: string | null };
export type SharedArguments = Schedule &
  Pick<ManagedConfig, "rotation_triggers" | "on_drift" | "changed" | "metadata" | "staged">;

export interface EditFacts {
  change: "arguments";
  config: SharedArguments;
  prior: ManagedState;
  notes: PrivateNotes;
  value: ValueFacts;
  /** A resource has a stage only if it is staged in state and in the store. */
  stage: "pending" | "published" | undefined;
  /** State's next rotation lies in the past, and this run has not refreshed the resource. */
  uncheckedDeadline?: string | undefined;
  storeFixesType: boolean;
  /** The store can change metadata without writing a version. */
  storeRelabels: boolean;
}

export type UpdateFacts = RenameFacts | EditFacts | { change: "unknown" };

/** These facts describe a resource in state that holds the name for which a creation is being planned. */
export interface SuccessionFacts {
  policy: DestroyPolicy;
  configuredPolicy: DestroyPolicy | undefined;
  storedType: string;
  isMidRotation: boolean;
  canHoldSuccessor: boolean;
  /** The resource has a staged version, and its successor is not staged. */
  endsStaging: boolean;
  successorAdopts: boolean;
  /**
   * The host planned an update of the resource first, and so drops the warnings of this plan. A tainted or a new
   * resource has no such update.
   */
  followsUpdate: boolean;
}

export interface Versions {
  active: string | null;
  transitional: string | undefined;
}

/** Within one run, a name may be held by a configured resource, and read by a data source or an ephemeral resource. */
export interface Uses {
  isHeld: boolean;
  isRead: boolean;
}

export interface RemovalFacts extends Uses {
  policy: DestroyPolicy;
  /** The plan warned of a removal by this method. */
  announced: RemovalMethod | undefined;
  /** A successor is given in the first half of a replacement that keeps the name, or may turn out to keep it. */
  successor: { isNameKnown: boolean; adopts: boolean; fitsStoredType: boolean } | undefined;
  planned: Versions;
  /** There is no current version if the secret is gone. */
  current: (Versions & { type: string }) | null;
  /** A version can be pending although the resource does not stage, as after an adoption. */
  hasForeignPending?: boolean;
  /** Keys that are in the trash live on only in the earlier versions of their map. */
  holdsTrashedKeys?: boolean;
  /** A resource in another state has taken the keys over. */
  isTakenOver?: boolean;
}
