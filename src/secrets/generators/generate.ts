import type { Json } from "../json.js";
import { defaultKeyUsage } from "../key-usage.js";
import type { Recipe } from "../recipe.js";
import { generateCertificate, type Signer } from "./certificate.js";
import { generatePemKeys, generateSsh } from "./keys.js";
import { generatePassword, generateUser } from "./password.js";

/**
 * The new value has CredHub's shape and formats. A certificate is self-signed unless `signer` is given. The promise
 * rejects with a GenerationError if the recipe or the signer cannot give a value.
 */
export async function generate(recipe: Recipe, signer?: Signer): Promise<Json> {
  switch (recipe.type) {
    case "password":
      return generatePassword(recipe.parameters);
    case "user":
      return generateUser(recipe.parameters);
    case "rsa":
      return generatePemKeys(recipe.parameters);
    case "ssh":
      return generateSsh(recipe.parameters);
    case "certificate": {
      const { parameters } = recipe;
      const key_usage = parameters.key_usage?.length ? parameters.key_usage : defaultKeyUsage(parameters);
      return generateCertificate({ ...parameters, key_usage }, signer);
    }
  }
}
