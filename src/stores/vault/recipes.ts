import * as v from "valibot";
import type { Recipe } from "../../secrets/recipe.js";
import { recipeKey, type VersionMetadata } from "./versions.js";

// A stored format, within Vault's 512 bytes a value. It holds only what cannot be read off the secret itself.
const recordSchema = v.object({
  version: v.number(),
  length: v.optional(v.number()),
  exclude_upper: v.optional(v.boolean()),
  exclude_lower: v.optional(v.boolean()),
  exclude_number: v.optional(v.boolean()),
  include_special: v.optional(v.boolean()),
  override_special: v.optional(v.string()),
  min_upper: v.optional(v.number()),
  min_lower: v.optional(v.number()),
  min_numeric: v.optional(v.number()),
  min_special: v.optional(v.number()),
  ca: v.optional(v.string()),
});

export function recordRecipe({ parameters }: Recipe, { version }: VersionMetadata): string {
  return JSON.stringify(v.parse(recordSchema, { ...parameters, version }));
}

/** Undefined unless this very version was generated: metadata outlives a version that is set by hand. */
export function recordedRecipe({ version, custom_metadata }: VersionMetadata) {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), custom_metadata?.[recipeKey]);
  if (!parsed.success) return undefined;
  const { version: recordedFor, ...parameters } = parsed.output;
  return recordedFor === version ? parameters : undefined;
}
