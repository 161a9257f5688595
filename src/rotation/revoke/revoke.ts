import { isUndeliveredFrom, readAdvisory, undeliveredSince } from "../../managed/advisory.js";
import { format2KeysTrash } from "../../managed/format-2.js";
import { updateKeys } from "../../managed/keys/merge.js";
import { findOwner, parseOwners, withOwner } from "../../managed/keys/owners.js";
import { holdSame, isSameMember, type Members, memberOf, membersOf, project } from "../../managed/keys/projection.js";
import { type KeysRequest, requireNoOwners, requireOrdinaryName } from "../../managed/requests.js";
import { recordRevocations } from "../../managed/revocations.js";
import { forgetVersions, type ManagedSecret } from "../../managed/secret.js";
import type { Snapshot } from "../../managed/snapshot.js";
import { ownersOf } from "../../managed/whole.js";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { describeKeys, formatPlacement, keyNames } from "../../secrets/owned-keys.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { orForbidden, orMissing, StoreError } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { KeptVersion } from "../../stores/store.js";
import { choose, requireNoLeakInUse, valueIn, valuesInUse } from "./choose.js";
import { type Copy, findCopies, type Search } from "./copies.js";
import { essenceOf, finderOf, secretTextsOf } from "./values.js";

export interface RevokeRequest extends KeysRequest {
  /** Without versions, every earlier value is revoked. */
  versions?: string[] | undefined;
  /** A value that was written after this time may stay in use. Without it, only the current one may. */
  leakedAt?: number | undefined;
  /** Copies in other secrets are looked for below these paths. */
  paths?: string[] | undefined;
  /** A forced revocation goes ahead even if other keys of a map lose earlier values by it, or a leak is not over. */
  force?: boolean | undefined;
  dryRun?: boolean | undefined;
}

interface RevokedVersion {
  id: string;
  /** People know the version by this part of its id. */
  version: string;
  place: "history" | "staged" | "trash";
  /** A version that the store could not destroy is refused by its record. A dry run cannot tell, and has null. */
  destroyed: boolean | null;
}

/** What else the versions of a map hold. */
export interface OtherKeys {
  /** Other versions have the same values of these keys. */
  unharmed: string[];
  /** These keys had a value that no other version has. */
  losing: string[];
}

export interface Revocation extends Search {
  name: string;
  keys: string | null;
  revoked: RevokedVersion[];
  other_keys: OtherKeys;
  /** These versions were named, and were destroyed, revoked or pruned before. */
  already_gone: string[];
  /** The earlier versions with these ids are still in use, and were written after the leak. */
  kept: string[];
  /** The store hid the values of these deleted versions, so they may hold a revoked one. */
  not_compared: string[];
  /** Some consumers lack the current version, and may still accept a revoked value. */
  undelivered: boolean;
}

/** A name under which the secret has versions: its own, or that of a sibling with staged ones. */
interface Holder {
  name: string;
  kept: KeptVersion[];
}

async function readHolders({ store, name, nextName, owned }: ManagedSecret, opensTrash: boolean) {
  const own = { name, kept: await store.keptVersions(name, { opensTrash }) };
  const siblings: Holder[] = [];
  // Format 2 staged the keys of all owners in the sibling of the whole map.
  for (const sibling of [nextName, ...(owned ? [nextNameOf(name)] : [])].filter((each) => !store.rules.nameFault(each)))
    siblings.push({ name: sibling, kept: await store.keptVersions(sibling, { opensTrash }) });
  return { own, siblings };
}

const versionsIn = (kept: KeptVersion[]) => kept.flatMap(({ version }) => version ?? []);

function otherKeysIn({ owned }: ManagedSecret, going: SecretVersion[], staying: SecretVersion[]): OtherKeys {
  const own = owned ? keyNames(owned) : [];
  const others = owned ? going.flatMap((version) => [...membersOf(version)].filter(([key]) => !own.includes(key))) : [];
  const isLost = ([key, member]: (typeof others)[number]) =>
    member !== null && !staying.some((version) => isSameMember(memberOf(version, key), member));
  const losing = new Set(others.filter(isLost).map(([key]) => key));
  const unharmed = new Set(others.map(([key]) => key).filter((key) => !losing.has(key)));
  return { unharmed: [...unharmed].sort(), losing: [...losing].sort() };
}

/** Works out which versions a request revokes, and refuses it if one of their values is in use. */
async function planRevocation(secret: ManagedSecret, seen: Snapshot, request: RevokeRequest) {
  const { store, name, owned } = secret;
  const { versions = [], leakedAt, dryRun } = request;
  if (seen.pending && versions.length === 0) {
    throw new UserError(
      `${quoted(name)} has a staged version that is not published yet, so the value before it is still current, ` +
        "and nothing was revoked. Apply first, or name older versions with --version.",
    );
  }
  const { own, siblings } = await readHolders(secret, !dryRun);
  const all = [own, ...siblings].flatMap(({ kept }) => kept);
  if (all.length === 0 && !seen.current) throw seen.contents.absence;
  const inUse = await valuesInUse(secret, seen, own.kept);
  if (versions.length === 0) requireNoLeakInUse(secret, seen, versionsIn(all), inUse, leakedAt);
  const choice = await choose(secret, own.kept, versions, inUse);
  const used = new Set(inUse.map(({ version }) => essenceOf(version)));
  const isRevoked = (value: Credential | undefined) =>
    value !== undefined && (choice.essences?.has(essenceOf(value)) ?? !used.has(essenceOf(value)));
  // The newest version of a sibling that format 2 shared may hold what another owner has staged.
  const spared = owned && siblings.at(-1)?.kept.find(({ isDeleted }) => !isDeleted);
  const goes = (each: KeptVersion) =>
    each.version
      ? isRevoked(valueIn(secret, each.version)) && each !== spared
      : choice.hidden.has(each.id) || (!choice.essences && !owned);

  const copies = owned
    ? await Promise.all([name, nextNameOf(name)].map((map) => format2KeysTrash(store, map, owned)))
    : [];
  const valueOfCopy = (members: Members) => owned && project((key) => members.get(key), owned)?.credential;
  const going = all.filter(goes);
  const values = [
    ...going.map(({ version }) => valueIn(secret, version)),
    ...copies.flatMap((trash) => trash?.values.map(valueOfCopy).filter(isRevoked) ?? []),
  ];
  const staying = all.filter((each) => !goes(each));
  return {
    own,
    holders: [...siblings, own].map((holder) => ({ ...holder, going: holder.kept.filter(goes) })),
    going,
    staying,
    inUse,
    choice,
    isRevoked,
    values: values.filter((value) => value !== undefined),
    async purgeFormat2Copies() {
      const isKept = (members: Members) => !isRevoked(valueOfCopy(members));
      for (const trash of copies) if (trash && !trash.values.every(isKept)) await trash.keepOnly(isKept);
    },
  };
}

type Plan = Awaited<ReturnType<typeof planRevocation>>;

/**
 * The record of a map is brought up to date while its history is whole, so that the ids of the other keys stay as they
 * are. Trashed keys whose value is about to go are forgotten, or a restore would bring back an older one.
 */
async function settleKeys({ store, name, owned }: ManagedSecret, { own, going, staying }: Plan): Promise<void> {
  const hasOwners = (await ownersOf(store, name)).length > 0;
  if ((!owned && !hasOwners) || !own.kept.some((each) => going.includes(each)) || own.kept[0]?.isDeleted) return;
  const settling = updateKeys(store, name, (record) => {
    let { owners } = record;
    for (const owner of parseOwners(record.owners)) {
      const survives = ({ id }: { id: string }) => {
        const holder = going.find((each) => each.id === id);
        return !holder || versionsIn(staying).some((version) => holdSame(version, holder.version ?? null, owner.keys));
      };
      const trashed = findOwner(owners, owner.owned)?.trashed;
      if (trashed && !trashed.every(survives))
        owners = withOwner(owners, owner.owned, { trashed: trashed.filter(survives) });
    }
    return { ...record, owners };
  });
  await (hasOwners ? settling : orForbidden(settling));
}

/** A revocation ends the search for copies, so after a leak it waits until nothing depends on the old values. */
function requireLeakOver(name: string, copies: Copy[], isUndelivered: boolean): void {
  const holders = new Set(
    copies.filter(({ status }) => ["current", "staged"].includes(status)).map((copy) => copy.name),
  );
  if (holders.size === 0 && !isUndelivered) return;
  const cause = isUndelivered
    ? "no apply has brought the new value to every consumer, so one may still accept an earlier one. Apply first"
    : `an earlier value is still in use in ${[...holders].map(quoted).join(", ")}. Replace it there`;
  throw new UserError(`Nothing of ${quoted(name)} was revoked, because ${cause}, or add --force.`);
}

/** A version that was written after the first look is not known to be in use, and would pass for an earlier one. */
async function requireUnchanged(secret: ManagedSecret, seen: Snapshot): Promise<void> {
  const idsIn = ({ published, pending }: Snapshot) => String([published?.id, pending?.id, published?.transitional?.id]);
  if (idsIn(await secret.look({ staged: true, afresh: true })) === idsIn(seen)) return;
  throw new StoreError(
    "conflict",
    `${quoted(secret.name)} changed while it was read, so nothing was revoked. Run again.`,
  );
}

/** The secret's own versions go last, so that a run which stops halfway can still find the value. */
async function carryOut(secret: ManagedSecret, seen: Snapshot, plan: Plan): Promise<Set<string>> {
  const { store, name, owned } = secret;
  await requireUnchanged(secret, seen);
  await plan.purgeFormat2Copies();
  await settleKeys(secret, plan);
  const destroyed = new Set<string>();
  for (const holder of plan.holders.filter(({ going }) => going.length > 0))
    for (const id of await store.destroy(
      holder.name,
      holder.going.map((each) => each.id),
    ))
      destroyed.add(id);

  const map = await orMissing(store.read(name));
  const changedKeys = (version: SecretVersion | undefined) => {
    if (!version || (!owned && version.type !== "json")) return undefined;
    const keys = owned ? keyNames(owned) : [...membersOf(version).keys()].sort();
    return keys.filter((key) => !holdSame(version, map, [key]));
  };
  const revocations = plan.going
    .filter(({ id }) => !destroyed.has(id))
    .map(({ id, version }) => ({ id, keys: changedKeys(version) }));
  // A staged version that was overtaken is read by an id of its own.
  const { newest } = seen.stages;
  if (newest && plan.isRevoked(newest.version))
    revocations.push({ id: newest.entry.id, keys: owned && keyNames(owned) });
  await recordRevocations(store, name, revocations);
  forgetVersions(store);

  const now = await secret.look({ staged: true, afresh: true });
  const revokedValues = new Set(plan.values.map(essenceOf));
  if ([now.published, now.pending].some((version) => version && revokedValues.has(essenceOf(version)))) {
    throw new StoreError(
      "conflict",
      `Someone wrote a revoked value of ${quoted(name)} again while it was being revoked. Rotate it, and revoke again.`,
    );
  }
  return destroyed;
}

/**
 * Makes earlier values unusable for good, in every version of the secret that holds them. `beforeDestroying` is told
 * what else those versions hold.
 */
export async function revoke(
  secret: ManagedSecret,
  request: RevokeRequest,
  startProgress: StartProgress,
  beforeDestroying: (otherKeys: OtherKeys) => void = () => {},
): Promise<Revocation> {
  const { store, name, owned } = secret;
  requireOrdinaryName(name);
  await requireNoOwners(secret, request, "Choose one with --key, or add --whole to revoke earlier values of them all.");
  const seen = await secret.look({ staged: true, afresh: true });
  const plan = await planRevocation(secret, seen, request);
  const { going, staying, choice } = plan;
  const kept = choice.essences ? [] : plan.inUse.filter(({ version }) => version !== seen.published);

  const otherKeys = otherKeysIn(secret, versionsIn(going), versionsIn(staying));
  if (otherKeys.losing.length > 0 && !request.force && !request.dryRun) {
    throw new UserError(
      `The versions of ${quoted(name)} that hold this value are also the only ones with earlier values of ` +
        `${describeKeys(otherKeys.losing)}, which no rollback or restore could then bring back. So nothing was revoked. ` +
        "To go ahead, add --force.",
    );
  }
  beforeDestroying(otherKeys);

  // The search comes first, because afterwards nobody can say what the values were.
  const current = new Set(seen.published && !owned ? secretTextsOf(seen.published) : []);
  const texts = plan.values.flatMap(secretTextsOf).filter((text) => !current.has(text));
  const sought = {
    name,
    paths: request.paths,
    except: new Set(going.map(({ id }) => id)),
    fieldsHolding: finderOf(texts),
  };
  const search = texts.length > 0 ? await findCopies(store, sought, startProgress) : undefined;
  const { leakedAt } = request;
  const advisory = await readAdvisory(secret, seen);
  const undelivered =
    leakedAt === undefined ? undeliveredSince(advisory, seen) !== undefined : isUndeliveredFrom(leakedAt, advisory);
  if (leakedAt !== undefined && !request.force && !request.dryRun)
    requireLeakOver(name, search?.copies ?? [], undelivered);
  const destroyed = request.dryRun ? undefined : await carryOut(secret, seen, plan);

  const placeOf = (each: KeptVersion) =>
    each.isDeleted ? "trash" : plan.own.kept.includes(each) ? "history" : "staged";
  return {
    name,
    keys: owned ? formatPlacement(owned) : null,
    revoked: going.map((each) => ({
      id: each.id,
      version: store.rules.versionLabel(each.formerId ?? each.id) ?? each.id,
      place: placeOf(each),
      destroyed: destroyed?.has(each.id) ?? null,
    })),
    other_keys: otherKeys,
    already_gone: choice.gone,
    kept: kept.map(({ version }) => version.id),
    not_compared: staying.filter(({ version }) => !version).map(({ id }) => id),
    undelivered,
    ...(search ?? { copies: [], searched: [], not_searched: [] }),
  };
}
