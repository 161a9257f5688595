import { type SecretVersion, textMember } from "../secrets/credential.js";
import { certificateOf, keyParameters } from "../secrets/inspection.js";
import { inKind } from "../secrets/kept-shape.js";
import { missingKeysOf } from "../secrets/owned-keys.js";
import type { Recipe } from "../secrets/recipe.js";
import { recordOfRecipe } from "../secrets/records.js";
import { StoreError } from "./errors.js";
import { noSuchKeys } from "./owned-keys/projection.js";
import type { WriteOptions } from "./store.js";

export function withRecipe(options: WriteOptions, recipe: Recipe): WriteOptions {
  return { ...options, records: { ...options.records, recipe: recordOfRecipe(recipe) } };
}

/** The recipe generates another value like this version's. A version with no recipe on record gives undefined. */
export async function recipeFor(version: SecretVersion): Promise<Recipe | undefined> {
  // Half of a value is no model: a user would get a random name, and a misspelt key would split a key pair.
  const missing = missingKeysOf(version.id);
  if (missing.length > 0) throw noSuchKeys(version.name, missing);
  const recorded = await recordedRecipe(version);
  const completed = recorded && inKind(recorded, version);
  if (completed && "fault" in completed) throw new StoreError("refused", completed.fault);
  return completed;
}

async function recordedRecipe(version: SecretVersion): Promise<Recipe | undefined> {
  const { type, records } = version;
  if (!records?.recipe || type === "value" || type === "json") return undefined;
  const { wanted, ...recorded } = records.recipe;
  // The cast is sound because these were recorded from a recipe of this type, and a generator checks them again.
  if (wanted) return { type, parameters: wanted } as Recipe;
  if (type === "password") return { type, parameters: recorded };
  if (type === "user")
    return { type, parameters: { ...recorded, username: textMember(version.value.reveal(), "username") ?? "" } };
  if (type === "rsa" || type === "ssh") return { type, parameters: { ...keyParameters(version) } };
  const certificate = certificateOf(version);
  if (!certificate) return undefined;
  const { certificateParameters } = await import("../secrets/x509.js");
  const signer = recorded.ca ? { ca: recorded.ca } : { self_sign: true };
  return { type, parameters: { ...certificateParameters(certificate.toString()), ...signer } };
}
