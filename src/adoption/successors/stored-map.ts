import { type HclObject, hasLiteral } from "../../hosts/hcl/write.js";
import { membersOf } from "../../managed/keys/projection.js";
import { metadataText } from "../../secrets/credential.js";
import type { Json } from "../../secrets/json.js";
import { fieldsOfType, keyFault, keyNames, type OwnedKeys } from "../../secrets/owned-keys.js";
import type { GeneratedValue } from "../old-blocks.js";
import type { Instance } from "../state.js";
import type { StoredVersion } from "../stored.js";
import { lineBreakNotes } from "./arguments.js";
import type { MatchContext, Successor, Translation } from "./successor.js";

/** A member is one key of a stored secret. `generated` is set only if its value is exactly a generated one. */
export interface Member {
  key: string;
  value: Json | undefined;
  generated: GeneratedValue | undefined;
}

/** The keys of a stored secret are shared out among successors. */
export interface StoredMap {
  version: StoredVersion;
  /** The writer is the old resource that writes the secret. If there is none, someone else may own the secret. */
  writer: Instance | undefined;
  /** A member is free until a successor takes it. */
  free: Set<Member>;
}

export function storedMapOf(
  version: StoredVersion,
  writer: Instance | undefined,
  { generatedValues }: MatchContext,
): StoredMap {
  const members = [...membersOf(version)].map(([key, value]) => ({
    key,
    value,
    generated: generatedValues.equalTo(value),
  }));
  return { version, writer, free: new Set(members) };
}

export const textOf = (member: Member | undefined) => (typeof member?.value === "string" ? member.value : "");

/** Only free members are searched, so that no key is given to two successors. */
export const memberHolding = ({ free }: StoredMap, generator: Instance, attribute: RegExp) =>
  [...free].find(
    ({ generated }) => generated?.generator === generator && generated.attributes.some((name) => attribute.test(name)),
  );

/** The store keeps its metadata whatever the configuration says, so metadata that cannot be printed is left out. */
export function metadataArgument(version: StoredVersion, about: Instance, context: MatchContext): HclObject {
  if (!version.metadata) return {};
  if (version.isHistoryHidden) {
    context.findings.note(
      about,
      "Its metadata is not printed, since it could hold an earlier value, which this identity may not read. " +
        "The store keeps it. To manage it, copy it to the metadata argument.",
    );
    return {};
  }
  const entries = metadataText(version.metadata);
  const texts = Object.entries(entries).flat();
  const reason = context.redactor.whyUnprintable(texts);
  if (reason)
    context.findings.note(about, `Its metadata ${reason} Otherwise remove it in the store, since state saves it.`);
  return reason || !texts.every(hasLiteral) ? {} : { metadata: entries };
}

/** A secret that this state did not write is not ours to remove. */
export const destroyArgument = ({ writer }: StoredMap) => (writer ? {} : { on_destroy: "retain" });

export function reportTranslation(
  { faults, notes }: Translation,
  generator: Instance,
  { findings }: MatchContext,
): void {
  for (const fault of faults) findings.leave(generator, fault);
  for (const note of notes) findings.note(generator, note);
}

export function leaveUnlessOwnable(map: StoredMap, owned: OwnedKeys, about: Instance, context: MatchContext): void {
  const { findings, redactor, rules } = context;
  const name = redactor.quoted(map.version.name);
  const [fault] = keyNames(owned).flatMap((key) => keyFault(key) ?? []);
  if (fault) findings.leave(about, `A key of ${name} cannot be owned. ${fault} Rename it.`);
  if (rules.fixesType && map.version.type !== "json")
    findings.leave(
      about,
      `${name} is of type ${map.version.type}, which this store cannot change to a generated one. ` +
        "Import it by hand as a credhub_generic, or search other folders with --path.",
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
export function isWhole(
  { version }: StoredMap,
  { type, members }: Pick<Claim, "type" | "members">,
  { rules }: MatchContext,
) {
  if (version.type !== type) return false;
  const isField = (key: string) => Object.hasOwn(members, key) && members[key]?.key === key;
  return rules.fixesType || [...membersOf(version).keys()].every(isField);
}

/**
 * The claimed keys stop being free, and a whole claim takes every key. The generator is tied to the blocks that it
 * absorbs, so that a secret is never taken over in part.
 */
export function takeKeys(map: StoredMap, claim: Claim, context: MatchContext): Successor {
  const { type, generator, translation } = claim;
  const members = Object.entries(claim.members).flatMap(([field, member]) => (member ? [{ field, member }] : []));
  const keys = Object.fromEntries(members.map(({ field, member }) => [field, member.key]));
  const placed: OwnedKeys = type === "password" ? { type, key: keys.password ?? "" } : { type, fields: keys };
  const owned = isWhole(map, claim, context) ? undefined : placed;
  const absorbs = [...(claim.absorbs ?? []), ...(map.writer ? [map.writer] : [])];

  for (const { member } of members) map.free.delete(member);
  if (owned) leaveUnlessOwnable(map, owned, generator, context);
  else map.free.clear();
  for (const other of absorbs) context.findings.tie(generator, other);
  reportTranslation(translation, generator, context);
  const layout =
    type === "password" || type === "user"
      ? []
      : members.flatMap(({ field, member }) => lineBreakNotes(type, field, textOf(member)));
  const gained = owned ? [] : (fieldsOfType[type] ?? []).filter((field) => !(field in keys));
  for (const note of [...layout, ...gained.map((key) => `Its next version will also have the key "${key}".`)])
    context.findings.note(generator, note);
  return {
    type,
    predecessor: generator,
    absorbs,
    arrival: "import",
    name: map.version.name,
    owned,
    arguments: {
      ...translation.arguments,
      ...destroyArgument(map),
      ...(!owned && metadataArgument(map.version, generator, context)),
    },
    // The "ca" of a certificate is left out, because it is another generator's value.
    fields: new Map(
      members.flatMap(({ field, member }) => (member.generated && field !== "ca" ? [[member.generated, field]] : [])),
    ),
  };
}
