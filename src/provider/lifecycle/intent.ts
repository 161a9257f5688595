import * as v from "valibot";
import type { PrivateNotes } from "./notes.js";

const intentSchema = v.object({
  /** What an update was decided to do. */
  update: v.optional(v.picklist(["nothing", "write", "relabel", "relabelCopy"])),
  /** Set if the update turns staging off, to what then becomes of the sibling. */
  endsStaging: v.optional(v.picklist(["delete", "trash"])),
  /** The removal that the plan warned of. */
  removal: v.optional(v.object({ name: v.string(), how: v.picklist(["delete", "trash"]) })),
  /** The secret of an update that would go if the host replaced the resource under another name. */
  removable: v.optional(v.string()),
  /** The resource that a creation is to make. A name or type that is not known until apply is null. */
  successor: v.optional(
    v.object({
      name: v.nullable(v.string()),
      type: v.nullable(v.string()),
      adopts: v.boolean(),
      keys: v.optional(v.array(v.string())),
    }),
  ),
});

/** What a plan hands to apply, which runs in another process and may run much later. */
export type Intent = v.InferOutput<typeof intentSchema>;

/** A host saves a plan's notes in state if apply fails, so the intent goes beside the notes and not around them. */
export const withIntent = (notes: PrivateNotes, intent: Intent) => ({ ...notes, intent });

export function readIntent(planned: unknown): Intent | undefined {
  const parsed = v.safeParse(v.object({ intent: intentSchema }), planned);
  return parsed.success ? parsed.output.intent : undefined;
}
