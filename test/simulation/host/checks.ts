import { isDeepStrictEqual } from "node:util";
import { modeFlags } from "../../../src/framework/schema.js";
import { isObject, isWhollyKnown } from "../../../src/framework/values.js";

/** The provider broke a rule of the protocol. Hosts call that a bug in the provider, so it fails any test. */
export class HostCheckError extends Error {}

export const same = (a, b) => a === b || isDeepStrictEqual(a, b);

function requireOfEach({ address, definition }, complaint, holds) {
  for (const name in definition.schema) {
    if (!holds(name, definition.schema[name])) throw new HostCheckError(`Provider ${complaint}: ${address}.${name}`);
  }
}

export function checkPlanned(block, config, prior, planned) {
  requireOfEach(block, "produced an invalid plan", (name, attribute) => {
    if (attribute.spec.writeOnly) return planned[name] === null;
    if (config[name] === null) return planned[name] === null || modeFlags(attribute).computed;
    return same(planned[name], config[name]) || (planned[name] !== null && same(planned[name], prior?.[name]));
  });
}

/** Whatever an earlier plan knew must stay as it was. */
export function checkCompatible(block, complaint, earlier, later) {
  requireOfEach(block, complaint, (name) => isCompatible(earlier[name], later[name]));
}

function isCompatible(earlier, later) {
  if (isWhollyKnown(earlier)) return same(earlier, later);
  return !isObject(earlier) || Object.keys(earlier).every((key) => isCompatible(earlier[key], later?.[key]));
}

export function checkStorable(block, state) {
  requireOfEach(block, "returned an invalid object", (name, { spec }) =>
    spec.writeOnly ? state[name] === null : isWhollyKnown(state[name]),
  );
}
