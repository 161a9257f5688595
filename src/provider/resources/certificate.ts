import { isDeepStrictEqual } from "node:util";
import type { Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { withTransitional } from "../../managed/ca/record.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { dayMilliseconds, parseDuration } from "../../secrets/duration.js";
import { comparableName, parseAlternativeName } from "../../secrets/generators/alternative-name.js";
import { certificateOf, isSignedBy, keyShapeOf } from "../../secrets/inspection.js";
import { parseOwnedId } from "../../secrets/owned-keys.js";
import { certificateDays, extendedKeyUsages, keyUsages, type Recipe } from "../../secrets/recipe.js";
import {
  hasSubject,
  mapSubject,
  needsSubject,
  subjectArgument,
  subjectLimits,
  subjectText,
} from "../../secrets/subject-text.js";
import { quoted } from "../../secrets/text.js";
import { orUnreadable } from "../../stores/errors.js";
import { managedSecret } from "../lifecycle/resource.js";
import { isToBeRewritten } from "../lifecycle/signers.js";
import { connected } from "../session.js";
import { checkDuration } from "../settings.js";
import { publicSchema } from "../version-attributes.js";
import { generated, withoutDefaults } from "./generated.js";
import { importedKey, key_algorithm, key_length, validateKey } from "./keys.js";
import { findSigner } from "./signer-search.js";

function subjectField(name: keyof typeof subjectLimits, description: string) {
  const limit = subjectLimits[name];
  return attribute
    .string(`${description}, up to ${limit} characters.`, {
      check: (text) => (subjectText(text).length > limit ? `It must have at most ${limit} characters.` : undefined),
    })
    .optionalKeepingEmpty();
}

const subject = {
  common_name: subjectField("common_name", "The subject's common name"),
  organization: subjectField("organization", "The subject's organization"),
  organization_unit: subjectField("organization_unit", "The subject's organizational unit"),
  locality: subjectField("locality", "The subject's locality"),
  state: subjectField("state", "The subject's state or province"),
  country: subjectField("country", "The subject's country code"),
};

const parameters = {
  ...subject,
  alternative_names: attribute
    .stringSet(
      "DNS names, which may start with `*.`, IP addresses, URIs and e-mail addresses. The common name is not added.",
      {
        // Each store has its own rules for DNS names, and checks them in the plan.
        check: (name) =>
          /^(\*\.)?[\w.-]{1,253}$/.test(name) || parseAlternativeName(name)
            ? undefined
            : `${quoted(name)} is no DNS name or IP address, nor a URI or an e-mail address.`,
      },
    )
    .optionalKeepingEmpty(),
  ca: attribute
    .string("The name of the stored CA that signs. The certificate is reissued when that CA has a new active version.")
    .optionalKeepingEmpty(),
  is_ca: attribute.bool("Make a CA: a root, or with `ca` an intermediate.").optionalKeepingEmpty(),
  self_sign: attribute.bool("Sign the certificate with its own key.").optionalKeepingEmpty(),
  duration: attribute
    .integer(`Days of validity, up to ${certificateDays.max}. Default ${certificateDays.default}.`, {
      min: 0,
      max: certificateDays.max,
    })
    .optionalKeepingEmpty(),
  key_algorithm,
  key_length,
  key_usage: attribute
    .stringSet(`Any of: ${keyUsages.join(", ")}. [Defaults](../guides/shapes.md#certificates).`, { oneOf: keyUsages })
    .optionalKeepingEmpty(),
  extended_key_usage: attribute
    .stringSet(`Any of: ${extendedKeyUsages.join(", ")}.`, { oneOf: extendedKeyUsages })
    .optionalKeepingEmpty(),
};

const schema = {
  ...parameters,
  renew_before: attribute.string("Reissue the certificate when it has less than this left, such as `30d`.", {
    check: checkDuration,
  }),
  certificate: publicSchema.certificate,
  ca_certificate: publicSchema.ca,
  chain: publicSchema.chain,
  expiry_date: publicSchema.expiry_date,
};

function validateComplete(config: Pending<Config<typeof schema>>, report: Diagnostics): void {
  const { ca, is_ca, self_sign } = config;
  if (!hasSubject(config) && needsSubject(config)) {
    report.error("No subject", `Set at least one of: ${Object.keys(subject).join(", ")}.`, ["common_name"]);
  }
  if (!ca && !is_ca && !self_sign)
    report.error("No signer", "Set ca to a stored CA's name, or set is_ca or self_sign.", ["ca"]);
}

function validate(config: Pending<Config<typeof schema>>, report: Diagnostics): void {
  const { ca, self_sign, duration, renew_before } = config;
  validateKey(config, report);
  if (ca && ca !== unknown && self_sign === true)
    report.error("Two signers", "Remove either ca or self_sign.", ["self_sign"]);
  if (typeof renew_before !== "string" || duration === unknown) return;
  const days = duration || certificateDays.default;
  if ((parseDuration(renew_before) ?? 0) >= days * dayMilliseconds) {
    report.error(
      "Invalid renew_before",
      `The certificate lasts ${days} days, so every run would reissue it. Shorten renew_before, or raise duration.`,
      ["renew_before"],
    );
  }
}

// The signer is checked by refresh and not here. The duration proves nothing, because the server may have raised it.
const unverifiable = ["ca", "self_sign", "duration"];

/** An IPv6 address has many spellings and a hostname has no case, so neither difference is a reason to reissue. */
function withPlainNames<Parameters extends object>(parameters: Parameters & { alternative_names?: string[] }) {
  const names = parameters.alternative_names?.map(comparableName);
  return names ? { ...parameters, alternative_names: [...new Set(names)] } : parameters;
}

async function unmetByCertificate(recipe: Recipe, version: SecretVersion): Promise<string[]> {
  const pem = certificateOf(version)?.toString();
  if (!pem) return Object.keys(recipe.parameters);
  const { certificateParameters } = await import("../../secrets/x509.js");
  // The same arguments may have given a subject without its outer spaces (CredHub's CLI), or with its escapes (Vault).
  const found = { ...withPlainNames(certificateParameters(pem)), key_algorithm: keyShapeOf(version)?.algorithm };
  const trimmed = (text: string) => text.trim();
  const readings = [mapSubject(found, trimmed), mapSubject(found, (text) => subjectText(text).trim())];
  const actuals = readings.map((reading) => new Map(Object.entries(reading)));
  const unordered = (value: unknown) => (Array.isArray(value) ? value.toSorted() : value);
  return Object.entries(mapSubject(withPlainNames(recipe.parameters), trimmed))
    .filter(([name]) => !unverifiable.includes(name))
    .filter(
      ([name, value]) => !actuals.some((actual) => isDeepStrictEqual(unordered(value), unordered(actual.get(name)))),
    )
    .map(([name]) => name);
}

const generatedKind = generated<typeof schema>("certificate", parameters, { unmet: unmetByCertificate, unverifiable });

export const certificateResource = managedSecret<typeof schema>({
  name: "credhub_certificate",
  description: "Generates and renews a certificate or a CA, whose private key never reaches state.",
  schema,
  validate,
  validateComplete,
  publicAttributes: { certificate: "certificate", ca_certificate: "ca", chain: "chain", expiry_date: "expiry_date" },
  ...generatedKind,

  async checkWrite(config, secret, predecessor) {
    // Unknown arguments are left out of the check, and a subject that is still unknown must not pass for none.
    const standIn = hasSubject(config) && typeof config.common_name !== "string" ? { common_name: "-" } : {};
    await generatedKind.checkWrite({ ...config, ...standIn }, secret, predecessor);
    if (!config.ca || config.ca === unknown) return;
    // This run may yet create the CA, or its mount. Any other failure, such as a mount that is not KV, will last.
    await orUnreadable(secret.store.readOnce(config.ca));
  },

  async importedArguments(version, connection) {
    const certificate = certificateOf(version);
    if (!certificate) return {};
    const { certificateParameters } = await import("../../secrets/x509.js");
    const { duration = 0, ...seen } = mapSubject(certificateParameters(certificate.toString()), subjectArgument);
    const found = { ...seen, ...importedKey(version), duration: Math.min(duration, certificateDays.max) };
    if (isSignedBy(version, version)) return withoutDefaults({ ...found, self_sign: !found.is_ca });
    return withoutDefaults({ ...found, ca: (await findSigner(version, connection)) ?? null });
  },

  async inspect(state, version, call) {
    await generatedKind.inspect(state, version, call);
    if (!state.ca) return {};
    const { store } = connected(call);
    const authority = await orUnreadable(store.readOnce(state.ca));
    if (await isToBeRewritten(state.ca, call)) return { signerIsChanging: true };
    if (!authority) {
      call.report.warn(
        "Cannot check the signer",
        `The CA ${quoted(state.ca)} of ${quoted(version.name)} is missing or may not be read, ` +
          "so a new version of it would go unnoticed. Restore the CA, or grant read on it.",
      );
      return {};
    }
    if (isSignedBy(version, authority)) return {};
    // While a CA is rotated in steps, both its versions are trusted, and one of the steps reissues its leaves. That
    // step passes over a leaf that is kept in keys, so its resource must reissue it before the old version is retired.
    const { transitional } = parseOwnedId(version.id) ? {} : await withTransitional(store, authority);
    return transitional && isSignedBy(version, transitional) ? {} : { signerChanged: true };
  },

  checkWritten(config, write, report) {
    generatedKind.checkWritten(config, write, report);
    const version = write.written;
    const certificate = certificateOf(version);
    const days =
      certificate &&
      Math.round((Date.parse(certificate.validTo) - Date.parse(certificate.validFrom)) / dayMilliseconds);
    if (days !== (config.duration || certificateDays.default)) {
      report.warn(
        "The store changed the duration",
        `${quoted(version.name)} is valid for ${days} days, which is the server's minimum. ` +
          `Set duration = ${days} to match.`,
        ["duration"],
      );
    }
  },
});
