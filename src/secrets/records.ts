import * as v from "valibot";
import type { Recipe } from "./recipe.js";

// These keys and schemas are a stored format. Vault allows 512 bytes under each key.
export const recipeKey = "credhub-tf.generated";
export const stagedKey = "credhub-tf.staged";
export const rollbackKey = "credhub-tf.rollback";
export const mergeKey = "credhub-tf.keys";
export const recordKeys = [recipeKey, stagedKey, rollbackKey, mergeKey];
export const resourceKey = "credhub-tf.resource";
export const deliveryKey = "credhub-tf.delivery";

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
  /** If a resource took the value over, every parameter is recorded here, since the value then need not show them. */
  wanted: v.optional(v.record(v.string(), parameter)),
});

/** A recipe record is the part of a recipe that cannot be read off the value that it made. */
export type RecipeRecord = v.InferOutput<typeof recipeRecordSchema>;

/**
 * A write note is what an owner of keys says of one write to their map. It names the keys, and tells nothing of their
 * values.
 */
export const writeNoteSchema = v.object({
  /** The owner is the keys, as `formatOwner` writes them. A write that only repairs a race has none. */
  owner: v.optional(v.string()),
  removed: v.optional(v.boolean()),
  /** The keys were moved to the trash, and the version with this id is the last that holds them. */
  trashedFrom: v.optional(v.string()),
  /** These records belong to the keys' own version, and not to the map's. */
  records: v.optional(
    v.object({
      recipe: v.optional(recipeRecordSchema),
      stagedOver: v.optional(v.string()),
      isRollback: v.optional(v.boolean()),
    }),
  ),
  /**
   * In a store without check-and-set, the base is the version that the other keys were copied from, or null if there
   * was none.
   */
  base: v.optional(v.nullable(v.string())),
  /**
   * The nonce is written with the base. It tells two writes whose notes say the same from one write whose note was
   * copied to the next version.
   */
  nonce: v.optional(v.string()),
});

export type WriteNote = v.InferOutput<typeof writeNoteSchema>;

/** The provider keeps these records beside one version for its own use, and hides them from users' metadata. */
export interface VersionRecords {
  /** A version with a recipe may be replaced by a generated one, and the recipe says how to make that. */
  recipe?: RecipeRecord | undefined;
  /** Format 2 gave a staged version this record, which identifies the published version that it is to replace. */
  stagedOver?: string | undefined;
  /** A rollback is a copy of an earlier value, which a schedule must not replace at once. */
  isRollback?: boolean | undefined;
  /**
   * A version has this note if an owner changed only its own keys in it. Only a store that prunes nothing is given one.
   */
  merge?: WriteNote | undefined;
}

export const recordOfRecipe = ({ parameters }: Recipe): RecipeRecord => v.parse(recipeRecordSchema, parameters);

/**
 * The result is meant to be spread into a version. It has no `records` member if there are none, so that the version
 * compares equal to what a store was given.
 */
export function withRecords({ recipe, stagedOver, isRollback, merge }: VersionRecords = {}): {
  records?: VersionRecords;
} {
  const records = {
    ...(recipe && { recipe }),
    ...(stagedOver && { stagedOver }),
    ...(isRollback && { isRollback }),
    ...(merge && { merge }),
  };
  return Object.keys(records).length > 0 ? { records } : {};
}
