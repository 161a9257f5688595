import { DiagnosticError } from "../../framework/diagnostics.js";
import { isEmpty } from "../../framework/plan-rules.js";
import { isKnown } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import { quoted } from "../../secrets/text.js";
import { orMissing } from "../../stores/errors.js";
import { connected } from "../session.js";
import type { Comparison } from "./family.js";
import {
  credentialOf,
  hasSavedInput,
  type Input,
  inputSchema,
  savedInputs,
  typeOf,
  validateInput,
} from "./generic-input.js";
import { managedSecret } from "./resource.js";
import type { ManagedConfig } from "./schema.js";

export const genericResource = managedSecret<typeof inputSchema>({
  name: "credhub_generic",
  description: "Stores a value that you supply. With a write-only input, the value never reaches state.",
  schema: inputSchema,
  generated: false,
  type: typeOf,
  importedArguments: ({ type }) => ({ type }),
  accepts: async (config, version, store) => store.holds(version, credentialOf(config)),
  write: (config, options, call) => connected(call).store.write(config.name, credentialOf(config), options),

  validate(config, report) {
    validateInput(config, report);
    if (typeof config.data_wo_version === "number" && config.rotate_interval && config.rotate_interval !== unknown) {
      report.error("Two schedules", "With data_wo_version, only its change writes. Remove it or rotate_interval.", [
        "rotate_interval",
      ]);
    }
  },

  checkPlan(config, { plaintextInState, connection }) {
    if (isKnown<Input & ManagedConfig>(config)) connection?.store.requireStorable?.(config.name, credentialOf(config));
    const name = savedInputs.find((input) => !isEmpty(config[input]));
    if (!name || plaintextInState) return;
    throw new DiagnosticError(
      `${name} would be saved in state`,
      `Use ${name === "data_value" ? "data_value_wo" : "data_json_wo"} instead, or set plaintext_in_state = true on the provider.`,
      [name],
    );
  },

  disregards: ({ data_wo_version }, prior, { imported }) =>
    data_wo_version !== null && (imported || data_wo_version === prior.data_wo_version)
      ? { data_value_wo: null, data_json_wo: null }
      : {},

  async reasonToWrite(comparison) {
    const { config, prior, store } = comparison;
    const reason = await reasonToWrite(comparison);
    if (!reason || store.kind !== "credhub" || typeOf(config) === typeOf(prior)) return reason;
    throw new DiagnosticError(
      "A secret's type cannot change",
      `${quoted(config.name)} is of type ${typeOf(prior)}, and changing that means deleting all its versions. Choose a new name, or destroy this resource first.`,
      ["type"],
    );
  },
});

const savedText = (input: Input) => `${typeOf(input)} ${canonicalJson(givenValue(credentialOf(input)))}`;

async function reasonToWrite({ config, prior, notes, drifted, store, report }: Comparison<typeof inputSchema>) {
  const isHeldBy = async (id: string | null | undefined) => {
    const version = id ? await orMissing(store.readVersion(id)) : null;
    return version ? store.holds(version, credentialOf(config)) : undefined;
  };
  const leave = (why: string, how: string): undefined => {
    report.warn(
      "The stored value is not this resource's",
      `The current version of ${quoted(config.name)} was written elsewhere, and stays because ${why}. Change ${how} to write the configured value.`,
    );
  };

  if (config.data_wo_version !== null) {
    if (notes.imported) return leave("it was imported with data_wo_version set", "data_wo_version");
    if (config.data_wo_version === prior.data_wo_version) {
      if (typeOf(config) !== typeOf(prior)) return "the type changed";
      return drifted && config.on_drift !== "adopt" ? leave("data_wo_version is set", "data_wo_version") : undefined;
    }
    if (prior.data_wo_version !== null) return "data_wo_version changed";
  }

  // Judged by state where it holds the input: the inherited provider stored large numbers rounded.
  const isEdited = hasSavedInput(config) && hasSavedInput(prior) ? savedText(config) !== savedText(prior) : undefined;
  if (isEdited === false && !drifted) return undefined;
  if (await isHeldBy(prior.id)) return undefined;
  if (isEdited || !drifted) return "the value changed";
  if (config.on_drift !== "adopt") return "the store holds a different value, written outside Terraform";

  // No hash of a write-only input is kept, so an edit shows only against the version that we last wrote.
  const isUnedited = isEdited === false || (await isHeldBy(notes.written));
  if (isUnedited === undefined)
    return leave(
      'on_drift = "adopt", and no version written by this resource is left to compare with',
      "rotation_triggers",
    );
  return isUnedited ? undefined : "the value changed";
}
