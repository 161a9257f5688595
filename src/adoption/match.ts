import { hasLiteral } from "../hosts/hcl/write.js";
import type { SecretVersion } from "../secrets/credential.js";
import { keyNames } from "../secrets/owned-keys.js";
import { type Role, roleOf, secretNameOf } from "./old-blocks.js";
import { type Instance, partsOf, textIn, textsIn } from "./state.js";
import { mismatchOf, type StoredSecrets } from "./stored.js";
import { certificateClaims } from "./successors/certificates.js";
import { claimKeyPair, claimPassword } from "./successors/generated.js";
import { type Home, homeOf } from "./successors/home.js";
import { claimRemainder, noteStrays, type Originals } from "./successors/remainder.js";
import type { Matching, Successor } from "./successors/successor.js";
import { mover } from "./successors/unstored.js";
import type { Uses } from "./uses.js";

export interface Estate {
  instances: Instance[];
  stored: StoredSecrets;
  /** The store's keys for the names at the paths that the user gave. */
  searched: Set<string>;
  uses: Uses;
  /** The folder for values that only state holds. */
  storeUnder: string | undefined;
}

const homeless: Partial<Record<Role, string>> = {
  password: "No secret holds its value. To store it, give a folder with --store-under; to search more, give --path.",
  key: "No secret holds this key pair. To store it, give a folder with --store-under; to search more, give --path.",
  certificate: "No secret holds it together with its private key. Store both in one secret, or search with --path.",
  request: "No certificate that can be taken over was issued for it.",
};

/** The version that a Vault block writes or reads, unless the store has none that is surely the same. */
function versionOf(instance: Instance, { stored }: Estate, matching: Matching): SecretVersion | undefined {
  const { rules, verdicts, discretion } = matching;
  const name = secretNameOf(instance);
  const found = stored.get(rules.nameKey(name)) ?? { fault: "was not read." };
  const fault = "fault" in found ? found.fault : mismatchOf(instance, found, rules);
  if (fault) verdicts.leave(instance, `${discretion.quoted(name)} ${fault}`);
  return fault || "fault" in found ? undefined : found;
}

/** The secrets that can take a generator in, the better ones first: those of this state, and then those with a type. */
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
  const rank = ({ writer, version }: Home) => (writer ? 0 : 2) + (["json", "value"].includes(version.type) ? 1 : 0);
  return homes.sort((one, other) => rank(one) - rank(other));
}

/** Gives each generator to the first secret that holds all of its value. A certificate comes before its bare key. */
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
        const successor = roleOf(generator) === role && !claimed.has(generator) && claim(home, generator, matching);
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
  const move = mover(storeUnder, stored.keys(), matching);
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

/** A block stays if an instance has no successor, or if something uses a value of it that the successor lacks. */
function requireReplaced(successors: Successor[], { instances, uses }: Estate, { verdicts }: Matching): void {
  const replaced = new Set(successors.flatMap(({ namesake, absorbs }) => [namesake, ...absorbs]));
  for (const instance of instances) {
    const role = roleOf(instance);
    if (role && !replaced.has(instance)) verdicts.leaveOtherwise(instance, homeless[role] ?? "Nothing can replace it.");
  }
  const offered = new Set(successors.flatMap(({ fields }) => [...fields.keys()]));
  for (const { place, product } of [...uses.values()].flat())
    if (product && replaced.has(product.generator) && !offered.has(product))
      verdicts.leave(product.generator, `${place} uses its ${product.attributes[0]}, which the store would not have.`);
}

/** A block stays if its successor could not be written without a secret, or without changing a text. */
function requirePrintable(instance: Instance, texts: Record<string, unknown>, { discretion, verdicts }: Matching) {
  for (const [what, value] of Object.entries(texts)) {
    const objection = discretion.objectionTo(textsIn(value));
    if (objection) verdicts.leave(instance, `Its ${what} ${objection}`);
    else if (!textsIn(value).every(hasLiteral))
      verdicts.leave(instance, `Its ${what} is not in Unicode's composed form, so HCL cannot spell it.`);
  }
}

/** These arguments hold only this provider's own words, or were checked when they were made. */
const uncheckedArguments = /^(type|on_destroy|rotation_triggers|metadata|key_algorithm|(extended_)?key_usage)$/;

/** Works out which resources would replace the old blocks, and tells `matching.verdicts` which blocks must stay. */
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

  requireReplaced(successors, estate, matching);
  for (const instance of estate.instances.filter(roleOf)) {
    if (instance.isDoomed) matching.verdicts.leave(instance, "It is tainted or deposed. Apply or untaint it first.");
    requirePrintable(instance, { address: partsOf(instance).map(({ name, key }) => [name, key]) }, matching);
  }
  for (const { namesake, name, owned, arguments: given } of successors) {
    const stated = Object.entries(given).filter(([argument]) => !uncheckedArguments.test(argument));
    const texts = { "secret's name": name, "secret's key": owned && keyNames(owned), ...Object.fromEntries(stated) };
    requirePrintable(namesake, texts, matching);
  }
  return successors;
}
