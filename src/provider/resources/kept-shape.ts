import { DiagnosticError } from "../../framework/diagnostics.js";
import type { ManagedSecret } from "../../managed/secret.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { certificateOf, passwordOf } from "../../secrets/inspection.js";
import { inKind, type Trait } from "../../secrets/kept-shape.js";
import type { Recipe } from "../../secrets/recipe.js";
import { looksGenerated } from "../../secrets/visible-rules.js";
import { type Predecessor, readPredecessor } from "../lifecycle/predecessor.js";

// Removing an argument asks for its default. `key_algorithm` is not listed, since its default is to stay as it is.
const traitsByArgument: Record<string, Trait> = {
  length: "length",
  include_special: "include_special",
  override_special: "include_special",
  min_special: "include_special",
  key_length: "key_length",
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

/** A new version keeps each trait of its predecessor, such as its length, that the configuration has not given up. */
export async function withKeptShape(
  recipe: Recipe,
  config: object,
  predecessor: Predecessor | undefined,
  secret: ManagedSecret,
): Promise<Recipe> {
  const previous = predecessor && (await readPredecessor(predecessor, secret));
  if (!previous) return recipe;
  const completed = inKind(recipe, previous, traitsGivenUp(config, predecessor, previous));
  if ("fault" in completed) throw new DiagnosticError("Cannot generate the like of this secret", completed.fault);
  const pem = certificateOf(previous)?.toString();
  if (completed.type !== "certificate" || !pem) return completed;
  const { likePredecessor } = await import("../../secrets/x509.js");
  return { type: "certificate", parameters: likePredecessor(completed.parameters, pem) };
}
