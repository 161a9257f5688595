import { X509Certificate } from "node:crypto";
import { textMember, withLeadingSlash } from "../../secrets/credential.js";
import { generateCertificate } from "../../secrets/generators/certificate.js";
import { generate } from "../../secrets/generators/generate.js";
import { defaultKeyLength } from "../../secrets/generators/keys.js";
import { isPasswordLength } from "../../secrets/generators/password.js";
import type { JsonObject } from "../../secrets/json.js";
import { credhubSpecials } from "../../secrets/password-rules.js";
import { type CertificateParameters, certificateDays, type Recipe } from "../../secrets/recipe.js";
import { certificateParameters } from "../../secrets/x509.js";
import type { Call } from "../call.js";
import { errors } from "../errors.js";
import { expiryOf, isSelfSigned } from "./certificate-value.js";
import { withKeyLength } from "./recipes.js";
import { certificateOf, otherCertificate, signingVersion } from "./signers.js";
import type { Content, StoredCredential, Version } from "./table.js";
import { sshKeyComment, validValue } from "./values.js";

/** A job has passed every check, so only the slow work of generating is left. */
export interface GenerationJob {
  readonly name: string;
  readonly recipe: Recipe;
  readonly signer?: { readonly ca: StoredCredential; readonly content: Content };
}

export function prepare(
  call: Call,
  name: string,
  recipe: Recipe,
  options?: { allowTransitional?: boolean },
): GenerationJob {
  if (recipe.type !== "certificate" || !recipe.parameters.ca) return { name, recipe };
  const version = signingVersion(call, recipe.parameters.ca, options);
  if (!textMember(version.value, "private_key")) throw errors.caWithoutKey();
  return { name, recipe, signer: { ca: version.credential, content: version } };
}

/** The new content is not stored, so the caller decides when to write it. */
export async function runJob(call: Call, job: GenerationJob): Promise<Content> {
  const { recipe } = job;
  switch (recipe.type) {
    case "password":
    case "user": {
      const { type, parameters } = recipe;
      // CredHub replaces a length that is out of range with the default, and says nothing.
      const length = isPasswordLength(parameters.length ?? 0) ? parameters.length : undefined;
      const punctuation = parameters.include_special && { override_special: credhubSpecials };
      const value = await generate({ type, parameters: { ...parameters, length, ...punctuation } });
      return { type, value: validValue(type, value), generatedWith: parameters };
    }
    case "rsa":
    case "ssh":
      return { type: recipe.type, value: validValue(recipe.type, await generate(recipe)) };
    case "certificate":
      return certificateContent(job, { ...recipe.parameters, duration: durationUsed(call, recipe.parameters) });
  }
}

/** The reply to a generate or regenerate request has these extra members only for a certificate. */
export function generationDetails(call: Call, { recipe }: GenerationJob, { written = true } = {}): JsonObject {
  if (recipe.type !== "certificate") return {};
  const { duration = certificateDays.default, key_length = defaultKeyLength } = recipe.parameters;
  const used = durationUsed(call, recipe.parameters);
  return { duration_overridden: written && used !== duration, duration_used: written ? used : 0, key_length };
}

export function recipeOf(version: Version): Recipe {
  const { type, value, generatedWith } = version;
  switch (type) {
    case "value":
    case "json":
      throw errors.generateType("regenerate");
    case "password":
      if (!generatedWith) throw errors.staticValue(type);
      return { type, parameters: generatedWith };
    case "user":
      if (!generatedWith) throw errors.staticValue(type);
      return { type, parameters: { ...generatedWith, username: textMember(value, "username") ?? undefined } };
    // CredHub forgets the key length of these two, so they drop to the default.
    case "rsa":
      return { type, parameters: {} };
    case "ssh":
      return { type, parameters: { ssh_comment: sshComment(version) } };
    case "certificate":
      return { type, parameters: renewalParameters(version) };
  }
}

export function renewalParameters(version: Version): CertificateParameters {
  const pem = certificateOf(version);
  const parameters = withKeyLength(certificateParameters(pem));
  if (isSelfSigned(pem)) return parameters;
  if (!version.certificate?.caName) throw errors.staticCertificate();
  return { ...parameters, ca: version.certificate.caName };
}

export function sshComment({ value }: Content): string {
  return sshKeyComment(textMember(value, "public_key") ?? "");
}

function durationUsed(
  { minimumDurationDays }: Call,
  { duration = certificateDays.default }: CertificateParameters,
): number {
  return minimumDurationDays ? Math.max(duration, minimumDurationDays) : duration;
}

async function certificateContent({ signer }: GenerationJob, parameters: CertificateParameters): Promise<Content> {
  const pems = signer && {
    certificate: certificateOf(signer.content),
    privateKey: textMember(signer.content.value, "private_key") ?? "",
  };
  // CredHub's certificates start at once, with no allowance for a slow clock.
  const value = await generateCertificate(parameters, pems, new Date());
  const ca = pems?.certificate ?? value.ca;
  return {
    type: "certificate",
    value: { ...value, ca },
    certificate: {
      expiresAt: expiryOf(new X509Certificate(value.certificate)),
      isCa: parameters.is_ca ?? false,
      selfSigned: !signer,
      generated: true,
      caName: parameters.ca ? withLeadingSlash(parameters.ca) : undefined,
      otherCa: signer && otherCertificate(signer.ca, ca),
    },
  };
}
