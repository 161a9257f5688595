import type { Schema } from "./schema.js";
import { isList, isObject, isWhollyKnown, mapValues, type ObjectValue, unknown, type Value } from "./values.js";

/** A handler's result may leave attributes out. */
export type Overrides = { readonly [name: string]: Value | undefined };

/** Handlers see each attribute as either wholly known or unknown, so they need not look for unknowns inside it. */
export function pending(values: ObjectValue): ObjectValue {
  return mapValues(values, (value) => (isWhollyKnown(value) ? value : unknown));
}

export function isEmpty(value: unknown): boolean {
  return isList(value) || isObject(value) ? Object.keys(value).length === 0 : !value;
}

/** A plan starts from the configuration, so that a removed argument is seen as removed even if it is computed. */
export function plannedState(
  schema: Schema,
  config: ObjectValue,
  prior: ObjectValue | null,
  computed: Overrides,
): ObjectValue {
  return mapValues(schema, ({ mode, spec }, name) => {
    const configured = config[name] ?? null;
    const before = prior?.[name] ?? null;
    if (spec.writeOnly) return null;
    if (configured !== null) return configured;
    if (spec.keepsEmpty) return isEmpty(before) ? before : null;
    if (mode === "optional") return null;
    if (computed[name] !== undefined) return computed[name];
    return prior ? before : unknown;
  });
}

/** Hosts apply `ignore_changes` to the configuration that they plan with, but not to the one that they apply. */
export function configAsPlanned(schema: Schema, config: ObjectValue, planned: ObjectValue): ObjectValue {
  return mapValues(schema, ({ mode, spec }, name) => {
    const configured = config[name] ?? null;
    const isLeftToProvider = mode === "computed" || (mode === "optionalComputed" && configured === null);
    return spec.writeOnly || isLeftToProvider ? configured : (planned[name] ?? null);
  });
}

/** Only what the plan left unknown is filled in, so the result cannot contradict the plan. */
export function appliedState(planned: ObjectValue, computed: Overrides): ObjectValue {
  return mapValues(planned, (value, name) => (isWhollyKnown(value) ? value : (computed[name] ?? null)));
}

export function withoutWriteOnly(schema: Schema, state: Overrides): ObjectValue {
  return mapValues(schema, ({ spec }, name) => (spec.writeOnly ? null : (state[name] ?? null)));
}
