import { assignments, block, Expression, expressionOf, type HclObject } from "../hosts/hcl/write.js";
import { spellImportId } from "../secrets/owned-keys.js";
import {
  bulkNamesOf,
  fieldReference,
  hasKeys,
  indexOf,
  isSecretField,
  type NewBlock,
  type Placed,
  replacedBy,
} from "./layout.js";
import { addressOf } from "./state.js";
import type { Successor } from "./successors/successor.js";

const heading =
  '# Written by "credhub-tf adopt" for one state. ' +
  'Delete the blocks that it replaces, and keep every "removed" block\n' +
  "# until that state has been applied: without one, deleting a Vault resource's block deletes its secret.";

/** Finds the new block of a successor that another one refers to, as the original of a copy or as its CA. */
interface Directory {
  bySuccessor: Map<Successor, Placed>;
  certificatesByName: Map<unknown, NewBlock>;
}

function argumentsOf({ successor }: Placed, { bySuccessor }: Directory): HclObject {
  const { name, owned, copyOf } = successor;
  const original = copyOf && bySuccessor.get(copyOf.original);
  return {
    name,
    ...(owned && ("key" in owned ? { key: owned.key } : { keys: owned.fields })),
    ...successor.arguments,
    data_value_wo: original && new Expression(fieldReference(original.block, indexOf(original), copyOf.field)),
  };
}

/** Arguments that all members share are written once. The others go into the map of `for_each`. */
function bodyOf(source: NewBlock, directory: Directory): { body: string[]; locals?: HclObject } {
  const { members } = source;
  const all = members.map((member) => argumentsOf(member, directory));
  const [first = {}] = all;
  if (!hasKeys(source)) return { body: [assignments(first)] };

  const stated = new Set(all.flatMap((each) => Object.keys(each).filter((name) => each[name] !== undefined)));
  const differs = (name: string) => new Set(all.map((each) => expressionOf(each[name] ?? null))).size > 1;
  const varying = [...stated].filter((name) => name === "name" || differs(name));
  const own = (each: HclObject = {}) => Object.fromEntries(varying.map((name) => [name, each[name] ?? null]));
  const map = Object.fromEntries(members.map(({ key }, index) => [key, own(all[index])]));
  const shared = [...stated].map((name) => [
    name,
    varying.includes(name) ? new Expression(`each.value.${name}`) : first[name],
  ]);
  const { instances } = bulkNamesOf(source);
  const for_each = new Expression(`local.${instances}`);
  return { body: [assignments({ for_each }), assignments(Object.fromEntries(shared))], locals: { [instances]: map } };
}

/** A CA that gets a new version must have it before the certificates that it signs are reissued. */
function signersOf(signed: NewBlock, { certificatesByName }: Directory): HclObject {
  const signers = new Set(
    signed.members.flatMap(({ successor }) => certificatesByName.get(successor.arguments.ca) ?? []),
  );
  signers.delete(signed);
  return signers.size > 0 ? { depends_on: [...signers].map(({ address }) => new Expression(address)) } : {};
}

function deliveryOf(source: NewBlock): string[] {
  const { type, label, address, isReader } = source;
  if (!hasKeys(source))
    return [block(["ephemeral", type, label], assignments({ cred_id: new Expression(`${address}.id`) }))];
  const { ephemeral, values, revisions } = bulkNamesOf(source);
  const byKey = (name: string) => new Expression(`{ for key, secret in ${address} : key => secret.${name} }`);
  const delivered = new Expression(`ephemeral.credhub_secrets.${ephemeral}.values`);
  return [
    block(
      ["ephemeral", "credhub_secrets", ephemeral],
      assignments({ cred_ids: byKey("id"), ...(isReader && { as_documents: true }) }),
    ),
    block(["locals"], assignments({ [values]: delivered, [revisions]: byKey("revision") })),
  ];
}

function arrivalOf(member: Placed): string[] {
  const { arrival, predecessor, name, owned } = member.successor;
  const to = new Expression(member.block.address + indexOf(member));
  if (arrival === "read") return [];
  if (arrival === "move") return [block(["moved"], assignments({ from: new Expression(addressOf(predecessor)), to }))];
  return [block(["import"], assignments({ to, id: spellImportId(name, owned) }))];
}

const removal = (address: string) =>
  block(
    ["removed"],
    assignments({ from: new Expression(address) }),
    block(["lifecycle"], assignments({ destroy: false })),
  );

/**
 * The HCL is meant for the root module. Each block in `used` also gets an ephemeral resource, because other parts of
 * the configuration need its secret.
 */
export function writeConfiguration(blocks: NewBlock[], used: Set<NewBlock>): string {
  if (blocks.length === 0) return "";
  const members = blocks.flatMap((each) => each.members);
  const certificates = members.filter(({ successor }) => successor.type === "certificate");
  const directory: Directory = {
    bySuccessor: new Map(members.map((member) => [member.successor, member])),
    certificatesByName: new Map(certificates.map(({ successor, block }) => [successor.name, block])),
  };
  const copied = members.flatMap(({ successor: { copyOf } }) =>
    copyOf && isSecretField(copyOf.field) ? [directory.bySuccessor.get(copyOf.original)?.block] : [],
  );
  const delivered = new Set([...used, ...copied]);

  const sections = blocks.flatMap((each) => {
    const header = [each.isReader ? "data" : "resource", each.type, each.label];
    const comment = replacedBy(each).map((instance) => `# Replaces ${instance.block}\n`);
    const { body, locals } = bodyOf(each, directory);
    return [
      ...(locals ? [block(["locals"], assignments(locals))] : []),
      comment.join("") + block(header, ...body, assignments(signersOf(each, directory))),
      ...(each.isReader || delivered.has(each) ? deliveryOf(each) : []),
      ...each.members.flatMap(arrivalOf),
    ];
  });
  // A block that was moved gets a `removed` block too, in case it has gained an instance since the state was read.
  const forgotten = new Set(blocks.flatMap((each) => (each.isReader ? [] : replacedBy(each))).map((old) => old.block));
  return `${[heading, ...sections, ...[...forgotten].map(removal)].join("\n\n")}\n`;
}
