import { EncryptionError } from "../encryption/errors.js";
import { isJsonObject, JsonError, type JsonObject, parseLargeJson } from "../secrets/json.js";

export const planHasNoOutputs = () => new EncryptionError("It is a plan, which has no outputs yet. Give the state.");

const maxStateDepth = 300;

/**
 * Hosts write the outputs before the resources, which can be huge, so only that opening is parsed. The result is
 * undefined if the state is laid out otherwise.
 */
function parseOpening(state: Buffer): JsonObject | undefined {
  const end = state.indexOf('"resources":');
  if (end < 0) return undefined;
  try {
    const opening = parseLargeJson(`${state.toString("utf8", 0, end)}"resources":[]}`, maxStateDepth);
    return isJsonObject(opening) && opening.outputs ? opening : undefined;
  } catch {
    // The text was cut at a "resources" inside an output, so the caller has to parse all of it.
    return undefined;
  }
}

/** The outputs include their secrets, and have the shape that `tofu output -json` prints. */
export function outputsIn(state: Buffer): Record<string, JsonObject> {
  try {
    const document = parseOpening(state) ?? parseLargeJson(state.toString(), maxStateDepth);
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
