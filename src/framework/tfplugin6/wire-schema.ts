import type { Described } from "../definitions.js";
import { modeFlags, type Schema, type Spec } from "../schema.js";
import { tfplugin6 as wire } from "./generated/responses.js";

/** Every schema is at version 0: attributes are only ever added, and stored state reads them as null. */
export const schemaVersion = 0;

const descriptionKind = wire.StringKind.MARKDOWN;
const wireType = ({ type }: Spec) => Buffer.from(JSON.stringify(type));

export function wireSchema({ schema, description }: Described): wire.Schema.$Properties {
  return { version: schemaVersion, block: wireBlock(schema, description) };
}

function wireBlock(schema: Schema, description: string): wire.Schema.Block.$Properties {
  const attributes: wire.Schema.Attribute.$Properties[] = [];
  const blockTypes: wire.Schema.NestedBlock.$Properties[] = [];
  for (const [name, member] of Object.entries(schema)) {
    const { spec } = member;
    if (spec.block) {
      const nesting = wire.Schema.NestedBlock.NestingMode.SINGLE;
      blockTypes.push({ typeName: name, nesting, block: wireBlock(spec.block, spec.description) });
    } else {
      attributes.push(wireAttribute(name, member));
    }
  }
  return { attributes, blockTypes, description, descriptionKind };
}

function wireAttribute(name: string, member: Schema[string]): wire.Schema.Attribute.$Properties {
  const { spec } = member;
  const nestedType = spec.nested && {
    nesting: wire.Schema.Object.NestingMode.SINGLE,
    attributes: Object.entries(spec.nested).map((entry) => wireAttribute(...entry)),
  };
  return {
    name,
    ...(nestedType ? { nestedType } : { type: wireType(spec) }),
    description: spec.description,
    descriptionKind,
    ...modeFlags(member),
    sensitive: spec.sensitive,
    writeOnly: spec.writeOnly,
  };
}

export function wireIdentitySchema(schema: Schema): wire.ResourceIdentitySchema.$Properties {
  return {
    version: schemaVersion,
    identityAttributes: Object.entries(schema).map(([name, { mode, spec }]) => ({
      name,
      type: wireType(spec),
      description: spec.description,
      requiredForImport: mode === "required",
      optionalForImport: mode !== "required",
    })),
  };
}
