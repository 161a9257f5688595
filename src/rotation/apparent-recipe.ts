import type { SecretVersion } from "../secrets/credential.js";
import { isSignedBy, keyParameters, passwordOf } from "../secrets/inspection.js";
import { punctuationLike } from "../secrets/kept-shape.js";
import { passwordParametersMet } from "../secrets/password-rules.js";
import { longestKeptPassword, passwordLength } from "../secrets/recipe.js";
import type { RecipeRecord } from "../secrets/records.js";
import type { Store } from "../stores/store.js";

// A typed password that is shorter than this shows a weakness, which its successor must not inherit.
const shortestImitatedLength = 12;

/** The recipe is inferred from the value itself. It is undefined if no recipe would give a value like this one. */
export async function apparentRecipe(
  store: Store,
  version: SecretVersion,
  { isTyped = false } = {},
): Promise<RecipeRecord | undefined> {
  switch (version.type) {
    case "password":
    case "user":
      return rulesOf(passwordOf(version), isTyped);
    case "rsa":
    case "ssh":
      return keyParameters(version) && {};
    case "certificate": {
      if (isSignedBy(version, version)) return {};
      const ca = await store.generator.signerOf(version.name);
      return ca ? { ca } : undefined;
    }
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
