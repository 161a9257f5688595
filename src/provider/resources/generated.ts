import { isDeepStrictEqual } from "node:util";
import { isEmpty } from "../../framework/plan-rules.js";
import { isKnown, type Schema } from "../../framework/schema.js";
import { isRecipe } from "../../managed/slot.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { keyLengthOf, keyShapeOf, unmetParameters } from "../../secrets/inspection.js";
import { statedAlgorithm } from "../../secrets/kept-shape.js";
import { plainestRules } from "../../secrets/password-rules.js";
import { certificateDays, keyLengths, passwordLength, type Recipe } from "../../secrets/recipe.js";
import { recordOfRecipe } from "../../secrets/records.js";
import { mapSubject, subjectText } from "../../secrets/subject-text.js";
import { quoted } from "../../secrets/text.js";
import type { Store } from "../../stores/store.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import { withKeptShape } from "./kept-shape.js";

const defaults = {
  length: passwordLength.default,
  key_algorithm: "rsa",
  key_length: keyLengths[0],
  duration: certificateDays.default,
};

export function withoutDefaults<T extends object>(parameters: T): Partial<T> {
  const isDefault = (name: string, value: unknown) =>
    Object.entries(defaults).some((entry) => isDeepStrictEqual(entry, [name, value]));
  // The cast is sound because removing entries leaves a part of the same object.
  return Object.fromEntries(
    Object.entries(parameters).filter(([name, value]) => !isEmpty(value) && !isDefault(name, value)),
  ) as Partial<T>;
}

/** A type may bring its own way to check arguments against an existing secret, as certificates do. */
interface ArgumentChecks {
  unmet(recipe: Recipe, version: SecretVersion): string[] | Promise<string[]>;
  /** `unmet` cannot judge these arguments. */
  unverifiable: string[];
}

type GeneratedKind<S extends Schema> = Pick<
  Required<ResourceKind<S>>,
  | "isGenerated"
  | "type"
  | "checkWrite"
  | "inspect"
  | "observeValue"
  | "matches"
  | "recipeToRecord"
  | "newValue"
  | "checkWritten"
>;

/** Every kind whose secret is generated from `parameters` shares these members. */
export function generated<S extends Schema>(
  type: Recipe["type"],
  parameters: Schema,
  { unmet, unverifiable }: ArgumentChecks = { unmet: unmetParameters, unverifiable: [] },
): GeneratedKind<S> {
  function recipeOf(values: object): Recipe {
    const stated = Object.entries(values).filter(([name, value]) => name in parameters && !isEmpty(value));
    // The cast is sound because the schema of `parameters` has validated each value as this type's recipe defines it.
    return { type, parameters: mapSubject(Object.fromEntries(stated), subjectText) } as Recipe;
  }

  return {
    isGenerated: true,
    type: () => type,
    matches: async (config, version) => version.type === type && (await unmet(recipeOf(config), version)).length === 0,

    async checkWrite(config, secret, predecessor) {
      const known = Object.entries(config).filter(([name, value]) => isKnown<object>({ [name]: value }));
      // An argument that is still unknown may yet ask for another shape than the predecessor's.
      const model = isKnown<object>(recipeOf(config).parameters) ? predecessor : undefined;
      const recipe = await withKeptShape(recipeOf(Object.fromEntries(known)), config, model, secret);
      secret.rules.requireGeneratable?.(secret.place.name, recipe);
    },

    async inspect(state, version, { report }) {
      const names = unmetParameters(recipeOf(state), version);
      if (names.length > 0 && version.type === type) {
        report.warn(
          "The secret does not match its arguments",
          `The current version of ${quoted(version.name)} does not meet ${names.join(", ")}. It was set by hand, ` +
            "or regenerated with CredHub's defaults. Change rotation_triggers to write one that does.",
        );
      }
      return {};
    },

    async observeValue({ config, prior, notes }, secret) {
      const { store } = secret;
      const recipe = recipeOf(config);
      if (!isKnown<object>(recipe.parameters)) return undefined;
      const [before, after] = [effectiveParameters(recipeOf(prior), store), effectiveParameters(recipe, store)];
      const edited = Object.keys(parameters).filter((name) => !isDeepStrictEqual(before[name], after[name]));
      const current = () => secret.version(prior.id ?? "");
      if (await changesAlgorithm(recipeOf(prior), recipe, current)) edited.push("key_algorithm");
      return {
        origin: "generated",
        type,
        edited,
        unmet: notes.imported ? await unmet(recipe, await current()) : [],
        unverifiable: edited.filter((name) => unverifiable.includes(name) && name in recipe.parameters),
      };
    },

    async recipeToRecord(config, version, secret) {
      const stated = recipeOf(config);
      if (lacksSigner(stated)) return undefined;
      // Whatever the configuration leaves open is taken from the version itself, as the resource's next write would do.
      const recipe = await withKeptShape(stated, config, { ids: [version.id], applied: {} }, secret);
      // A password's record holds all of its rules. For other types, rotation would read the parameters off the value,
      // which may differ from the arguments, so the record spells them out.
      return { ...recordOfRecipe(recipe), ...(recipe.type === "password" ? {} : { wanted: recipe.parameters }) };
    },

    newValue: (config, secret, predecessor) => withKeptShape(recipeOf(config), config, predecessor, secret),

    checkWritten(_config, { value: recipe, written: version, replaced }, report) {
      if (!isRecipe(recipe)) return;
      const previous = "key_length" in parameters ? replaced : undefined;
      const names = unmetParameters(recipe, version);
      if (names.length > 0) {
        report.warn(
          "The store did not follow the arguments",
          `The new version of ${quoted(version.name)} does not meet ${names.join(", ")}. Check the server's settings.`,
        );
      }
      const [had, has] = [previous && keyLengthOf(previous), keyLengthOf(version)];
      if (had && has && has < had && !("key_length" in recipe.parameters)) {
        report.warn(
          "The key became shorter",
          `${quoted(version.name)} had a key of ${had} bits, and now has the default of ${has}. ` +
            `Set key_length = ${had} to go back.`,
        );
      }
    },
  };
}

/** An imported certificate's configuration may name no signer, and then does not say how to make another. */
function lacksSigner(recipe: Recipe): boolean {
  if (recipe.type !== "certificate") return false;
  const { ca, is_ca, self_sign } = recipe.parameters;
  return !ca && !is_ca && !self_sign;
}

/** An unset algorithm stands for whichever the secret has, so only the secret can tell whether an edit changes it. */
async function changesAlgorithm(before: Recipe, after: Recipe, current: () => Promise<SecretVersion>) {
  const [was, wanted] = [before, after].map((recipe) =>
    recipe.type === "password" || recipe.type === "user" ? undefined : statedAlgorithm(recipe.parameters),
  );
  return wanted !== undefined && wanted !== was && wanted !== keyShapeOf(await current())?.algorithm;
}

/** Recipes that generate the same kind of value give the same result, so that respelling one rotates nothing. */
function effectiveParameters(recipe: Recipe, store: Store): Record<string, unknown> {
  const isPassword = recipe.type === "password" || recipe.type === "user";
  const parameters = isPassword ? plainestRules(recipe.parameters) : { ...recipe.parameters, key_algorithm: undefined };
  return Object.fromEntries(
    Object.entries({ ...defaults, ...parameters }).map(([name, value]) => {
      if (name === "ca") return [name, store.rules.nameKey(String(value))];
      return [name, Array.isArray(value) ? value.toSorted() : value];
    }),
  );
}
