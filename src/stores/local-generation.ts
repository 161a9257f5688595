import { type Credential, type SecretVersion, textMember } from "../secrets/credential.js";
import { parseAlternativeName } from "../secrets/generators/alternative-name.js";
import { Plaintext } from "../secrets/plaintext.js";
import type { Recipe } from "../secrets/recipe.js";
import { quoted } from "../secrets/text.js";
import { StoreError } from "./errors.js";

type ReadCurrent = (name: string) => Promise<SecretVersion>;

async function signingKeyFor(recipe: Recipe, read: ReadCurrent) {
  if (recipe.type !== "certificate" || !recipe.parameters.ca) return undefined;
  const { name, value } = await read(recipe.parameters.ca);
  const authority = value.reveal();
  const [certificate, privateKey] = [textMember(authority, "certificate"), textMember(authority, "private_key")];
  if (certificate && privateKey) return { certificate, privateKey };
  throw new StoreError(
    "refused",
    `${quoted(name)} cannot sign: it lacks a certificate or a private_key. ` +
      "Set ca to a CA that is a whole secret, and not some keys of a map.",
  );
}

/** A store that uses `generateLocally` has this check as its `requireGeneratable` rule. */
export function requireLocallyGeneratable(name: string, recipe: Recipe): void {
  if (recipe.type !== "certificate") return;
  const invalid = recipe.parameters.alternative_names?.find((candidate) => !parseAlternativeName(candidate));
  if (invalid === undefined) return;
  throw new StoreError(
    "refused",
    `Cannot generate ${quoted(name)}. ` +
      `The alternative name ${quoted(invalid)} is not a hostname or an IP address. Correct or remove it.`,
  );
}

/** The value is made in this process when the store cannot generate it. `read` fetches the CA that is to sign. */
export async function generateLocally(name: string, recipe: Recipe, read: ReadCurrent): Promise<Credential> {
  const { generate } = await import("../secrets/generators/generate.js");
  const { GenerationError } = await import("../secrets/generators/error.js");
  try {
    return { type: recipe.type, value: new Plaintext(await generate(recipe, await signingKeyFor(recipe, read))) };
  } catch (error) {
    throw error instanceof GenerationError
      ? new StoreError("refused", `Cannot generate ${quoted(name)}. ${error.message}`)
      : error;
  }
}
