import * as v from "valibot";
import { recipeKey, recipeRecordSchema, rollbackKey, stagedKey, type VersionRecords } from "../../secrets/records.js";

// Custom metadata belongs to the secret, and outlives a version that is set by hand, so each record names its version.
const recipeSchema = v.object({ version: v.number(), ...recipeRecordSchema.entries });
const stagedSchema = v.object({ version: v.number(), over: v.string() });
const rollbackSchema = v.object({ version: v.number() });

/** Vault refuses a longer value in custom metadata. */
export const maxRecordBytes = 512;

/**
 * Each record becomes one entry of custom metadata. A recipe that is too long for one loses its `wanted` parameters.
 */
export function encodeRecords(
  { recipe, stagedOver, isRollback }: VersionRecords,
  version: number,
): Record<string, string> {
  const whole = JSON.stringify({ version, ...recipe });
  const fitting =
    Buffer.byteLength(whole) <= maxRecordBytes ? whole : JSON.stringify({ version, ...recipe, wanted: undefined });
  return {
    ...(recipe && { [recipeKey]: fitting }),
    ...(stagedOver && { [stagedKey]: JSON.stringify({ version, over: stagedOver }) }),
    ...(isRollback && { [rollbackKey]: JSON.stringify({ version }) }),
  };
}

export function decodeRecords(custom: Record<string, string>, wanted: number): VersionRecords {
  function decode<Schema extends v.GenericSchema<{ version: number }>>(key: string, schema: Schema) {
    if (custom[key] === undefined) return undefined;
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), custom[key]);
    if (!parsed.success) return undefined;
    const { version, ...record } = parsed.output;
    return version === wanted ? record : undefined;
  }
  return {
    recipe: decode(recipeKey, recipeSchema),
    stagedOver: decode(stagedKey, stagedSchema)?.over,
    isRollback: decode(rollbackKey, rollbackSchema) !== undefined,
  };
}
