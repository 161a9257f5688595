import type { Place } from "./places.js";

/** This symbol stands in the matcher for a sealed object, as a target does for a secret. */
export const sealedObject = Symbol("sealed object");

const resourceInside = /^(?:module\.[\w-]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*(.*)$/s;

/** These data sources only repeat the outputs of another state, and have the arguments to reach it in `config`. */
const outputReader = /^data\.(terraform_remote_state|tfe_outputs)\./;

/**
 * A sealed object is misplaced where it would be used as if it were the secret. It belongs in our own data sources, and
 * does no harm in an output, a variable or a trigger, where only its fingerprint matters.
 */
export function isMisplaced({ address, attribute, section }: Place): boolean {
  const resource = resourceInside.exec(address)?.[1] ?? "";
  const isConfiguration = section.startsWith("tfconfig") || section === "configuration";
  if (isConfiguration || attribute[0] === "triggers_replace") return false;
  if (outputReader.test(resource)) return attribute[0] === "config";
  return resource !== "" && !/^(data\.credhub_|output\.|var\.|provider\.)/.test(resource);
}
