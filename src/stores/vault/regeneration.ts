import { type SecretVersion, textMember } from "../../secrets/credential.js";
import { certificateOf, keyParameters } from "../../secrets/inspection.js";
import type { Recipe } from "../../secrets/recipe.js";
import { recordedRecipe } from "./recipes.js";
import type { VersionMetadata } from "./versions.js";

/** How to generate the like of a version, or undefined if it was not generated. */
export async function recipeFor(version: SecretVersion, metadata: VersionMetadata): Promise<Recipe | undefined> {
  const recorded = recordedRecipe(metadata);
  if (!recorded) return undefined;
  const { type } = version;
  if (type === "password") return { type, parameters: recorded };
  if (type === "user")
    return { type, parameters: { ...recorded, username: textMember(version.value.reveal(), "username") ?? "" } };
  if (type === "rsa" || type === "ssh") return { type, parameters: { ...keyParameters(version) } };
  const certificate = certificateOf(version);
  if (!certificate) return undefined;
  const { certificateParameters } = await import("../../secrets/x509.js");
  const signer = recorded.ca ? { ca: recorded.ca } : { self_sign: true };
  return { type: "certificate", parameters: { ...certificateParameters(certificate.toString()), ...signer } };
}
