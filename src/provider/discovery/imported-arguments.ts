import { isDeepStrictEqual } from "node:util";
import { DiagnosticError, Diagnostics } from "../../framework/diagnostics.js";
import type { Pending, Schema } from "../../framework/schema.js";
import { validateAttributes } from "../../framework/validate.js";
import type { ObjectValue } from "../../framework/values.js";
import { quoted } from "../../secrets/text.js";
import type { ResourceKind } from "../lifecycle/kind.js";
import type { ManagedConfig } from "../lifecycle/schema.js";

// Hosts generate configuration from the state of an import, so that state must be a valid configuration.

/** An import saves these `rotation_triggers` in state, so configuration that is generated from it repeats them. */
export const importTriggers = { imported: "true" };

/**
 * An import cannot know a supplied value, or a signer outside the store. Configuration that was generated from an
 * import may therefore lack those arguments. It is recognised by the import's triggers.
 */
export function validateCompleteness(kind: ResourceKind, config: Pending<ManagedConfig>, report: Diagnostics): void {
  if (!isDeepStrictEqual(config.rotation_triggers, importTriggers)) kind.validateComplete?.(config, report);
}

/** No version is written from a configuration that lacks an argument, whatever its triggers. */
export function requireComplete(kind: ResourceKind, config: Pending<ManagedConfig>): void {
  const found = new Diagnostics();
  kind.validateComplete?.(config, found);
  const [first] = found.all;
  if (first) throw new DiagnosticError(first.summary, `This plan needs a new version. ${first.detail}`, first.path);
}

/** Hosts would respell such a text, and the first apply would then replace a secret that no longer matches it. */
function spellingFault(value: unknown): string | undefined {
  const isComposed = [value].flat().every((text) => typeof text !== "string" || text === text.normalize());
  return isComposed ? undefined : "It is not in Unicode's composed form.";
}

/**
 * A secret may have what no configuration can ask for, such as a certificate's life of twenty years. Such an argument
 * is left out of state, with a warning.
 */
export function validArguments(schema: Schema, found: object, name: string, report: Diagnostics): object {
  const valid = Object.entries(found).filter(([argument, value]: [string, ObjectValue[string] | undefined]) => {
    const member = schema[argument];
    const faults = new Diagnostics();
    if (member) validateAttributes({ [argument]: member }, { [argument]: value ?? null }, faults);
    const fault = faults.all[0]?.detail ?? spellingFault(value);
    if (fault) {
      report.warn(
        "An argument was not recorded",
        `No configuration can give the ${argument} that ${quoted(name)} has. ` +
          `${fault} The secret stays as it is, but set ${argument} before its next version.`,
      );
    }
    return !fault;
  });
  return Object.fromEntries(valid);
}
