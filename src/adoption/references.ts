import { ephemeralOf, fieldReference, isSecretField, type NewBlock, replacedBy } from "./layout.js";
import { roleOf } from "./old-blocks.js";
import type { Instance } from "./state.js";
import type { Uses } from "./uses.js";

/** A replaced block is an old one that the user is to delete. Its address has been checked, and holds no secret. */
export interface Replaced {
  address: string;
  /** The new blocks at these addresses take its place. */
  by: string[];
  /** State shows a reference to the old block at each of these places. */
  usedBy: string[];
  /** A rewrite says what to write in place of one old attribute. `KEY` stands for the key of an instance. */
  rewrites: [attribute: string, expression: string][];
}

function rewritesOf(old: Instance, block: NewBlock): Replaced["rewrites"] {
  const index = block.members[0]?.key === undefined ? "" : "[KEY]";
  const instance = block.address + index;
  if (roleOf(old) === "writer") {
    return [
      ["path", `${instance}.name, which is /MOUNT/NAME`],
      ["data", "the data of an ephemeral credhub_json, pinned by a data source with that name"],
    ];
  }
  const versioned = (expression: string) => `${expression}, with ${instance}.revision as its version`;
  if (roleOf(old) === "reader") {
    return [
      ["data", versioned(`${ephemeralOf(block)}${index}.data`)],
      ["data_json", versioned(`${ephemeralOf(block)}${index}.json`)],
    ];
  }
  const fields = block.members
    .flatMap(({ successor }) => [...successor.fields])
    .filter(([{ generator }]) => generator.block === old.block)
    .flatMap(([{ attributes }, field]) => attributes.map((attribute) => [attribute, field] as const));
  return [...new Map(fields)].map(([attribute, field]) => {
    const expression = fieldReference(block, index, field);
    return [attribute, isSecretField(field) ? versioned(expression) : expression];
  });
}

/**
 * `replaced` says what takes the place of each old block. `used` holds the new blocks that need an ephemeral resource,
 * because something refers to the password or key that they replace.
 */
export function traceReferences(blocks: NewBlock[], uses: Uses) {
  const replaced = new Map<string, Replaced>();
  const used = new Set<NewBlock>();
  for (const block of blocks) {
    for (const old of replacedBy(block)) {
      const usedBy = [...new Set(uses.get(old.block)?.map(({ place }) => place))];
      const entry = replaced.get(old.block) ?? { address: old.block, by: [], usedBy, rewrites: [] };
      replaced.set(old.block, entry);
      entry.by.push(block.address);
      if (usedBy.length === 0) continue;
      entry.rewrites.push(...rewritesOf(old, block));
      if (roleOf(old) === "password" || roleOf(old) === "key") used.add(block);
    }
  }
  return { replaced: [...replaced.values()], used };
}
