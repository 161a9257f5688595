import * as v from "valibot";
import { isJsonObject, type Json, type JsonObject } from "../../secrets/json.js";
import {
  mergeKey,
  recipeKey,
  recipeRecordSchema,
  recordKeys,
  rollbackKey,
  stagedKey,
  withRecords,
  writeNoteSchema,
} from "../../secrets/records.js";
import type { WriteOptions } from "../store.js";

// CredHub keeps metadata with each version, so a version's records travel in it, and land in the same write.

export function encodeMetadata({ metadata, records = {} }: WriteOptions): JsonObject {
  const ours = {
    [recipeKey]: records.recipe,
    [stagedKey]: records.stagedOver,
    [rollbackKey]: records.isRollback,
    [mergeKey]: records.merge,
  };
  // The round trip drops the members that are undefined.
  return { ...metadata, ...JSON.parse(JSON.stringify(ours)) };
}

export function decodeMetadata(stored: Json | undefined) {
  if (!isJsonObject(stored)) return { metadata: null };
  if (!recordKeys.some((key) => key in stored)) return { metadata: stored };
  const {
    [recipeKey]: recipe,
    [stagedKey]: stagedOver,
    [rollbackKey]: isRollback,
    [mergeKey]: merge,
    ...users
  } = stored;
  const parsed = v.safeParse(recipeRecordSchema, recipe);
  return {
    metadata: Object.keys(users).length > 0 ? users : null,
    ...withRecords({
      recipe: parsed.success ? parsed.output : undefined,
      stagedOver: typeof stagedOver === "string" ? stagedOver : undefined,
      isRollback: isRollback === true,
      merge: v.is(writeNoteSchema, merge) ? merge : undefined,
    }),
  };
}
