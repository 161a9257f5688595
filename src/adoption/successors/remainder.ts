import { membersOf } from "../../managed/keys/projection.js";
import { describeKeys, type OwnedKeys } from "../../secrets/owned-keys.js";
import { roleOf } from "../old-blocks.js";
import type { Product } from "../products.js";
import type { Instance } from "../state.js";
import { destroyArgument, type Home, leaveUnlessOwnable, type Member, metadataArgument } from "./home.js";
import type { Matching, Successor } from "./successor.js";

/** An original is a successor that has a generated value. `value` is that value as stored, which a copy must equal. */
interface Original {
  successor: Successor;
  field: string;
  value: Member["value"];
}

export type Originals = Map<Product, Original[]>;

const notWithItsPartner: Record<string, string> = {
  certificate: "No secret holds that certificate together with its private key.",
  key: "No secret holds that private key together with its public key or its certificate.",
};

/** A key that repeats another resource's value gets a resource that writes each new version of that value. */
function copyIn(home: Home, writer: Instance, member: Member, originals: Originals, matching: Matching) {
  const [original, another] = (member.product && originals.get(member.product)) ?? [];
  // Any difference, even a final newline, would make the first apply write.
  if (!original || another || original.value !== member.value) return undefined;
  const owned: OwnedKeys = { type: "value", key: member.key };
  leaveUnlessOwnable(home, owned, writer, matching);
  matching.verdicts.tie(writer, original.successor.namesake, "stays, and the two have a value in common.");
  return {
    type: "generic",
    namesake: writer,
    absorbs: [],
    arrival: "import",
    name: home.version.name,
    owned,
    arguments: { type: "value", ...destroyArgument(home) },
    fields: new Map(),
    copyOf: { original: original.successor, field: original.field },
  } satisfies Successor;
}

function leaveDerived(writer: Instance, member: Member, source: Product, originals: Originals, matching: Matching) {
  const { verdicts, discretion } = matching;
  const { generator, attributes } = source;
  const isUnclaimed = member.product === source && !originals.has(source);
  const lacksPartner = isUnclaimed && /^(private_key|cert)/.test(attributes[0] ?? "");
  const whyUnclaimed = lacksPartner ? notWithItsPartner[roleOf(generator) ?? ""] : undefined;
  const why = whyUnclaimed ?? "A rotation would leave that key behind.";
  const from = `the ${attributes[0]} of ${discretion.address(generator)}`;
  verdicts.leave(writer, `Its key ${discretion.quoted(member.key)} is made from ${from}. ${why}`);
  verdicts.tie(writer, generator, "stays, and is made from it.");
}

/**
 * A secret that no generator feeds gets a resource with no input. That resource keeps the secret as it is, and refuses
 * any plan that would need a new value.
 */
function suppliedSecret(home: Home, writer: Instance, matching: Matching): Successor {
  const { version } = home;
  const input = ["value", "password"].includes(version.type) ? "data_value_wo" : "data_json_wo";
  matching.verdicts.note(
    writer,
    "No password, key or certificate of this state made its value, " +
      `so the new resource has no input and never writes. To supply one again, set ${input}.`,
  );
  return {
    type: "generic",
    namesake: writer,
    absorbs: [],
    arrival: "import",
    name: version.name,
    arguments: {
      type: version.type,
      ...destroyArgument(home),
      rotation_triggers: { imported: "true" },
      ...metadataArgument(version, writer, matching),
    },
    fields: new Map(),
  };
}

/**
 * A hash or a piece of a password cannot be recognised by its value. State does record the dependency on the generator,
 * which is enough for a warning.
 */
function noteUnseenPasswords({ version }: Home, writer: Instance, { products, verdicts, discretion }: Matching): void {
  const seen = [...membersOf(version).values()].map((value) => products.equalTo(value)?.generator.block);
  for (const block of writer.dependencies) {
    if (!/(^|\.)random_password\.[^.]+$/.test(block) || seen.includes(block)) continue;
    verdicts.note(
      writer,
      `It depends on ${discretion.shown(block)}. A key computed from that will not follow a rotation.`,
    );
  }
}

/**
 * A key that no generated resource has taken is a copy of a generated value, is derived from one, or was supplied by
 * the user. A copy gets a resource, and a derived key makes the writer stay. Supplied keys get a resource only if they
 * make up the whole secret.
 */
export function claimRemainder(home: Home, writer: Instance, originals: Originals, matching: Matching): Successor[] {
  const { products, verdicts, discretion } = matching;
  const copies: Successor[] = [];
  const supplied: string[] = [];
  for (const member of home.free) {
    const copy = copyIn(home, writer, member, originals, matching);
    const source = member.product ?? products.within(member.value)[0];
    if (copy) copies.push(copy);
    else if (source) leaveDerived(writer, member, source, originals, matching);
    else supplied.push(member.key);
  }
  if (supplied.length > 0) noteUnseenPasswords(home, writer, matching);
  if (supplied.length === membersOf(home.version).size) return [suppliedSecret(home, writer, matching)];
  if (supplied.length > 0) {
    const keys = describeKeys(supplied.map((key) => discretion.shown(key)));
    verdicts.note(writer, `No resource will write ${keys}. To keep a key up to date, give it a credhub_generic.`);
  }
  return copies;
}

/** A stray is a generated value in a secret that this state does not write, so a rotation would leave it behind. */
export function noteStrays(home: Home, { products, verdicts, discretion }: Matching): void {
  for (const { generator } of [...home.free].flatMap(({ value }) => products.within(value)))
    verdicts.note(generator, `${discretion.quoted(home.version.name)} holds its value too, and will not follow it.`);
}
