import { textMember } from "../../../src/secrets/credential.js";
import { GenerationError } from "../../../src/secrets/generators/error.js";
import { generate } from "../../../src/secrets/generators/generate.js";
import { Plaintext } from "../../../src/secrets/plaintext.js";
import { quoted } from "../../../src/secrets/text.js";
import { StoreError } from "../../../src/stores/errors.js";

/** Generates a credential. `read` gives the current version of the CA that is to sign it. */
export async function generated(name, recipe, read) {
  const authority = recipe.parameters.ca && read(recipe.parameters.ca).value.reveal();
  const signer = authority && {
    certificate: textMember(authority, "certificate"),
    privateKey: textMember(authority, "private_key"),
  };
  try {
    return { type: recipe.type, value: new Plaintext(await generate(recipe, signer)) };
  } catch (error) {
    if (!(error instanceof GenerationError)) throw error;
    throw new StoreError("refused", `Cannot generate ${quoted(name)}. ${error.message}`);
  }
}
