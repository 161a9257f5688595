import type { Credential, SecretVersion } from "./credential.js";
import { keyShapeOf, passwordOf } from "./inspection.js";
import { fitsLength, hasSpecials, specialsIn } from "./password-rules.js";
import {
  type KeyParameters,
  keyLengths,
  longestKeptPassword,
  type PasswordParameters,
  passwordLength,
  type Recipe,
} from "./recipe.js";
import { quoted } from "./text.js";

// Where a recipe is silent, a new value is modelled on the one that it replaces. The new value then shows the same
// shape to its own successor, so state need not describe a password that may be weak.

/** A trait is what a new value can take over. Each is named after the parameter that would ask for it. */
export type Trait = "length" | "include_special" | "key_algorithm" | "key_length";
type Unattainable = Exclude<Trait, "include_special">;

/** What is kept is either the parameters to add to a recipe, or the trait that no recipe can give. */
type Kept = { parameters: PasswordParameters & KeyParameters } | { unattainable: Unattainable };

// A password whose punctuation needs no escaping may be in a URL or a shell line, where other punctuation would break.
const harmlessSpecials = "-._";

const unattainableAdvice: Record<Unattainable, string> = {
  length: `has more than ${longestKeptPassword} characters. Set length`,
  key_length: `has a key of more than ${keyLengths.at(-1)} bits. Set key_length`,
  key_algorithm:
    "has a key of an algorithm that this provider does not generate. Set key_algorithm, or key_length for RSA,",
};

/**
 * The recipe is completed where it is silent, so that its value is no weaker than `previous`, nor of another algorithm.
 * The traits in `givenUp` are not taken over.
 */
export function inKind(recipe: Recipe, previous: SecretVersion, givenUp: Trait[] = []): Recipe | { fault: string } {
  if (previous.type !== recipe.type) return recipe;
  const kept =
    recipe.type === "password" || recipe.type === "user"
      ? keptOfPassword(recipe.parameters, passwordOf(previous), givenUp)
      : keptOfKey(recipe.parameters, previous, givenUp);
  if ("unattainable" in kept) {
    const advice = unattainableAdvice[kept.unattainable];
    return { fault: `${quoted(previous.name)} ${advice} on its resource to say what its next version is to be.` };
  }
  // The cast is safe because the kept parameters are those of the recipe's own type.
  return { ...recipe, parameters: { ...recipe.parameters, ...kept.parameters } } as Recipe;
}

function keptOfPassword(stated: PasswordParameters, password: string, givenUp: Trait[]): Kept {
  const keepsLength = !stated.length && !givenUp.includes("length") && password.length > passwordLength.default;
  if (keepsLength && password.length > longestKeptPassword) return { unattainable: "length" };
  const length = keepsLength ? { length: password.length } : {};
  const withSpecials = { ...length, ...punctuationLike(password) };
  const isSilent = !hasSpecials(stated) && stated.include_special !== false && !givenUp.includes("include_special");
  const keepsSpecials = isSilent && fitsLength({ ...stated, ...withSpecials });
  return { parameters: keepsSpecials ? withSpecials : length };
}

/** The parameters ask for punctuation if this password has any. They never tell which characters it has. */
export function punctuationLike(password: string): PasswordParameters {
  const specials = specialsIn(password);
  if (specials.length === 0) return {};
  const isHarmless = specials.every((character) => harmlessSpecials.includes(character));
  return isHarmless ? { include_special: true, override_special: harmlessSpecials } : { include_special: true };
}

function keptOfKey(stated: KeyParameters, previous: Credential, givenUp: Trait[]): Kept {
  const shape = keyShapeOf(previous);
  const algorithm = statedAlgorithm(stated) ?? shape?.algorithm;
  if (!shape || stated.key_length) return { parameters: {} };
  if (!algorithm) return { unattainable: "key_algorithm" };
  if (algorithm !== "rsa") return { parameters: { key_algorithm: algorithm } };
  const { bits = 0 } = shape;
  if (givenUp.includes("key_length") || bits <= keyLengths[0]) return { parameters: {} };
  const key_length = keyLengths.find((allowed) => allowed >= bits);
  return key_length ? { parameters: { key_length } } : { unattainable: "key_length" };
}

/** Only an RSA key has a length, so stating one asks for RSA. */
export const statedAlgorithm = ({ key_algorithm, key_length }: KeyParameters) =>
  key_algorithm ?? (key_length ? "rsa" : undefined);
