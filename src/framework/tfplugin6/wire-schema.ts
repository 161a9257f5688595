import type { Described } from "../definitions.js";
import { modeFlags, type Schema } from "../schema.js";
import { tfplugin6 as wire } from "./generated/responses.js";

/** Every schema is at version 0: attributes are only ever added, and stored state reads them as null. */
export const schemaVersion = 0;

export function wireSchema({ schema, description }: Described): wire.Schema.$Properties {
  return { version: schemaVersion, block: wireBlock(schema, description) };
}

function wireBlock(schema: Schema, description: string): wire.Schema.Block.$Properties {
  const descriptionKind = wire.StringKind.MARKDOWN;
  const attributes: wire.Schema.Attribute.$Properties[] = [];
  const blockTypes: wire.Schema.NestedBlock.$Properties[] = [];
  for (const [name, member] of Object.entries(schema)) {
    const { spec } = member;
    if (spec.block) {
      const nesting = wire.Schema.NestedBlock.NestingMode.SINGLE;
      blockTypes.push({ typeName: name, nesting, block: wireBlock(spec.block, spec.description) });
    } else {
      attributes.push({
        name,
        type: Buffer.from(JSON.stringify(spec.type)),
        description: spec.description,
        descriptionKind,
        ...modeFlags(member),
        sensitive: spec.sensitive,
        writeOnly: spec.writeOnly,
        deprecated: spec.deprecation !== undefined,
        deprecationMessage: spec.deprecation,
      });
    }
  }
  return { attributes, blockTypes, description, descriptionKind };
}
