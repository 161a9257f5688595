import type { Dependent } from "../../rotation/ca/dependents.js";
import type { Stage } from "../../stores/store.js";
import type { DestroyPolicy, RemovalMethod } from "./destroy-policy.js";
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
  /** Whether the first half of a replacement left the existing version for this creation. */
  isHandedOver: boolean;
  /** The secret is not looked up with `on_exists = "fail"`, where the write itself refuses a taken name. */
  existing: { type: string; matchesArguments: boolean } | null;
  trashed: { type?: string } | null;
}

export interface RenameFacts {
  change: "name";
  /** This is undefined if the name is not known until apply. */
  newName: string | undefined;
  /** Set if a secret has the new name already. */
  target: (TakeoverFacts & { storedType: string }) | undefined;
  /** The policy that state holds, which is the one that a destroy follows. */
  policy: DestroyPolicy;
  configuredPolicy: DestroyPolicy | undefined;
}

export interface GeneratedValueFacts {
  origin: "generated";
  type: string;
  /** The generation arguments that differ in effect from those in state. */
  edited: string[];
  /** For an imported secret: the arguments that it plainly does not meet. */
  unmet: string[];
  /** The edited arguments that cannot be checked against a secret. */
  unverifiable: string[];
}

export interface SuppliedValueFacts {
  origin: "supplied";
  type: string;
  /** False if `ignore_changes` withholds the input. */
  hasInput: boolean;
  /** How `data_wo_version` compares with state. */
  inputVersion: "unset" | "added" | "same" | "changed";
  /** Whether the input differs from the one in state. Undefined unless both are saved inputs. */
  isEdited?: boolean | undefined;
  /** Whether the current version holds the input. */
  isCurrent?: boolean | undefined;
  /** The version in state had to be compared with the input, and the store no longer has it. */
  isVersionGone?: boolean;
  /** Whether the version that this resource last wrote holds the input. Undefined if that version is gone. */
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
  /** Set if the resource is staged in state, and has staged a version. */
  stage: Stage | undefined;
  /** The gentler of the policies in state and in the configuration. */
  policy: DestroyPolicy;
  storeFixesType: boolean;
  /** Whether the store can change metadata without writing a version. */
  storeRelabels: boolean;
}

export type UpdateFacts = RenameFacts | EditFacts | { change: "unknown" };

/** What planning a creation can tell of a resource in state that holds the same name. */
export interface SuccessionFacts {
  policy: DestroyPolicy;
  configuredPolicy: DestroyPolicy | undefined;
  storedType: string;
  isMidRotation: boolean;
  canHoldSuccessor: boolean;
  /** The resource has a staged version, and its successor is not staged. */
  endsStaging: boolean;
  successorAdopts: boolean;
  /** Hosts drop the warnings of a plan that follows an update's. A tainted or a new resource has no such update. */
  followsUpdate: boolean;
}

/** What depends on a secret that is to get a new value. */
export interface SigningFacts {
  /** The certificates that it has signed and that this identity cannot reissue. */
  leftBehind: Dependent[];
}

export interface Versions {
  active: string | null;
  transitional: string | undefined;
}

/** The ways in which the resources and readers of one run use a name. */
export interface Uses {
  isHeld: boolean;
  isRead: boolean;
}

export interface RemovalFacts extends Uses {
  policy: DestroyPolicy;
  /** The removal that the plan warned of. */
  announced: RemovalMethod | undefined;
  /** Set in the first half of a replacement whose successor has, or may turn out to have, the same name. */
  successor: { isNameKnown: boolean; adopts: boolean; fitsStoredType: boolean } | undefined;
  planned: Versions;
  /** Null if the secret is gone. */
  current: (Versions & { type: string }) | null;
  /** Set if the secret has staged versions although the resource does not stage, as after an adoption. */
  strayStage?: Stage | undefined;
}
