import { EncryptionError } from "../encryption/errors.js";
import { isJsonObject, JsonError, type JsonObject, parseLargeJson } from "../secrets/json.js";

export const planHasNoOutputs = () => new EncryptionError("It is a plan, which has no outputs yet. Give the state.");

/** Returns a state's outputs, secrets included, in the shape that `tofu output -json` prints. */
export function outputsIn(state: Buffer): Record<string, JsonObject> {
  try {
    const document = parseLargeJson(state.toString(), 300);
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
