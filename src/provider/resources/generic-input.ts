import { DiagnosticError, type Diagnostics } from "../../framework/diagnostics.js";
import { isEmpty } from "../../framework/plan-rules.js";
import { attribute, type Config, isKnown, type Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { type Credential, type CredentialType, credentialTypes, maxSecretBytes } from "../../secrets/credential.js";
import { exceedsDepth, isJsonObject, type Json, JsonError, maxJsonDepth, parseJson } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { sealedHintPieces } from "../../secrets/sealed-hint.js";
import { toJson } from "../dynamic-json.js";

const inState = "It is saved in state, so it needs `plaintext_in_state = true`.";
const typeNamed = (text: string) => credentialTypes.find((type) => type === text.toLowerCase());

export const inputSchema = {
  type: attribute
    .string(`The credential type, in any case: ${credentialTypes.join(", ")}. On CredHub it cannot change later.`, {
      check: (text) => (typeNamed(text) ? undefined : `It must be one of: ${credentialTypes.join(", ")}.`),
    })
    .required(),
  data_value_wo: attribute
    .string(
      "The text of a `value` or `password`. Each plan compares it with the store, unless `data_wo_version` is set.",
    )
    .writeOnly(),
  data_json_wo: attribute
    .dynamic(
      "An object or list, or the JSON text of one. Each plan compares it with the store, unless `data_wo_version` is set.",
    )
    .writeOnly(),
  data_wo_version: attribute.integer(
    "If set, the write-only input is written only when this changes. Use it for input that is random on each run.",
  ),
  data_value: attribute
    .string(`The text of a \`value\` or \`password\`. ${inState}`)
    .optionalKeepingEmpty()
    .sensitive(),
  data_json: attribute.string(`The value as JSON text. ${inState}`).optionalKeepingEmpty().sensitive(),
  data_credential: attribute
    .stringMap(`The value's fields, all as strings. ${inState}`)
    .optionalKeepingEmpty()
    .sensitive(),
};
export type Input = Config<typeof inputSchema>;

export const savedInputs = ["data_value", "data_json", "data_credential"] as const;
export const inputs = ["data_value_wo", "data_json_wo", ...savedInputs] as const;

export const typeOf = (input: Pick<Input, "type">): CredentialType => typeNamed(input.type) ?? "json";
export const hasInput = (input: Pending<Input>) => inputs.some((name) => !isEmpty(input[name]));
export const hasSavedInput = (input: Input) => savedInputs.some((name) => !isEmpty(input[name]));

export function validateHasInput(config: Pending<Input>, report: Diagnostics): void {
  if (!hasInput(config))
    report.error("No value", `Set one of ${inputs.join(", ")}, to something that is not empty.`, ["data_value_wo"]);
}

export function validateInput(config: Pending<Input>, report: Diagnostics): void {
  const given = inputs.filter((name) => !isEmpty(config[name]));
  const [first, second] = given.filter((name) => config[name] !== unknown);
  if (given.length === 0) return;
  if (second) {
    report.error("More than one value", `Set either ${first} or ${second}.`, [second]);
  } else if (first && !first.endsWith("_wo") && typeof config.data_wo_version === "number") {
    report.error("Invalid data_wo_version", `It belongs with a write-only input. Remove it, or replace ${first}.`, [
      "data_wo_version",
    ]);
  } else if (isKnown<Input>(config)) {
    requireUnsealed(config);
    credentialOf(config);
  }
}

/**
 * A sealed object fails most arguments by its type, but these inputs take an object or its `jsonencode`. It is refused
 * here, because no scan would find it in a write-only input.
 */
function requireUnsealed(input: Input): void {
  const isSealed = (text: string) => sealedHintPieces.some((piece) => text.includes(piece));
  const name = inputs.find((candidate) => isSealed(JSON.stringify(toJson(input[candidate]))));
  if (!name) return;
  throw new DiagnosticError(
    "The value holds a sealed secret",
    "It would store a data source's sealed object in place of the secret. Read the secret with an ephemeral resource.",
    [name],
  );
}

export function credentialOf(input: Input): Credential {
  const type = typeOf(input);
  const name = inputs.find((candidate) => !isEmpty(input[candidate])) ?? "data_value_wo";
  const given = toJson(input[name]);
  if (Buffer.byteLength(typeof given === "string" ? given : JSON.stringify(given)) > maxSecretBytes) {
    throw new DiagnosticError(
      "The value is too large",
      `A secret can have at most ${maxSecretBytes / 2 ** 20} MiB, and the store may allow less. ` +
        "Store the data elsewhere, and its key here.",
      [name],
    );
  }
  const value = name.startsWith("data_json") ? documentIn(name, given) : given;
  const isText = type === "value" || type === "password";
  const fits = isText
    ? typeof value === "string"
    : isJsonObject(value) || (type === "json" && name !== "data_value_wo");
  if (fits) return { type, value: new Plaintext(value) };
  const wanted = isText ? "text: use data_value_wo" : "an object: give one in data_json_wo";
  throw new DiagnosticError(
    "The value does not fit the type",
    `A secret of type ${type} holds ${wanted}, or change type.`,
    [name],
  );
}

function documentIn(name: string, given: Json): Json {
  const invalid = (fault: string) =>
    new DiagnosticError(`Invalid ${name}`, `The value ${fault}. Give an object or a list, or the JSON text of one.`, [
      name,
    ]);
  let document = given;
  try {
    // The text may be encoded twice, as when jsonencode is given a variable that Terragrunt passed as JSON text.
    for (let pass = 0; pass < 2 && typeof document === "string"; pass++)
      document = parseJson(document.replace(/^\uFEFF/, ""));
  } catch (error) {
    throw error instanceof JsonError ? invalid(error.message) : error;
  }
  if (exceedsDepth(document, maxJsonDepth)) throw invalid(`is nested more than ${maxJsonDepth} levels deep`);
  if (!isJsonObject(document) && !Array.isArray(document)) throw invalid("is no object or list");
  return document;
}
