import type { Json } from "../json.js";
import type { Recipe } from "../recipe.js";
import { generateCertificate, type Signer } from "./certificate.js";
import { generatePemKeys } from "./keys.js";
import { generatePassword, generateUser } from "./password.js";
import { generateSsh } from "./ssh.js";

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
    case "certificate":
      return generateCertificate(recipe.parameters, signer);
  }
}
