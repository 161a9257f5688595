import * as v from "valibot";
import { destroyPolicies } from "./destroy-policy.js";

// The host keeps these notes in a resource's private state. They are a stored format, so fields may be added but
// never changed. Apply plans again, so refresh records here whatever a plan depends on that could change with time.
const notesSchema = v.object({
  /** The version that this resource wrote or accepted. Null if it adopted a value that it was not given. */
  written: v.optional(v.nullable(v.string())),
  /** Why rotation was due at the last refresh, under the schedule that state held. */
  due: v.optional(v.string()),
  /** The CA's active version did not sign this certificate. */
  signerChanged: v.optional(v.boolean()),
  /** This is a CA with a transitional version. */
  midRotation: v.optional(v.boolean()),
  /** The id of that transitional version, which a removal must find unchanged. */
  transitional: v.optional(v.string()),
  /** What has become of the newest staged version. An apply cannot know, because the promotion comes after it. */
  stage: v.optional(v.picklist(["pending", "published", "superseded", "unknown"])),
  /** The provider's `on_destroy` at the last refresh, for a destroy that is only planned during apply. */
  defaultOnDestroy: v.optional(v.picklist(destroyPolicies)),
  /** The store's metadata, while state shows configured metadata that awaits the next version. */
  storedMetadata: v.optional(v.custom<Record<string, string>>((value) => typeof value === "object" && value !== null)),
  /** State holds no arguments yet, so a difference from them is no edit. */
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

/** Whether the current version is not the one that the resource wrote or accepted. */
export const hasDrifted = ({ written }: PrivateNotes, currentId: string | null) =>
  written !== undefined && written !== currentId;
