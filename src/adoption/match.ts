import type { SecretVersion } from "../secrets/credential.js";
import { checkSuccessors } from "./final-checks.js";
import { roleOf, secretNameOf } from "./old-blocks.js";
import { type Instance, textIn } from "./state.js";
import { mismatchOf, type StoredSecrets } from "./stored.js";
import { certificateClaims } from "./successors/certificates.js";
import { claimKeyPair, claimPassword } from "./successors/generated.js";
import { type Home, homeOf } from "./successors/home.js";
import { claimRemainder, noteStrays, type Originals } from "./successors/remainder.js";
import type { Matching, Successor } from "./successors/successor.js";
import { createMover } from "./successors/unstored.js";
import type { Uses } from "./uses.js";

/** The estate is all that is known of one state and of the secrets that it touches. */
interface Estate {
  instances: Instance[];
  stored: StoredSecrets;
  /** The secrets at the paths that the user gave are listed here by `rules.nameKey`. */
  searched: Set<string>;
  uses: Uses;
  /** Values that only state holds are moved to this folder. Without a folder, their blocks stay. */
  storeUnder: string | undefined;
}

/**
 * A Vault block is matched only with a stored version that is surely the one it writes or reads. Without one, the block
 * is recorded as staying.
 */
function versionOf(instance: Instance, { stored }: Estate, matching: Matching): SecretVersion | undefined {
  const { rules, verdicts, discretion } = matching;
  const name = secretNameOf(instance);
  const found = stored.get(rules.nameKey(name)) ?? { fault: "was not read." };
  const fault = "fault" in found ? found.fault : mismatchOf(instance, found, rules);
  if (fault) verdicts.leave(instance, `${discretion.quoted(name)} ${fault}`);
  return fault || "fault" in found ? undefined : found;
}

/** A lower rank is better. A secret that this state writes comes first, and then one whose type is not general. */
function rank({ writer, version }: Home): number {
  const hasGeneralType = version.type === "json" || version.type === "value";
  return (writer ? 0 : 2) + (hasGeneralType ? 1 : 0);
}

/** The better homes come first, because a generator goes to the first one that holds its value. */
function homesIn(estate: Estate, matching: Matching): Home[] {
  const { rules, verdicts, discretion } = matching;
  const managers = new Map<string, Instance>();
  for (const ours of estate.instances.filter(({ type }) => type.startsWith("credhub_")))
    managers.set(rules.nameKey(textIn(ours, "name")), ours);
  const isManagedBy = (manager: Instance, name: string) =>
    `${discretion.address(manager)} manages ${discretion.quoted(name)} too. Keep one of the two.`;

  const searched = [...estate.searched].flatMap((key) => {
    const found = estate.stored.get(key);
    return found && !("fault" in found) ? [{ key, home: homeOf(found, undefined, matching) }] : [];
  });
  for (const { key, home } of searched) {
    const manager = managers.get(key);
    for (const { product } of home.free)
      if (manager && product) verdicts.leave(product.generator, isManagedBy(manager, home.version.name));
  }

  const homes: Home[] = [];
  for (const writer of estate.instances.filter((instance) => roleOf(instance) === "writer")) {
    const name = secretNameOf(writer);
    const rival = managers.get(rules.nameKey(name));
    if (rival) verdicts.leave(writer, isManagedBy(rival, name));
    if (rival && roleOf(rival)) verdicts.tie(writer, rival);
    managers.set(rules.nameKey(name), writer);
    const version = versionOf(writer, estate, matching);
    if (version) homes.push(homeOf(version, writer, matching));
  }
  homes.push(...searched.flatMap(({ key, home }) => (managers.has(key) ? [] : [home])));
  return homes.sort((one, other) => rank(one) - rank(other));
}

/**
 * Each generator goes to the first secret that holds all of its value. Certificates are claimed before keys, so that a
 * certificate's key is not taken for a key pair of its own.
 */
function claimGenerated(homes: Home[], estate: Estate, matching: Matching) {
  const others = [...estate.stored.values()].flatMap((found) => ("fault" in found ? [] : [found]));
  const versions = new Set([...homes.map(({ version }) => version), ...others]);
  const claims = [
    { role: "certificate", claim: certificateClaims(estate.instances, [...versions], matching) },
    { role: "key", claim: claimKeyPair },
    { role: "password", claim: claimPassword },
  ];
  const successors: Successor[] = [];
  const claimed = new Set<Instance>();
  const originals: Originals = new Map();

  for (const { role, claim } of claims) {
    for (const home of homes) {
      const members = [...home.free];
      for (const generator of members.flatMap(({ product }) => product?.generator ?? [])) {
        if (roleOf(generator) !== role || claimed.has(generator)) continue;
        const successor = claim(home, generator, matching);
        if (!successor) continue;
        successors.push(successor);
        for (const instance of [generator, ...successor.absorbs]) claimed.add(instance);
        for (const [product, field] of successor.fields) {
          const { value } = members.find((member) => member.product === product && !home.free.has(member)) ?? {};
          originals.set(product, [...(originals.get(product) ?? []), { successor, field, value }]);
        }
      }
    }
  }
  return { successors, claimed, originals };
}

function claimUnstored(claimed: Set<Instance>, estate: Estate, matching: Matching): Successor[] {
  const { instances, storeUnder, stored, uses } = estate;
  if (storeUnder === undefined) return [];
  const move = createMover(storeUnder, stored.keys(), matching);
  return instances
    .filter((instance) => (roleOf(instance) === "password" || roleOf(instance) === "key") && !claimed.has(instance))
    .map((generator) => move(generator, uses.get(generator.block) ?? []));
}

function claimReaders(estate: Estate, matching: Matching): Successor[] {
  return estate.instances.flatMap((reader): Successor[] => {
    const version = roleOf(reader) === "reader" && versionOf(reader, estate, matching);
    if (!version) return [];
    const { name } = version;
    return [{ type: "json", namesake: reader, absorbs: [], arrival: "read", name, arguments: {}, fields: new Map() }];
  });
}

/**
 * The successors are only proposals. Each block that must stay is recorded in `matching.verdicts`, and the caller has
 * to drop the successors of those blocks.
 */
export function matchEstate(estate: Estate, matching: Matching): Successor[] {
  const homes = homesIn(estate, matching);
  const { successors: generated, claimed, originals } = claimGenerated(homes, estate, matching);
  const remainders = homes.flatMap((home) => {
    if (home.writer) return claimRemainder(home, home.writer, originals, matching);
    noteStrays(home, matching);
    return [];
  });
  const unstored = claimUnstored(claimed, estate, matching);
  const successors = [...generated, ...unstored, ...remainders, ...claimReaders(estate, matching)];

  checkSuccessors(successors, estate.instances, estate.uses, matching);
  return successors;
}
