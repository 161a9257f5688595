import * as v from "valibot";
import type { Recipe } from "./recipe.js";

// These keys and schemas are a stored format. Vault allows 512 bytes under each key.
export const recipeKey = "credhub-tf.generated";
export const stagedKey = "credhub-tf.staged";
export const rollbackKey = "credhub-tf.rollback";
export const recordKeys = [recipeKey, stagedKey, rollbackKey];

const parameter = v.union([v.string(), v.number(), v.boolean(), v.array(v.string())]);

export const recipeRecordSchema = v.object({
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
  /** Every parameter, for a value that a resource took over, and that need not show what the resource asks for. */
  wanted: v.optional(v.record(v.string(), parameter)),
});

/** The part of a recipe that cannot be read off the value that it made. */
export type RecipeRecord = v.InferOutput<typeof recipeRecordSchema>;

/** What the provider keeps beside one version for its own use. It is hidden from users' metadata. */
export interface VersionRecords {
  /** Says that the version may be replaced by a generated one, and how to make that. */
  recipe?: RecipeRecord | undefined;
  /** Marks a staged version, and identifies the published version that it is to replace. */
  stagedOver?: string | undefined;
  /** Marks a copy of an earlier value, which a schedule must not replace at once. */
  isRollback?: boolean | undefined;
}

export const recordOfRecipe = ({ parameters }: Recipe): RecipeRecord => v.parse(recipeRecordSchema, parameters);

/** A version without records has no such member, so that it compares equal to what a store was given. */
export function withRecords({ recipe, stagedOver, isRollback }: VersionRecords = {}): { records?: VersionRecords } {
  const records = { ...(recipe && { recipe }), ...(stagedOver && { stagedOver }), ...(isRollback && { isRollback }) };
  return Object.keys(records).length > 0 ? { records } : {};
}
