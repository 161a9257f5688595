import * as v from "valibot";
import type { Ownership } from "../../managed/slot.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { resourceKey } from "../../secrets/records.js";
import { type DestroyPolicy, destroyPolicies } from "./destroy-policy.js";

// The host keeps these notes in a resource's private state. They are a stored format, so fields may be added but
// never changed. Apply plans again, so refresh records here whatever a plan depends on that could change with time.
// Hosts count any change of these bytes as drift in a refresh-only run, so apply leaves what a refresh would.
const notesSchema = v.object({
  /** The resource wrote or accepted this version. Null means that it adopted a value other than the supplied one. */
  written: v.optional(v.nullable(v.string())),
  /** Rotation was due for this reason at the last refresh, under the schedule that state held. */
  due: v.optional(v.string()),
  /** The CA's active version did not sign this certificate. */
  signerChanged: v.optional(v.boolean()),
  /** The run that refreshed this certificate plans to give its CA a new version. */
  signerIsChanging: v.optional(v.boolean()),
  /** The secret is a CA with a transitional version. */
  midRotation: v.optional(v.boolean()),
  /** A removal must find that the CA's transitional version still has this id. */
  transitional: v.optional(v.string()),
  /**
   * The version in state is `pending`. Otherwise a plan asks the store, since an apply cannot note a promotion that comes
   * after it. Only 0.1.0 wrote the other stages.
   */
  stage: v.optional(v.picklist(["pending", "published", "superseded", "unknown"])),
  /** While a user's version is pending, the published version and that one are for these logins. */
  turn: v.optional(v.object({ published: v.optional(v.string()), current: v.optional(v.string()) })),
  /** This is the provider's `on_destroy`, unless that is the default, for a destroy that is only planned during apply. */
  defaultOnDestroy: v.optional(v.picklist(destroyPolicies)),
  /** The store's metadata is kept here while state shows configured metadata that awaits the next version. */
  storedMetadata: v.optional(v.custom<Record<string, string>>((value) => typeof value === "object" && value !== null)),
  /** No update has followed the import yet, so an argument that differs from state need not have been edited. */
  imported: v.optional(v.boolean()),
  /** The import has been applied, and the resource has not written its own input since. */
  keepsImportedValue: v.optional(v.boolean()),
  /** The refresh that belongs to the import is still to come. */
  isUnrefreshed: v.optional(v.boolean()),
  /** The store's record has this random text too for as long as the secret, or its keys, are this resource's. */
  token: v.optional(v.string()),
  /**
   * The store had the recipe of this resource's value, or should have had it. Of a value without one, it may have had the
   * resource `described`. If it has lost either, an update records that again.
   */
  recipe: v.optional(v.picklist(["recorded", "described", "missing"])),
  /** The version is `new` to the resource and still to be handed out, or has `failed` to reach all its consumers. */
  delivery: v.optional(v.picklist(["new", "failed"])),
  /** A creation began at this time and may or may not have written the secret, which the next refresh finds out. */
  unconfirmedSince: v.optional(v.string()),
});

export type PrivateNotes = v.InferOutput<typeof notesSchema>;

/** State inherited from orange-cloudfoundry/credhub has no notes, so whatever does not parse counts as empty. */
export function readNotes(stored: unknown): PrivateNotes {
  const parsed = v.safeParse(notesSchema, stored);
  return parsed.success ? parsed.output : {};
}

/** A secret has drifted if its current version is not the one that the resource wrote or accepted. */
export const hasDrifted = ({ written }: PrivateNotes, currentId: string | null) =>
  written !== undefined && written !== currentId;

const intentSchema = v.object({
  /** An update has no decision while an argument is unknown. The plan that is made again during apply supplies one. */
  update: v.optional(v.picklist(["nothing", "write", "relabel", "relabelCopy"])),
  endsStaging: v.optional(v.boolean()),
  resends: v.optional(v.boolean()),
  /** A user's logins are to have these ids and revisions. Those that the plan did not know are left out. */
  logins: v.optional(v.record(v.string(), v.object({ id: v.string(), revision: v.number() }))),
  /** The plan warned of this removal, and a destroy makes no other. */
  removal: v.optional(v.object({ name: v.string(), how: v.picklist(["delete", "trash"]) })),
  /** An update names its secret here if the host would remove it by replacing the resource under another name. */
  removable: v.optional(v.string()),
  /** A creation describes the resource that it is to make. A name or type that is not known until apply is null. */
  successor: v.optional(
    v.object({
      name: v.nullable(v.string()),
      type: v.nullable(v.string()),
      adopts: v.boolean(),
      keys: v.optional(v.array(v.string())),
    }),
  ),
});

/** A plan hands its intent to apply, which runs in another process and may run much later. */
export type Intent = v.InferOutput<typeof intentSchema>;

/** A host saves a plan's notes in state if apply fails, so the intent goes beside the notes and not around them. */
export const withIntent = (notes: PrivateNotes, intent: Intent) => ({ ...notes, intent });

export function readIntent(planned: unknown): Intent | undefined {
  const parsed = v.safeParse(v.object({ intent: intentSchema }), planned);
  return parsed.success ? parsed.output.intent : undefined;
}

/** A resource that has only been imported owns nothing yet, and takes the secret as it is. */
export const ownershipIn = ({ token, imported }: PrivateNotes): Ownership => ({ token, isNew: imported });

export function recordedOf({ records, marks }: SecretVersion): PrivateNotes["recipe"] {
  if (records?.recipe) return "recorded";
  return marks?.[resourceKey] ? "described" : undefined;
}

export const unlessDefaultPolicy = (onDestroy: DestroyPolicy) => (onDestroy === "trash" ? undefined : onDestroy);
