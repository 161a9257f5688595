import { type HclObject, hasLiteral } from "../../hosts/hcl/write.js";
import { membersOf } from "../../managed/keys/projection.js";
import { metadataText, type SecretVersion } from "../../secrets/credential.js";
import type { Json } from "../../secrets/json.js";
import { keyFault, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import type { Product } from "../products.js";
import type { Instance } from "../state.js";
import type { Matching, Successor, Translation } from "./successor.js";

/** A member is one key of a stored secret. It has a product only if its value is exactly that generated value. */
export interface Member {
  key: string;
  value: Json | undefined;
  product: Product | undefined;
}

/** A home is a stored secret whose keys are shared out among successors. */
export interface Home {
  version: SecretVersion;
  /** The writer is the old resource that writes the secret. If there is none, someone else may own the secret. */
  writer: Instance | undefined;
  /** A member is free until a successor takes it. */
  free: Set<Member>;
}

export function homeOf(version: SecretVersion, writer: Instance | undefined, { products }: Matching): Home {
  const members = [...membersOf(version)].map(([key, value]) => ({ key, value, product: products.equalTo(value) }));
  return { version, writer, free: new Set(members) };
}

export const textOf = (member: Member | undefined) => (typeof member?.value === "string" ? member.value : "");

/** Only free members are searched, so that no key is given to two successors. */
export const memberHolding = ({ free }: Home, generator: Instance, attribute: RegExp) =>
  [...free].find(
    ({ product }) => product?.generator === generator && product.attributes.some((name) => attribute.test(name)),
  );

/** The store keeps its metadata whatever the configuration says, so metadata that cannot be printed is left out. */
export function metadataArgument({ metadata }: SecretVersion, about: Instance, matching: Matching): HclObject {
  if (!metadata) return {};
  const entries = metadataText(metadata);
  const texts = Object.entries(entries).flat();
  const objection = matching.discretion.objectionTo(texts);
  if (objection)
    matching.verdicts.note(about, `Its metadata ${objection} Otherwise remove it in the store, since state saves it.`);
  return objection || !texts.every(hasLiteral) ? {} : { metadata: entries };
}

/**
 * A writer's secret goes to the trash, since the vault provider only soft-deletes by default. A secret that this state
 * did not write is not ours to remove.
 */
export const destroyArgument = ({ writer }: Home) => ({ on_destroy: writer ? "trash" : "retain" });

export function reportTranslation({ faults, notes }: Translation, generator: Instance, { verdicts }: Matching): void {
  for (const fault of faults) verdicts.leave(generator, fault);
  for (const note of notes) verdicts.note(generator, note);
}

export function leaveUnlessOwnable(home: Home, owned: OwnedKeys, about: Instance, matching: Matching): void {
  const { verdicts, discretion, rules } = matching;
  const name = discretion.quoted(home.version.name);
  const [fault] = keyNames(owned).flatMap((key) => keyFault(key) ?? []);
  if (fault) verdicts.leave(about, `A key of ${name} cannot be owned. ${fault}`);
  if (rules.fixesType && home.version.type !== "json")
    verdicts.leave(
      about,
      `${name} is of type ${home.version.type}, which this store cannot change to a generated one.`,
    );
}

interface Claim {
  type: Exclude<Successor["type"], "generic" | "json">;
  generator: Instance;
  absorbs?: Instance[];
  /** Each field of the new resource is mapped to the member that holds its value. */
  members: Record<string, Member | undefined>;
  translation: Translation;
}

/**
 * A claim is whole if a resource of its type, with no `key` or `keys`, would write just the keys that the secret has.
 */
export function isWhole({ version }: Home, { type, members }: Pick<Claim, "type" | "members">, { rules }: Matching) {
  if (version.type !== type) return false;
  const isField = (key: string) => Object.hasOwn(members, key) && members[key]?.key === key;
  return rules.fixesType || [...membersOf(version).keys()].every(isField);
}

/**
 * The claimed keys stop being free, and a whole claim takes every key. The generator is tied to the blocks that it
 * absorbs, so that a secret is never taken over in part.
 */
export function takeKeys(home: Home, claim: Claim, matching: Matching): Successor {
  const { type, generator, translation } = claim;
  const members = Object.entries(claim.members).flatMap(([field, member]) => (member ? [{ field, member }] : []));
  const keys = Object.fromEntries(members.map(({ field, member }) => [field, member.key]));
  const placed: OwnedKeys = type === "password" ? { type, key: keys.password ?? "" } : { type, fields: keys };
  const owned = isWhole(home, claim, matching) ? undefined : placed;
  const absorbs = [...(claim.absorbs ?? []), ...(home.writer ? [home.writer] : [])];

  for (const { member } of members) home.free.delete(member);
  if (owned) leaveUnlessOwnable(home, owned, generator, matching);
  else home.free.clear();
  for (const other of absorbs) matching.verdicts.tie(generator, other);
  reportTranslation(translation, generator, matching);
  return {
    type,
    namesake: generator,
    absorbs,
    arrival: "import",
    name: home.version.name,
    owned,
    arguments: {
      ...translation.arguments,
      ...destroyArgument(home),
      ...(!owned && metadataArgument(home.version, generator, matching)),
    },
    // The "ca" of a certificate is left out, because it is another generator's value.
    fields: new Map(
      members.flatMap(({ field, member }) => (member.product && field !== "ca" ? [[member.product, field]] : [])),
    ),
  };
}
