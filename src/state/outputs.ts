import { EncryptionError } from "../encryption/errors.js";
import { isJsonObject, JsonError, type JsonObject, parseLargeJson } from "../secrets/json.js";

export const planHasNoOutputs = () => new EncryptionError("It is a plan, which has no outputs yet. Give the state.");

const envelopeDepth = 300;

/** Hosts write the outputs before the resources, which can be huge. Undefined if this state is laid out otherwise. */
function parseOpening(state: Buffer): JsonObject | undefined {
  const end = state.indexOf('"resources":');
  if (end < 0) return undefined;
  try {
    const opening = parseLargeJson(`${state.toString("utf8", 0, end)}"resources":[]}`, envelopeDepth);
    return isJsonObject(opening) && opening.outputs ? opening : undefined;
  } catch {
    // The word was inside an output.
    return undefined;
  }
}

/** Returns a state's outputs, secrets included, in the shape that `tofu output -json` prints. */
export function outputsIn(state: Buffer): Record<string, JsonObject> {
  try {
    const document = parseOpening(state) ?? parseLargeJson(state.toString(), envelopeDepth);
    const stored = isJsonObject(document) ? document.outputs : undefined;
    const entries = Object.entries(isJsonObject(stored) ? stored : {});
    return Object.fromEntries(
      entries.map(([name, output]) => [name, { sensitive: false, ...(isJsonObject(output) ? output : {}) }]),
    );
  } catch (error) {
    throw error instanceof JsonError
      ? new EncryptionError(`The state ${error.message}. Restore it from a backup.`)
      : error;
  }
}
