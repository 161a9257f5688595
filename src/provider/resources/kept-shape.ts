import { DiagnosticError } from "../../framework/diagnostics.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { passwordOf } from "../../secrets/inspection.js";
import { keptShape, type Trait, type Unattainable } from "../../secrets/kept-shape.js";
import { keyLengths, longestKeptPassword, type Recipe } from "../../secrets/recipe.js";
import { quoted } from "../../secrets/text.js";
import { looksGenerated } from "../../secrets/visible-rules.js";
import type { Store } from "../../stores/store.js";
import { type Predecessor, readPredecessor } from "../lifecycle/predecessor.js";

// Removing an argument asks for its default. `key_algorithm` is not listed, since its default is to stay as it is.
const traitsByArgument: Record<string, Trait> = {
  length: "length",
  include_special: "include_special",
  override_special: "include_special",
  min_special: "include_special",
  key_length: "key_length",
};

const unattainable: Record<Unattainable, string> = {
  length: `has more than ${longestKeptPassword} characters. Set length`,
  key_length: `has a key of more than ${keyLengths.at(-1)} bits. Set key_length`,
  key_algorithm:
    "has a key of an algorithm that this provider does not generate. Set key_algorithm, or key_length for RSA,",
};

function traitsGivenUp(config: object, { applied }: Predecessor, previous: SecretVersion): Trait[] {
  // A password that someone typed, and that the resource never had, is likely to be a stand-in such as "change-me".
  if (!applied && !looksGenerated(passwordOf(previous))) return ["length", "include_special"];
  const refusesSpecials = "include_special" in config && config.include_special === false;
  // An argument that is still set needs no exception, because a recipe's own parameters come first.
  const onceSet = Object.entries(applied ?? {}).flatMap(([name, value]) =>
    value ? (traitsByArgument[name] ?? []) : [],
  );
  return refusesSpecials ? [...onceSet, "include_special"] : onceSet;
}

/** Completes a recipe, so that the new version is no weaker than its predecessor, nor of another algorithm. */
export async function withKeptShape(
  recipe: Recipe,
  config: object,
  predecessor: Predecessor | undefined,
  store: Store,
): Promise<Recipe> {
  const previous = predecessor && (await readPredecessor(predecessor, store));
  if (!previous) return recipe;
  const kept = keptShape(recipe, previous, traitsGivenUp(config, predecessor, previous));
  // The kept parameters are those of the recipe's own type.
  if ("parameters" in kept) return { ...recipe, parameters: { ...recipe.parameters, ...kept.parameters } } as Recipe;
  throw new DiagnosticError(
    "Cannot generate the like of this secret",
    `${quoted(previous.name)} ${unattainable[kept.unattainable]} to say what its next version is to be.`,
  );
}
