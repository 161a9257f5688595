import * as v from "valibot";
import { destroyPolicies } from "./destroy-policy.js";

// The host keeps these notes in a resource's private state. They are a stored format, so fields may be added but
// never changed. Apply plans again, so refresh records here whatever a plan depends on that could change with time.
const notesSchema = v.object({
  /** The resource wrote or accepted this version. Null means that it adopted a value other than the supplied one. */
  written: v.optional(v.nullable(v.string())),
  /** Rotation was due for this reason at the last refresh, under the schedule that state held. */
  due: v.optional(v.string()),
  /** The CA's active version did not sign this certificate. */
  signerChanged: v.optional(v.boolean()),
  /** The secret is a CA with a transitional version. */
  midRotation: v.optional(v.boolean()),
  /** A removal must find that the CA's transitional version still has this id. */
  transitional: v.optional(v.string()),
  /** An apply records the newest staged version's stage as "unknown", because the promotion comes after it. */
  stage: v.optional(v.picklist(["pending", "published", "superseded", "unknown"])),
  /** Refresh records the provider's `on_destroy`, for a destroy that is only planned during apply. */
  defaultOnDestroy: v.optional(v.picklist(destroyPolicies)),
  /** The store's metadata is kept here while state shows configured metadata that awaits the next version. */
  storedMetadata: v.optional(v.custom<Record<string, string>>((value) => typeof value === "object" && value !== null)),
  /** No update has followed the import yet, so an argument that differs from state need not have been edited. */
  imported: v.optional(v.boolean()),
  /** The import has been applied, and the resource has not written its own input since. */
  keepsImportedValue: v.optional(v.boolean()),
  /** The refresh that belongs to the import is still to come. */
  isUnrefreshed: v.optional(v.boolean()),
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
