import { membersOf } from "../../managed/keys/projection.js";
import { describeKeys, type OwnedKeys } from "../../secrets/owned-keys.js";
import { type GeneratedValue, roleOf } from "../old-blocks.js";
import type { Instance } from "../state.js";
import { destroyArgument, leaveUnlessOwnable, type Member, metadataArgument, type StoredMap } from "./stored-map.js";
import type { MatchContext, Successor } from "./successor.js";

/** An original is a successor that has a generated value. `value` is that value as stored, which a copy must equal. */
interface Original {
  successor: Successor;
  field: string;
  value: Member["value"];
}

export type Originals = Map<GeneratedValue, Original[]>;

const notWithItsPartner: Record<string, string> = {
  certificate: "No secret holds that certificate together with its private key. Store them together.",
  key: "No secret holds that private key together with its public key or its certificate. Store them together.",
};

const leftBehind =
  "A rotation would leave that key behind. Drop the key, and build it where it is used, perhaps with credhub_template.";

/** A key that repeats another resource's value gets a resource that writes each new version of that value. */
function copyIn(map: StoredMap, writer: Instance, member: Member, originals: Originals, context: MatchContext) {
  const [original, another] = (member.generated && originals.get(member.generated)) ?? [];
  // Any difference, even a final newline, would make the first apply write.
  if (!original || another || original.value !== member.value) return undefined;
  const owned: OwnedKeys = { type: "value", key: member.key };
  leaveUnlessOwnable(map, owned, writer, context);
  context.findings.tie(writer, original.successor.predecessor, "stays, and the two have a value in common.");
  return {
    type: "generic",
    predecessor: writer,
    absorbs: [],
    arrival: "import",
    name: map.version.name,
    owned,
    arguments: { type: "value", ...destroyArgument(map) },
    fields: new Map(),
    copyOf: { original: original.successor, field: original.field },
  } satisfies Successor;
}

function leaveDerived(
  writer: Instance,
  member: Member,
  source: GeneratedValue,
  originals: Originals,
  context: MatchContext,
) {
  const { findings, redactor } = context;
  const { generator, attributes } = source;
  const isUnclaimed = member.generated === source && !originals.has(source);
  const lacksPartner = isUnclaimed && /^(private_key|cert)/.test(attributes[0] ?? "");
  const why = (lacksPartner && notWithItsPartner[roleOf(generator) ?? ""]) || leftBehind;
  const from = `the ${attributes[0]} of ${redactor.address(generator)}`;
  findings.leave(writer, `Its key ${redactor.quoted(member.key)} is made from ${from}. ${why}`);
  findings.tie(writer, generator, "stays, and is made from it.");
}

/**
 * A secret that no generator feeds gets a resource with no input. That resource keeps the secret as it is, and refuses
 * any plan that would need a new value.
 */
function suppliedSecret(map: StoredMap, writer: Instance, context: MatchContext): Successor {
  const { version } = map;
  const input = ["value", "password"].includes(version.type) ? "data_value_wo" : "data_json_wo";
  context.findings.note(
    writer,
    "No password, key or certificate of this state made its value, " +
      `so the new resource has no input and never writes. To supply one again, set ${input}.`,
  );
  return {
    type: "generic",
    predecessor: writer,
    absorbs: [],
    arrival: "import",
    name: version.name,
    arguments: {
      type: version.type,
      ...destroyArgument(map),
      rotation_triggers: { imported: "true" },
      ...metadataArgument(version, writer, context),
    },
    fields: new Map(),
  };
}

/**
 * A hash or a piece of a password cannot be recognised by its value. State does record the dependency on the generator,
 * which is enough for a warning.
 */
function noteUnseenPasswords(
  { version }: StoredMap,
  writer: Instance,
  { generatedValues, findings, redactor }: MatchContext,
): void {
  const seen = [...membersOf(version).values()].map((value) => generatedValues.equalTo(value)?.generator.block);
  for (const block of writer.dependencies) {
    if (!/(^|\.)random_password\.[^.]+$/.test(block) || seen.includes(block)) continue;
    findings.note(
      writer,
      `It depends on ${redactor.redact(block)}. A key computed from that will not follow a rotation.`,
    );
  }
}

/**
 * A key that no generated resource has taken is a copy of a generated value, is derived from one, or was supplied by
 * the user. A copy gets a resource, and a derived key makes the writer stay. Supplied keys get a resource only if they
 * make up the whole secret.
 */
export function claimRemainder(
  map: StoredMap,
  writer: Instance,
  originals: Originals,
  context: MatchContext,
): Successor[] {
  const { generatedValues, findings, redactor } = context;
  const copies: Successor[] = [];
  const supplied: string[] = [];
  for (const member of map.free) {
    const copy = copyIn(map, writer, member, originals, context);
    const source = member.generated ?? generatedValues.within(member.value)[0];
    if (copy) copies.push(copy);
    else if (source) leaveDerived(writer, member, source, originals, context);
    else supplied.push(member.key);
  }
  if (supplied.length > 0) noteUnseenPasswords(map, writer, context);
  if (supplied.length === membersOf(map.version).size) return [suppliedSecret(map, writer, context)];
  if (supplied.length > 0) {
    const keys = describeKeys(supplied.map((key) => redactor.redact(key)));
    findings.note(writer, `No resource will write ${keys}. To keep a key up to date, give it a credhub_generic.`);
  }
  return copies;
}

/** A rotation would leave a generated value behind in a secret that this state does not write. */
export function noteOtherCopies(map: StoredMap, { generatedValues, findings, redactor }: MatchContext): void {
  for (const { generator } of [...map.free].flatMap(({ value }) => generatedValues.within(value)))
    findings.note(generator, `${redactor.quoted(map.version.name)} holds its value too, and will not follow it.`);
}
