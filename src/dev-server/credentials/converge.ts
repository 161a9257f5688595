import { createPublicKey } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { textMember } from "../../secrets/credential.js";
import { defaultKeyLength } from "../../secrets/generators/keys.js";
import { characterClasses } from "../../secrets/password-rules.js";
import { type CertificateParameters, passwordLength, type UserParameters } from "../../secrets/recipe.js";
import { certificateParameters, subjectFields } from "../../secrets/x509.js";
import { nameKey } from "../names.js";
import { isSelfSigned } from "./certificate-value.js";
import { type GenerationJob, sshComment } from "./generation.js";
import { certificateOf } from "./signers.js";
import type { Version } from "./table.js";
import { sshKeyLength } from "./values.js";

/** Converge mode leaves a version alone if it already is what the job asks for. */
export function satisfies(existing: Version, { recipe, signer }: GenerationJob): boolean {
  const publicKey = textMember(existing.value, "public_key") ?? "";
  switch (recipe.type) {
    case "password":
    case "user":
      return passwordSatisfies(existing, recipe.parameters);
    case "rsa":
      return rsaKeyLength(publicKey) === (recipe.parameters.key_length ?? defaultKeyLength);
    case "ssh":
      return (
        sshKeyLength(publicKey) === (recipe.parameters.key_length ?? defaultKeyLength) &&
        sshComment(existing) === (recipe.parameters.ssh_comment ?? "")
      );
    case "certificate": {
      const pem = certificateOf(existing);
      const caName = existing.certificate?.caName;
      const sameSigner = signer
        ? textMember(existing.value, "ca") === certificateOf(signer.content) &&
          (!caName || nameKey(caName) === nameKey(signer.ca.name))
        : isSelfSigned(pem);
      return sameSigner && isDeepStrictEqual(compared(certificateParameters(pem)), compared(recipe.parameters));
    }
  }
}

function passwordSatisfies({ value, generatedWith }: Version, wanted: UserParameters): boolean {
  const password = typeof value === "string" ? value : textMember(value, "password");
  return (
    generatedWith !== undefined &&
    generatedWith.username === wanted.username &&
    isDeepStrictEqual(characterClasses(generatedWith), characterClasses(wanted)) &&
    password?.length === (wanted.length ?? passwordLength.default)
  );
}

// The duration is left out, as CredHub leaves it out.
function compared(parameters: CertificateParameters) {
  return {
    subject: subjectFields.map(({ parameter }) => parameters[parameter] ?? ""),
    keyLength: parameters.key_length ?? defaultKeyLength,
    isCa: parameters.is_ca ?? false,
    alternativeNames: parameters.alternative_names ?? [],
    keyUsage: new Set(parameters.key_usage),
    extendedKeyUsage: parameters.extended_key_usage ?? [],
  };
}

// A key that was set was never validated, so it may be any text.
function rsaKeyLength(pem: string): number | undefined {
  try {
    return createPublicKey(pem).asymmetricKeyDetails?.modulusLength;
  } catch {
    return undefined;
  }
}
