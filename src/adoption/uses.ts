import type { Discretion } from "./discretion.js";
import { roleOf } from "./old-blocks.js";
import type { Product, Products } from "./products.js";
import type { State } from "./state.js";

/** A use is a place outside the old blocks that refers to one of them. */
export interface Use {
  /** The place is an output, a block or one of its attributes. Its text is already redacted. */
  place: string;
  /** The product is the generated value that stands there. It is undefined if only a dependency shows the reference. */
  product?: Product;
}

/** The uses are kept by the address of the block that is used. */
export type Uses = Map<string, Use[]>;

/**
 * References are found by value, and also by the dependencies that state records, since a write-only argument leaves no
 * value to find.
 */
export function findUses({ instances, outputs }: State, products: Products, discretion: Discretion): Uses {
  const uses: Uses = new Map();
  function add(block: string, use: Use): void {
    const known = uses.get(block) ?? [];
    uses.set(block, known);
    known.push(use);
  }
  function search(holder: string, members: Record<string, unknown>): Set<string> {
    const blocks = new Set<string>();
    for (const [name, value] of Object.entries(members)) {
      for (const product of products.within(value)) {
        add(product.generator.block, { place: `${holder}.${discretion.shown(name)}`, product });
        blocks.add(product.generator.block);
      }
    }
    return blocks;
  }

  for (const instance of instances.filter((candidate) => !roleOf(candidate))) {
    const place = discretion.block(instance);
    const found = search(place, instance.attributes);
    for (const block of instance.dependencies) if (!found.has(block)) add(block, { place });
  }
  search("output", outputs);
  return uses;
}
