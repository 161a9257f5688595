import { distinct, type Remark } from "./findings.js";
import {
  bulkNamesOf,
  ephemeralOf,
  fieldReference,
  hasKeys,
  isSecretField,
  type NewBlock,
  replacedBy,
} from "./layout.js";
import { type GeneratedValue, type GeneratedValues, roleOf } from "./old-blocks.js";
import type { Redactor } from "./redactor.js";
import { type Instance, type State, textIn } from "./state.js";

/** A use is a place outside the old blocks that refers to one of them. */
export interface Use {
  /** The place is an output, a block or one of its attributes. Its text is already redacted. */
  place: string;
  /** The generated value that stands there is undefined if only a dependency shows the reference. */
  generated?: GeneratedValue;
}

/** The uses are kept by the address of the block that is used. */
export type Uses = Map<string, Use[]>;

/**
 * References are found by value, and also by the dependencies that state records, since a write-only argument leaves no
 * value to find.
 */
export function findUses({ instances, outputs }: State, generatedValues: GeneratedValues, redactor: Redactor): Uses {
  const uses: Uses = new Map();
  function add(block: string, use: Use): void {
    const known = uses.get(block) ?? [];
    uses.set(block, known);
    known.push(use);
  }
  function search(holder: string, members: Record<string, unknown>): Set<string> {
    const blocks = new Set<string>();
    for (const [name, value] of Object.entries(members)) {
      for (const generated of generatedValues.within(value)) {
        add(generated.generator.block, { place: `${holder}.${redactor.redact(name)}`, generated });
        blocks.add(generated.generator.block);
      }
    }
    return blocks;
  }

  for (const instance of instances.filter((candidate) => !roleOf(candidate))) {
    const place = redactor.block(instance);
    const found = search(place, instance.attributes);
    for (const block of instance.dependencies) if (!found.has(block)) add(block, { place });
  }
  search("output", outputs);
  return uses;
}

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
  const index = hasKeys(block) ? "[KEY]" : "";
  const instance = block.address + index;
  if (roleOf(old) === "writer") {
    return [
      ["path", `${instance}.name, which is /MOUNT/NAME`],
      ["data", "the data of an ephemeral credhub_json, pinned by a data source with that name"],
    ];
  }
  const { values, revisions } = bulkNamesOf(block);
  const revision = index ? `local.${revisions}${index}` : `${instance}.revision`;
  const versioned = (expression: string) => `${expression}, with ${revision} as its version`;
  if (roleOf(old) === "reader") {
    const data = index ? `local.${values}${index}` : `${ephemeralOf(block)}.data`;
    return [
      ["data", versioned(data)],
      ["data_json", versioned(index ? `jsonencode(${data})` : `${ephemeralOf(block)}.json`)],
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

const isOfOldProvider = ({ type }: Instance) => /^(data\.)?(random|tls|vault)_/.test(type);

/** The old providers also mark attributes as sensitive in types that have no successor, such as `random_bytes`. */
function unreplacedAttributes(instance: Instance): string[] {
  const marked = isOfOldProvider(instance) ? instance.sensitivePaths.map(([name]) => String(name)) : [];
  return marked.filter((name) => textIn(instance, name));
}

/**
 * An exposure is a secret that state holds outside the old blocks, and would still hold once references are rewritten.
 */
export function findExposures({ instances, outputs }: State, replaced: Replaced[], redactor: Redactor): Remark[] {
  const references = new Set(replaced.flatMap(({ usedBy }) => usedBy));
  function search(holder: string, members: Record<string, unknown>, unreplaced: string[] = []): Remark[] {
    return Object.entries(members).flatMap(([name, value]) => {
      const address = `${holder}.${redactor.redact(name)}`;
      if (references.has(address)) return [];
      const stored = redactor.storedSecretIn(value);
      if (stored) return [{ address, text: `It holds the value of ${stored}.` }];
      const text = "It is sensitive, and its type cannot be taken over. Replace it by hand, or encrypt the state.";
      return unreplaced.includes(name) ? [{ address, text }] : [];
    });
  }

  const inResources = instances
    .filter((instance) => !roleOf(instance))
    .flatMap((instance) => search(redactor.block(instance), instance.attributes, unreplacedAttributes(instance)));
  return distinct([...inResources, ...search("output", outputs)]);
}
