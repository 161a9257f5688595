import { type SecretVersion, textMember } from "../secrets/credential.js";
import { certificateOf, isSignedBy, keyParameters, passwordOf } from "../secrets/inspection.js";
import { inKind, punctuationLike } from "../secrets/kept-shape.js";
import { missingKeysOf } from "../secrets/owned-keys.js";
import { passwordParametersMet } from "../secrets/password-rules.js";
import { longestKeptPassword, passwordLength, type Recipe } from "../secrets/recipe.js";
import { type RecipeRecord, recordOfRecipe } from "../secrets/records.js";
import { noSuchKeys, StoreError } from "./errors.js";
import type { Store, WriteOptions } from "./store.js";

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

// A typed password that is shorter than this shows a weakness, which its successor must not inherit.
const shortestImitatedLength = 12;

/** The recipe is inferred from the value itself. It is undefined if no recipe would give a value like this one. */
export function apparentRecipe(
  version: SecretVersion,
  { signer, isTyped = false }: { signer: string | undefined; isTyped?: boolean },
): RecipeRecord | undefined {
  switch (version.type) {
    case "password":
    case "user":
      return rulesOf(passwordOf(version), isTyped);
    case "rsa":
    case "ssh":
      return keyParameters(version) && {};
    case "certificate":
      if (isSignedBy(version, version)) return {};
      return signer ? { ca: signer } : undefined;
    default:
      return undefined;
  }
}

function rulesOf(password: string, isTyped: boolean): RecipeRecord | undefined {
  const { length } = password;
  if (isTyped && length < shortestImitatedLength)
    return { length: passwordLength.default, ...punctuationLike(password) };
  if (length < passwordLength.min || length > longestKeptPassword) return undefined;
  const { exclude_upper, exclude_lower, exclude_number } = passwordParametersMet(password, {});
  return { length, exclude_upper, exclude_lower, exclude_number, ...punctuationLike(password) };
}

/** CredHub keeps the recipes of its own generator to itself, so a version without a record may well have one. */
export function mayBeGenerated(store: Store, version: SecretVersion): boolean {
  return !store.recordRecipe && version.generated !== false;
}
