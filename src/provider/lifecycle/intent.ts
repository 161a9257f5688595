import * as v from "valibot";
import type { PrivateNotes } from "./notes.js";

const intentSchema = v.object({
  /** An update has no decision while an argument is unknown. The plan that is made again during apply supplies one. */
  update: v.optional(v.picklist(["nothing", "write", "relabel", "relabelCopy"])),
  /** The update turns staging off, and removes the sibling by this method. */
  endsStaging: v.optional(v.picklist(["delete", "trash"])),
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
