import type { Described } from "../src/framework/definitions.js";
import { modeFlags, type Schema } from "../src/framework/schema.js";
import { schemaVersion } from "../src/framework/tfplugin6/wire-schema.js";
import { mapValues } from "../src/framework/values.js";
import { provider } from "../src/provider/provider.js";

const withoutFalse = (flags: Record<string, boolean | undefined>) =>
  Object.fromEntries(Object.entries(flags).filter(([, value]) => value));

function attributeJson(member: Schema[string]): object {
  const { spec } = member;
  const flags = {
    ...modeFlags(member),
    sensitive: spec.sensitive,
    write_only: spec.writeOnly,
  };
  const shape = spec.nested
    ? { nested_type: { attributes: mapValues(spec.nested, attributeJson), nesting_mode: "single" } }
    : { type: spec.type };
  return { ...shape, description: spec.description, description_kind: "markdown", ...withoutFalse(flags) };
}

function blockJson(schema: Schema, description: string): object {
  const attributes: Record<string, object> = {};
  const blocks: Record<string, object> = {};
  for (const [name, member] of Object.entries(schema).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const { spec } = member;
    if (spec.block) {
      blocks[name] = { nesting_mode: "single", block: blockJson(spec.block, spec.description) };
    } else {
      attributes[name] = attributeJson(member);
    }
  }
  const nested = Object.keys(blocks).length > 0 ? { block_types: blocks } : {};
  return { attributes, ...nested, description, description_kind: "markdown" };
}

const schemaJson = ({ schema, description }: Described) => ({
  version: schemaVersion,
  block: blockJson(schema, description),
});
const actionJson = ({ schema, description }: Described) => ({ block: blockJson(schema, description) });
const identityJson = (schema: Schema) => ({
  version: schemaVersion,
  attributes: mapValues(schema, ({ mode, spec: { type, description } }) => ({
    type,
    description,
    [mode === "required" ? "required_for_import" : "optional_for_import"]: true,
  })),
});
const byName = <T extends Described>(definitions: readonly T[], describe: (definition: T) => object = schemaJson) =>
  Object.fromEntries(definitions.map((definition) => [definition.name, describe(definition)]));

/** The result has the form that `terraform providers schema -json` prints. */
export function providerSchemaJson(source: string): object {
  return {
    format_version: "1.0",
    provider_schemas: {
      [source]: {
        provider: schemaJson(provider),
        resource_schemas: byName(provider.resources),
        data_source_schemas: byName(provider.dataSources),
        ephemeral_resource_schemas: byName(provider.ephemeralResources),
        list_resource_schemas: byName(provider.listResources),
        resource_identity_schemas: byName(provider.resources, ({ identity }) => identityJson(identity.schema)),
        action_schemas: byName(provider.actions, actionJson),
      },
    },
  };
}
