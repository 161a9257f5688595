import { Dynamic, isObject, mapValues, unknown } from "../../../src/framework/values.js";

class Reference {
  constructor(address, attribute, steps) {
    Object.assign(this, { address, attribute, steps });
  }
}

class Late {
  constructor(value) {
    this.value = value;
  }
}

/** A reference stands for another block's attribute, as `credhub_password.a.id` does in HCL. Steps lead into it. */
export const ref = (address, attribute, ...steps) => new Reference(address, attribute, steps);

/** Every plan sees this value as unknown, and only an apply sees the value itself. */
export const unknownUntilApply = (value) => new Late(value);

const listsOfKinds = { resource: "resources", data: "dataSources", ephemeral: "ephemeralResources" };

export function describeAddress(provider, address) {
  const [, kind = "resource", type] = /^(?:(data|ephemeral)\.)?(\w+)\./.exec(address) ?? [];
  const definition = provider[listsOfKinds[kind]].find(({ name }) => name === type);
  if (!definition) throw new Error(`The provider has no type for ${address}.`);
  return { address, kind, definition };
}

function referencesIn(value) {
  if (value instanceof Reference) return [value.address];
  return isObject(value) || Array.isArray(value) ? Object.values(value).flatMap(referencesIn) : [];
}

/** The plain object that `Host.configure` takes is sorted into blocks, provider settings, moves and imports. */
export function readConfiguration(provider, { moved = {}, import: imports = {}, ...entries }) {
  const settings = { provider: {} };
  const blocks = new Map();
  for (const [address, body] of Object.entries(entries)) {
    if (/^provider(\.|$)/.test(address)) {
      settings[address] = body;
      continue;
    }
    const { lifecycle = {}, depends_on = [], provider: alias, ...values } = body;
    blocks.set(address, {
      ...describeAddress(provider, address),
      values,
      provider: alias ? `provider.${alias}` : "provider",
      dependencies: [...depends_on, ...referencesIn(values)],
      ignoreChanges: lifecycle.ignore_changes ?? [],
      createBeforeDestroy: lifecycle.create_before_destroy === true,
    });
  }
  for (const block of blocks.values()) {
    // Hosts pass create_before_destroy on to everything that such a resource depends on.
    for (const dependency of block.createBeforeDestroy ? dependenciesOf(blocks, block.address) : [])
      blocks.get(dependency).createBeforeDestroy = true;
  }
  return { settings, blocks, moved, imports };
}

export function dependenciesOf(blocks, address) {
  return (blocks.get(address)?.dependencies ?? []).flatMap((direct) => [direct, ...dependenciesOf(blocks, direct)]);
}

function typeOf(value) {
  if (Array.isArray(value)) return ["tuple", value.map(typeOf)];
  if (isObject(value)) return ["object", mapValues(value, typeOf)];
  return { boolean: "bool", number: "number" }[typeof value] ?? "string";
}

/**
 * The result is the object that a provider receives. `scope.values` holds the other blocks' attributes, and
 * `scope.isApplying` says whether the values that wait for an apply are known.
 */
export function evaluate(schema, values, scope) {
  function resolve(value) {
    if (value instanceof Late) return scope.isApplying ? resolve(value.value) : unknown;
    if (value instanceof Reference) {
      const attributes = scope.values.get(value.address);
      const into = (outer, step) => (outer === unknown ? outer : outer[step]);
      return attributes ? value.steps.reduce(into, attributes[value.attribute]) : unknown;
    }
    if (Array.isArray(value)) return value.map(resolve);
    return isObject(value) ? mapValues(value, resolve) : (value ?? null);
  }
  for (const name of Object.keys(values)) {
    if (!schema[name] || schema[name].mode === "computed") throw new Error(`There is no argument "${name}".`);
  }
  return mapValues(schema, ({ spec }, name) => {
    if (values[name] === undefined) return null;
    const value = resolve(values[name]);
    if (value === null || value === unknown) return value;
    if (spec.block) return evaluate(spec.block, value, scope);
    if (spec.type === "dynamic") return value instanceof Dynamic ? value : new Dynamic(typeOf(value), value);
    return spec.type[0] === "set" && !value.includes(unknown) ? [...new Set(value)].sort() : value;
  });
}

/** Before hosts ask for a plan, they put each ignored argument back to its prior value. */
export function withChangesIgnored({ definition, ignoreChanges }, config, prior) {
  if (!prior || ignoreChanges.length === 0) return config;
  return mapValues(definition.schema, ({ mode }, name) =>
    mode !== "computed" && (ignoreChanges === "all" || ignoreChanges.includes(name)) ? prior[name] : config[name],
  );
}
