import { hasLiteral } from "../hosts/hcl/write.js";
import { keyNames } from "../secrets/owned-keys.js";
import { type Role, roleOf, secretNameOf } from "./old-blocks.js";
import type { Uses } from "./references.js";
import { type Instance, partsOf, textIn, textsIn } from "./state.js";
import { compareWithState, pinnedVersionOf, type StoredSecrets, type StoredVersion } from "./stored.js";
import { certificateClaims, claimKeyPair, claimPassword } from "./successors/generated.js";
import { claimRemainder, noteOtherCopies, type Originals } from "./successors/remainder.js";
import { reportTranslation, type StoredMap, storedMapOf } from "./successors/stored-map.js";
import type { MatchContext, Successor } from "./successors/successor.js";
import { createMover, movedShapeOf } from "./successors/unstored.js";

/** The inventory is all that is known of one state and of the secrets that it touches. */
interface Inventory {
  instances: Instance[];
  stored: StoredSecrets;
  /** The secrets at the paths that the user gave are listed here by `rules.nameKey`. */
  searched: Set<string>;
  uses: Uses;
  /** Values that only state holds are moved to this folder. Without a folder, their blocks stay. */
  storeUnder: string | undefined;
}

/**
 * A Vault block is matched only with a secret that is surely the one it writes or reads. Without one, the block is
 * recorded as staying.
 */
function versionOf(instance: Instance, { stored }: Inventory, context: MatchContext): StoredVersion | undefined {
  const { rules, findings, redactor } = context;
  const name = secretNameOf(instance);
  const found = stored.get(rules.nameKey(name));
  if (!found) throw new Error("A Vault block was matched before its secret had been read.");
  const { fault, note }: { fault?: string; note?: string } =
    "fault" in found ? found : compareWithState(instance, found, rules);
  if (note) findings.note(instance, `${redactor.quoted(name)} ${note}`);
  if (fault) findings.leave(instance, `${redactor.quoted(name)} ${fault}`);
  return fault || "fault" in found ? undefined : found;
}

/** A lower rank is better. A secret that this state writes comes first, and then one whose type is not general. */
function rank({ writer, version }: StoredMap): number {
  const hasGeneralType = version.type === "json" || version.type === "value";
  return (writer ? 0 : 2) + (hasGeneralType ? 1 : 0);
}

/** The better secrets come first, because a generator goes to the first one that holds its value. */
function mapsIn(inventory: Inventory, context: MatchContext): StoredMap[] {
  const { rules, findings, redactor } = context;
  const managers = new Map<string, Instance>();
  for (const ours of inventory.instances.filter(({ type }) => type.startsWith("credhub_")))
    managers.set(rules.nameKey(textIn(ours, "name")), ours);
  const isManagedBy = (manager: Instance, name: string) =>
    `${redactor.address(manager)} manages ${redactor.quoted(name)} too. Keep one of the two.`;

  const searched = [...inventory.searched].flatMap((key) => {
    const found = inventory.stored.get(key);
    return found && !("fault" in found) ? [{ key, map: storedMapOf(found, undefined, context) }] : [];
  });
  for (const { key, map } of searched) {
    const manager = managers.get(key);
    for (const { generated } of map.free)
      if (manager && generated) findings.leave(generated.generator, isManagedBy(manager, map.version.name));
  }

  const maps: StoredMap[] = [];
  for (const writer of inventory.instances.filter((instance) => roleOf(instance) === "writer")) {
    const name = secretNameOf(writer);
    const rival = managers.get(rules.nameKey(name));
    if (rival) findings.leave(writer, isManagedBy(rival, name));
    if (rival && roleOf(rival)) findings.tie(writer, rival);
    managers.set(rules.nameKey(name), writer);
    const version = versionOf(writer, inventory, context);
    if (version) maps.push(storedMapOf(version, writer, context));
  }
  maps.push(...searched.flatMap(({ key, map }) => (managers.has(key) ? [] : [map])));
  return maps.sort((one, other) => rank(one) - rank(other));
}

/**
 * Each generator goes to the first secret that holds all of its value. Certificates are claimed before keys, so that a
 * certificate's key is not taken for a key pair of its own.
 */
function claimGenerated(maps: StoredMap[], inventory: Inventory, context: MatchContext) {
  const others = [...inventory.stored.values()].flatMap((found) => ("fault" in found ? [] : [found]));
  const versions = new Set([...maps.map(({ version }) => version), ...others]);
  const claims = [
    { role: "certificate", claim: certificateClaims(inventory.instances, [...versions], context) },
    { role: "key", claim: claimKeyPair },
    { role: "password", claim: claimPassword },
  ];
  const successors: Successor[] = [];
  const claimed = new Set<Instance>();
  const originals: Originals = new Map();

  for (const { role, claim } of claims) {
    for (const map of maps) {
      const members = [...map.free];
      for (const generator of members.flatMap(({ generated }) => generated?.generator ?? [])) {
        if (roleOf(generator) !== role || claimed.has(generator)) continue;
        const successor = claim(map, generator, context);
        if (!successor) continue;
        successors.push(successor);
        for (const instance of [generator, ...successor.absorbs]) claimed.add(instance);
        for (const [generated, field] of successor.fields) {
          const { value } = members.find((member) => member.generated === generated && !map.free.has(member)) ?? {};
          originals.set(generated, [...(originals.get(generated) ?? []), { successor, field, value }]);
        }
      }
    }
  }
  return { successors, claimed, originals };
}

function claimUnstored(claimed: Set<Instance>, inventory: Inventory, context: MatchContext): Successor[] {
  const { instances, storeUnder, stored, uses } = inventory;
  const generators = instances.filter(
    (instance) => (roleOf(instance) === "password" || roleOf(instance) === "key") && !claimed.has(instance),
  );
  const usesOf = (generator: Instance) => uses.get(generator.block) ?? [];
  if (storeUnder === undefined) {
    // Without this, the report would advise --store-under for a value that could not be moved either.
    for (const each of generators) reportTranslation(movedShapeOf(each, usesOf(each)).translation, each, context);
    return [];
  }
  const move = createMover(storeUnder, stored.keys(), context);
  return generators.map((generator) => move(generator, usesOf(generator)));
}

function claimReaders(inventory: Inventory, context: MatchContext): Successor[] {
  return inventory.instances.flatMap((reader): Successor[] => {
    const version = roleOf(reader) === "reader" && versionOf(reader, inventory, context);
    if (!version) return [];
    const pinned = pinnedVersionOf(reader);
    if (reader.type === "data.vault_kv_secret_v2")
      context.findings.note(reader, "Its successor follows the current version. If it sets version, add cred_id.");
    const read = { name: version.name, arguments: pinned ? { cred_id: String(pinned) } : {} };
    return [{ type: "json", predecessor: reader, absorbs: [], arrival: "read", ...read, fields: new Map() }];
  });
}

/**
 * The successors are only proposals. Each block that must stay is recorded in `context.findings`, and the caller has
 * to drop the successors of those blocks.
 */
export function matchInventory(inventory: Inventory, context: MatchContext): Successor[] {
  const maps = mapsIn(inventory, context);
  const { successors: generators, claimed, originals } = claimGenerated(maps, inventory, context);
  const remainders = maps.flatMap((map) => {
    if (map.writer) return claimRemainder(map, map.writer, originals, context);
    noteOtherCopies(map, context);
    return [];
  });
  const unstored = claimUnstored(claimed, inventory, context);
  const successors = [...generators, ...unstored, ...remainders, ...claimReaders(inventory, context)];

  checkSuccessors(successors, inventory, context);
  return successors;
}

const whyUnreplaced: Partial<Record<Role, string>> = {
  password: "No secret holds its value. To store it, give a folder with --store-under; to search more, give --path.",
  key: "No secret holds this key pair. To store it, give a folder with --store-under; to search more, give --path.",
  certificate: "No secret holds it together with its private key. Store both in one secret, or search with --path.",
  request:
    "No certificate that can be taken over was issued for it. " +
    'Pass it the key through a write-only argument, which "credhub-tf bridge" adds.',
};

/** A block stays if an instance has no successor, or if something uses a value of it that the successor lacks. */
function leaveUnreplaced(successors: Successor[], instances: Instance[], uses: Uses, { findings }: MatchContext): void {
  const replaced = new Set(successors.flatMap(({ predecessor, absorbs }) => [predecessor, ...absorbs]));
  for (const instance of instances) {
    const role = roleOf(instance);
    if (role && !replaced.has(instance))
      findings.leaveOtherwise(instance, whyUnreplaced[role] ?? "No successor was found. Replace it by hand.");
  }
  const offered = new Set(successors.flatMap(({ fields }) => [...fields.keys()]));
  for (const { place, generated } of [...uses.values()].flat())
    if (generated && replaced.has(generated.generator) && !offered.has(generated))
      findings.leave(
        generated.generator,
        `${place} uses its ${generated.attributes[0]}, which the store would not have. ` +
          "Compute that from another attribute, or drop it, and apply.",
      );
}

/** A block stays if printing its successor would show a secret, or if HCL cannot spell one of its texts exactly. */
function leaveUnlessPrintable(
  instance: Instance,
  texts: Record<string, unknown>,
  { redactor, findings }: MatchContext,
) {
  for (const [what, value] of Object.entries(texts)) {
    const reason = redactor.whyUnprintable(textsIn(value));
    if (reason) findings.leave(instance, `Its ${what} ${reason}`);
    else if (!textsIn(value).every(hasLiteral))
      findings.leave(
        instance,
        `Its ${what} is not in Unicode's composed form, so HCL cannot spell it. Rewrite it in that form (NFC).`,
      );
  }
}

/** These arguments hold only this provider's own words, or were checked when they were made. */
const uncheckedArguments = /^(type|cred_id|on_destroy|rotation_triggers|metadata|key_algorithm|(extended_)?key_usage)$/;

/** These checks need all the successors. Each block that fails one is recorded in `context.findings`. */
function checkSuccessors(successors: Successor[], { instances, uses }: Inventory, context: MatchContext): void {
  leaveUnreplaced(successors, instances, uses, context);
  for (const instance of instances.filter(roleOf)) {
    if (instance.isDoomed) context.findings.leave(instance, "It is tainted or deposed. Apply or untaint it first.");
    leaveUnlessPrintable(instance, { address: partsOf(instance).map(({ name, key }) => [name, key]) }, context);
  }
  for (const { predecessor, name, owned, arguments: given } of successors) {
    const stated = Object.entries(given).filter(([argument]) => !uncheckedArguments.test(argument));
    const texts = { "secret's name": name, "secret's key": owned && keyNames(owned), ...Object.fromEntries(stated) };
    leaveUnlessPrintable(predecessor, texts, context);
  }
}
