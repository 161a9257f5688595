import type { Call } from "../../framework/definitions.js";
import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { attribute, type Config, type Pending } from "../../framework/schema.js";
import { mapValues } from "../../framework/values.js";
import { trustBundleOf } from "../../managed/ca/leaves.js";
import { AwaitedError } from "../../managed/reading.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { trustBundle } from "../../secrets/inspection.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, StoreError } from "../../stores/errors.js";
import { defineReader } from "../define.js";
import { claim } from "../lifecycle/claims.js";
import { connected, type Session } from "../session.js";
import { checkedPublicParts, describeValue, missingVersion, versionSchema } from "../version-attributes.js";
import { choiceSchema, chooseVersion, validateChoice } from "./choose.js";
import {
  chosenKeys,
  type KeyArguments,
  keysSchema,
  neededKeys,
  requireTextFields,
  validateReaderKeys,
} from "./keys.js";
import { asDynamic, type Kind, kinds, requireNormalised } from "./kinds.js";
import { requirePinned } from "./pinning.js";
import { sealed, sealedAttribute } from "./sealing.js";

const keySchema = {
  key: attribute.string(
    "Take this one field of a structured secret. A field that is not a string is returned as JSON.",
  ),
};

function plainSchema(kind: Kind) {
  return {
    ...choiceSchema,
    ...(kind.keyed ? keySchema : {}),
    ...keysSchema(kind),
    ...versionSchema,
    ...kind.publicParts,
  };
}

function validate(kind: Kind, config: Pending<Config<typeof choiceSchema>> & KeyArguments, report: Diagnostics): void {
  validateChoice(config, report);
  validateReaderKeys(kind, config, report);
}

async function readKind(kind: Kind, config: Config<typeof choiceSchema> & KeyArguments, call: Call & Session) {
  const connection = connected(call);
  const version = await chooseVersion(config, connection, chosenKeys(kind, config));
  if (!version) return { version, plain: missingVersion, secrets: undefined };

  const key = typeof config.key === "string" ? config.key : null;
  if (key === null && !kind.types.includes(version.type)) throw wrongType(kind, version);
  requireTextFields(kind, version);
  const hasPublicParts = Object.keys(kind.publicParts).length > 0;
  const parts = hasPublicParts ? checkedPublicParts(version, call.report) : undefined;
  const isWholeBundle = "trust_bundle" in kind.publicParts && !config.cred_id && !config.versions_back && !config.keys;
  const trust_bundle = isWholeBundle ? await trustBundleOf(connection.store, version) : parts && trustBundle(version);
  const shown = parts && { ...parts, ca_name: "", trust_bundle };
  return {
    version,
    plain: { ...describeValue(version, connection.fingerprint), ...shown, name: version.name },
    // The parts are extracted even if they stay sealed, so that a wrong key fails in the data source, at plan time.
    secrets: mapValues(kind.secretParts, (part) => part.extract(version, key)),
  };
}

function wrongType(kind: Kind, { name, type }: SecretVersion): DiagnosticError {
  const orKey = kind.keyed ? ", or set key to take one of its fields" : ", or set keys to say where its fields are";
  return new DiagnosticError(
    "Wrong secret type",
    `${quoted(name)} is of type ${type}, which credhub_${kind.name} does not read. Use credhub_${type}${orKey}.`,
  );
}

export const secretDataSources = kinds.map((kind) =>
  defineReader({
    name: `credhub_${kind.name}`,
    description:
      `Finds the version of ${kind.reads}, and saves its fingerprint. ` +
      "The secret itself stays out of state; the ephemeral resource of the same name delivers it.",
    schema: {
      ...mapValues(kind.secretParts, (part) => sealedAttribute(kind, part)),
      ...plainSchema(kind),
      plaintext_in_state: attribute.bool(
        "Return the secret itself, which is then saved in state and plan files. Defaults to the provider's setting.",
      ),
    },
    validate: (config, report) => validate(kind, config, report),
    async read(config, call) {
      if (config.name && !config.allow_missing)
        claim(config.name, "isReadByDataSource", call, neededKeys(kind, config));
      const { version, plain, secrets } = await readKind(kind, config, call);
      if (version) requirePinned(version);
      if (!(config.plaintext_in_state ?? call.plaintextInState)) {
        return { ...mapValues(kind.secretParts, () => sealed(kind, plain.fingerprint)), ...plain };
      }
      if (!version) return plain;
      requireNormalised(version.name, secrets);
      return { ...mapValues(kind.secretParts, (part, name) => asDynamic(part, secrets[name] ?? null)), ...plain };
    },
  }),
);

export const secretEphemeralResources = kinds.map((kind) =>
  defineReader({
    name: `credhub_${kind.name}`,
    description:
      `Delivers ${kind.reads} without saving it in state or plan files. ` +
      "Set `cred_id` from a data source or resource, so that apply uses the version that the plan showed.",
    schema: { ...mapValues(kind.secretParts, (part) => part.attribute.computed().sensitive()), ...plainSchema(kind) },
    validate: (config, report) => validate(kind, config, report),
    async read(config, call) {
      if (config.name && !config.allow_missing) claim(config.name, "isReadByEphemeral", call, neededKeys(kind, config));
      const { version, plain, secrets } = await readKind(kind, config, call).catch((error: unknown) => {
        if (config.cred_id || !hasCode(error, "not_found") || error instanceof AwaitedError) throw error;
        throw new StoreError(
          "not_found",
          `${error.message} If this run creates the secret, set cred_id to its resource's id in place of name: ` +
            "Terraform reads a name that it knows during the plan.",
        );
      });
      if (version) requireNormalised(version.name, secrets);
      return { ...secrets, ...plain };
    },
  }),
);
