import { DiagnosticError } from "../../framework/diagnostics.js";
import { isEmpty } from "../../framework/plan-rules.js";
import { isKnown, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { canonicalJson, givenValue } from "../../secrets/canonical.js";
import type { Credential } from "../../secrets/credential.js";
import { orMissing } from "../../stores/errors.js";
import type { SuppliedValueFacts } from "../lifecycle/facts.js";
import type { Edit } from "../lifecycle/kind.js";
import { hasDrifted } from "../lifecycle/notes.js";
import { managedSecret } from "../lifecycle/resource.js";
import {
  credentialOf,
  hasInput,
  hasSavedInput,
  type Input,
  inputSchema,
  inputs,
  savedInputs,
  typeOf,
  validateHasInput,
  validateInput,
} from "./generic-input.js";

export const genericResource = managedSecret<typeof inputSchema>({
  name: "credhub_generic",
  description: "Stores a value that you supply. With a write-only input, the value never reaches state.",
  schema: inputSchema,
  isGenerated: false,
  type: ({ type }) => (type === unknown ? undefined : typeOf({ type })),
  importedArguments: ({ type }) => ({ type }),
  observeValue,
  suppliedValue,
  repairedBy(config) {
    const repairs = config.on_drift === "repair" || (config.on_drift === null && config.data_wo_version === null);
    return repairs ? inputs.find((name) => !isEmpty(config[name])) : undefined;
  },
  validateComplete: validateHasInput,
  matches: async (config, version, rules) => !hasInput(config) || rules.hasValue(version, credentialOf(config)),
  newValue: async (config) => credentialOf(config),

  validate(config, report) {
    validateInput(config, report);
    if (typeof config.data_wo_version === "number" && config.rotate_interval && config.rotate_interval !== unknown) {
      report.error("Two schedules", "With data_wo_version, only its change writes. Remove it or rotate_interval.", [
        "rotate_interval",
      ]);
    }
  },

  checkWrite(config, { place, rules }) {
    const value = suppliedValue(config);
    if (value) rules.requireStorable?.(place.name, value);
  },

  checkPlan(config, { plaintextInState }) {
    const name = savedInputs.find((saved) => !isEmpty(config[saved]));
    if (!name || plaintextInState) return;
    throw new DiagnosticError(
      `${name} would be saved in state`,
      `Use ${name === "data_value" ? "data_value_wo" : "data_json_wo"} instead, ` +
        "or set plaintext_in_state = true on the provider.",
      [name],
    );
  },

  // A host hands an ignored argument back as state has it. Dropping the outdated input from state therefore lets a plan
  // tell that the input is ignored, and the value that was set by hand still stays out of state.
  argumentsAfterDrift: (state, version, rules) =>
    hasSavedInput(state) && !rules.hasValue(version, credentialOf(state))
      ? { data_value: null, data_json: null, data_credential: null }
      : {},
});

/** The shared arguments are left out, because the value can be known while one of them is not. */
function inputOf(config: Pending<Input>): Pending<Input> {
  const { type, data_value_wo, data_json_wo, data_wo_version, data_value, data_json, data_credential } = config;
  return { type, data_value_wo, data_json_wo, data_wo_version, data_value, data_json, data_credential };
}

function suppliedValue(config: Pending<Input>): Credential | undefined {
  const input = inputOf(config);
  return hasInput(input) && isKnown<Input>(input) ? credentialOf(input) : undefined;
}

function compareVersions(configured: number | null, saved: number | null): SuppliedValueFacts["inputVersion"] {
  if (configured === null) return "unset";
  if (saved === null) return "added";
  return configured === saved ? "same" : "changed";
}

const savedText = (input: Input) => `${typeOf(input)} ${canonicalJson(givenValue(credentialOf(input)))}`;

async function observeValue(
  { config, prior, notes }: Edit<typeof inputSchema>,
  secret: ManagedSecret,
): Promise<SuppliedValueFacts | undefined> {
  const input = inputOf(config);
  const { type, data_wo_version } = input;
  if (type === unknown || data_wo_version === unknown) return undefined;
  const inputVersion = compareVersions(data_wo_version, prior.data_wo_version);
  const facts = { origin: "supplied", type: typeOf({ type }), hasInput: hasInput(input), inputVersion } as const;
  // With `data_wo_version`, the input is compared only when that is first set. At other times it may even be unknown.
  const isCompared = inputVersion === "unset" || (inputVersion === "added" && !notes.imported);
  if (!facts.hasInput || !isCompared) return facts;
  if (!isKnown<Input>(input)) return undefined;

  const isHeldBy = async (id: string | null | undefined) => {
    const version = id ? await orMissing(secret.version(id)) : null;
    return version ? secret.rules.hasValue(version, credentialOf(input)) : undefined;
  };
  const isDrifted = hasDrifted(notes, prior.id);
  // A saved input is compared with state first, because orange-cloudfoundry/credhub stored large numbers rounded.
  const isEdited = hasSavedInput(input) && hasSavedInput(prior) ? savedText(input) !== savedText(prior) : undefined;
  const isCurrent = await isHeldBy(prior.id);
  return {
    ...facts,
    isEdited,
    isCurrent,
    isVersionGone: isCurrent === undefined && (isEdited !== false || isDrifted),
    isLastWritten: isDrifted && config.on_drift === "adopt" ? await isHeldBy(notes.written) : undefined,
  };
}
