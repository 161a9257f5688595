import { stringLiteral } from "../hosts/hcl/write.js";
import { keyNames } from "../secrets/owned-keys.js";
import { type Instance, keysOf, partsOf } from "./state.js";
import type { Successor } from "./successors/successor.js";

/** A new block is one that will be printed. It has `for_each` if its members have keys. */
export interface NewBlock {
  /** The type includes the provider's prefix, as in `credhub_password`. */
  type: string;
  label: string;
  isReader: boolean;
  /** The address is like `credhub_password.db` or `data.credhub_json.db`. */
  address: string;
  members: Placed[];
}

/** A successor is placed once it has a block in the new configuration, and a key if that block has `for_each`. */
export interface Placed {
  successor: Successor;
  block: NewBlock;
  key: string | undefined;
}

export const indexOf = ({ key }: Placed) => (key === undefined ? "" : `[${stringLiteral(key)}]`);

export const hasKeys = ({ members }: NewBlock) => members[0]?.key !== undefined;

export const ephemeralOf = ({ type, label }: NewBlock) => `ephemeral.${type}.${label}`;

/**
 * A block with `for_each` takes its map from a local, and one `credhub_secrets` delivers its values through another. A
 * host evaluates `for_each` again for each instance, and a whole resource for each reference to it, so plan time would
 * otherwise be quadratic.
 */
export function bulkNamesOf({ type, label }: NewBlock) {
  const name = `${type.replace("credhub_", "")}_${label}`;
  return { ephemeral: name, instances: `${name}_instances`, values: `${name}_values`, revisions: `${name}_revisions` };
}

export const isSecretField = (field: string) => field === "password" || field === "private_key";

/** A secret field is read from the ephemeral resource, because the resource itself does not have it. */
export function fieldReference(block: NewBlock, index: string, field: string): string {
  if (!isSecretField(field)) return `${block.address}${index}.${field}`;
  if (!hasKeys(block)) return `${ephemeralOf(block)}.${field}`;
  const value = `local.${bulkNamesOf(block).values}${index}`;
  return block.type === "credhub_password" ? value : `${value}.${field}`;
}

/** A distinguisher keeps texts unique: one that is already taken comes back with a suffix, such as `_2`. */
function createDistinguisher(taken = new Set<string>()) {
  const nextNumbers = new Map<string, number>();
  return (wanted: string): string => {
    let [text, number] = [wanted, nextNumbers.get(wanted) ?? 2];
    while (taken.has(text)) text = `${wanted}_${number++}`;
    nextNumbers.set(wanted, number);
    taken.add(text);
    return text;
  };
}

/**
 * A copy refers to an ephemeral value, which `for_each` may not hold. Each copy is therefore a block of its own, and
 * its label includes its keys.
 */
function labelOf({ predecessor, copyOf, owned }: Successor): string {
  const names = partsOf(predecessor).map(({ name }) => name);
  if (!copyOf || !owned) return names.join("_");
  return [...names, ...[...keysOf(predecessor), ...keyNames(owned)].map((key) => key.replace(/[^\w-]+/g, "_"))].join(
    "_",
  );
}

/**
 * The successors of each old block go into one new block of the root module, because only the root module may import.
 * An instance keeps its key, which follows the keys of its modules, as in `eu/0`.
 */
export function layOut(successors: Successor[], existing: Instance[]): NewBlock[] {
  const distinctAddress = createDistinguisher(new Set(existing.map(({ block }) => block)));
  const groups = new Map<unknown, { block: NewBlock; distinctKey: (key: string) => string }>();
  for (const successor of successors) {
    const { predecessor, copyOf, arrival } = successor;
    const [type, isReader] = [`credhub_${successor.type}`, arrival === "read"];
    const keys = copyOf ? [] : keysOf(predecessor);
    const identity = copyOf ? successor : `${type} ${predecessor.block} ${keys.length > 0}`;
    let group = groups.get(identity);
    if (!group) {
      const prefix = `${isReader ? "data." : ""}${type}.`;
      const address = distinctAddress(prefix + labelOf(successor));
      const block = { type, label: address.slice(prefix.length), isReader, address, members: [] };
      group = { block, distinctKey: createDistinguisher() };
      groups.set(identity, group);
    }
    const key = keys.length > 0 ? group.distinctKey(keys.join("/")) : undefined;
    group.block.members.push({ successor, block: group.block, key });
  }
  return [...groups.values()].map(({ block }) => block);
}

/** The result has one instance for each old block that is replaced, however many instances that block has. */
export function replacedBy({ members }: NewBlock): Instance[] {
  const all = members.flatMap(({ successor }) => [successor.predecessor, ...successor.absorbs]);
  return [...new Map(all.map((instance) => [instance.block, instance])).values()];
}
