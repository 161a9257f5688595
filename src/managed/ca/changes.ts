import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { isSameCertificate, isSignedBy, sha256Of } from "../../secrets/inspection.js";
import { Queue } from "../../secrets/queue.js";
import { authorityRecordNameOf, nextNameOf } from "../../secrets/reserved-names.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { causeOf, conflict, hasCode, orForbidden, orUnreadable, StoreError } from "../../stores/errors.js";
import type { Store } from "../../stores/store.js";
import type { AuthorityRecord, ReplacedVersion } from "../record.js";
import type { ManagedSecret } from "../secret.js";
import { type Access, isRecipe, type NewValue, type RemovalMethod, reachable } from "../slot.js";
import type { Snapshot } from "../snapshot.js";
import {
  type Dependence,
  findLeaves,
  knownLeaves,
  type Leaf,
  leafCheck,
  leavesAmong,
  needing,
  secretOfLeaf,
  trustedVersions,
  versionsReplaced,
} from "./leaves.js";
import { isAuthority, readAuthority, updateAuthority } from "./record.js";

// Every write, publication and removal of a certificate passes through here, so that a stored leaf verifies against
// its CA's trust bundle at every moment. What protects a leaf is recorded ahead of the change, and tidied after it.

interface CertificateChange {
  /** The value is unknown where the store generates it by its own recipe. */
  value?: NewValue | undefined;
  /** Names the CA that signs the value, if a recipe does not. */
  signer?: string | undefined;
  isStaged?: boolean | null | undefined;
  /** The value comes back from the trash, and may have signed certificates before. */
  isRestore?: boolean;
}

const namesOf = (leaves: Leaf[]) => leaves.map(({ name }) => name);
const union = (...lists: string[][]) => [...new Set(lists.flat())];

/** Runs `write`, which gives the secret a new version. Any other secret than a certificate costs nothing more. */
export async function keepingTrust<Written extends SecretVersion | null>(
  secret: ManagedSecret,
  { published }: Snapshot,
  { value, signer: given, isStaged, isRestore }: CertificateChange,
  write: () => Promise<Written>,
): Promise<Written> {
  if (value?.type !== "certificate" && published?.type !== "certificate") return write();
  const { store, name, owned } = secret;
  const [recipe, copy] = value && isRecipe(value) ? [value, undefined] : [undefined, value];
  const named = recipe?.type === "certificate" ? recipe.parameters.ca : given;
  const signer = named ? withLeadingSlash(named) : undefined;
  const leaf = isStaged ? nextNameOf(name) : name;
  const isPublished = !isStaged && !owned;
  const isKept = published && copy && isSameCertificate(published, copy);
  const old = isPublished && !isKept && isAuthority(published) ? published : undefined;

  // A store that links certificates to their CAs still knows nothing of those in keys.
  if (signer && (owned || !store.authorities)) await enlist(secret, signer, leaf);
  if (old) await keepTrusted(secret, old, needing(old, copy));
  const written = await write();
  if (!written) return written;

  await afterwards(secret, async () => {
    if (old) await tidyReplaced(store, written, await knownLeaves(store, name));
    const isNewKey = !isRestore && !isKept && written.records?.recipe && !written.records.isRollback;
    if (isPublished && isNewKey && isAuthority(written)) await startList(store, written);
    if (signer && !copy) await catchUp(store, signer, leaf, written);
    if (signer) await release(store, signer, name);
    await finishRemovals(store);
  });
  return written;
}

async function afterwards({ access: { warn }, name }: ManagedSecret, work: () => Promise<void>): Promise<void> {
  await work().catch((error: unknown) => {
    if (!warn) throw error;
    warn(`A CA that ${quoted(name)} no longer needs may stay in use for longer. ${causeOf(error)}`);
  });
}

/** A command has no `warn`, and shows the text as a notice. */
const advise = ({ warn, store }: Access, text: string) =>
  warn ? warn(text) : store.notify?.("A step was left undone", text);

const grantOnRecord = (ca: string) => `Let this identity read and write ${quoted(authorityRecordNameOf(ca))}.`;

/** Signing takes only the grant to read a CA. A leaf that may not join its list is left for the search to find. */
async function enlist({ store, name, access }: ManagedSecret, ca: string, leaf: string): Promise<void> {
  if ((await readAuthority(store, ca)).leaves?.includes(leaf) || !(await orUnreadable(store.readOnce(ca)))) return;
  const listing = updateAuthority(store, ca, (record) => ({ ...record, leaves: union(record.leaves ?? [], [leaf]) }));
  if ((await orForbidden(listing)) === null)
    advise(access, `${quoted(name)} is not on its CA's list of leaves. ${grantOnRecord(ca)}`);
}

/** A new key has signed nothing, so from now on the list has all its leaves. */
export async function startList(store: Store, authority: SecretVersion): Promise<void> {
  const generated = { listedSince: sha256Of(authority), recipe: authority.records?.recipe };
  if (!store.authorities)
    await orForbidden(updateAuthority(store, authority.name, (record) => ({ ...record, ...generated })));
}

function withReplaced(record: AuthorityRecord, version: SecretVersion, leaves: string[], mayHaveOthers = false) {
  const [sha256, entries] = [sha256Of(version), record.replaced ?? []];
  const earlier = entries.find((entry) => entry.sha256 === sha256);
  const entry: ReplacedVersion = {
    id: version.id,
    sha256,
    leaves: union(earlier?.leaves ?? [], leaves),
    ...((mayHaveOthers || earlier?.mayHaveOthers) && { mayHaveOthers: true }),
  };
  return { ...record, replaced: [entry, ...entries.filter((other) => other !== earlier)] };
}

async function keepTrusted({ store, name, access }: ManagedSecret, old: SecretVersion, depends: Dependence) {
  const { leaves, mayHaveOthers } = await findLeaves(store, old, depends);
  const isNeeded = leaves.length > 0 || mayHaveOthers;
  // An entry without leaves is written too, for those that are being issued at this moment.
  await updateAuthority(store, name, (record) => withReplaced(record, old, namesOf(leaves), mayHaveOthers)).catch(
    (error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
      if (!isNeeded) return;
      throw new StoreError(
        "forbidden",
        `Stored certificates may depend on the CA ${quoted(name)}, and its old version could not be kept in the trust ` +
          `bundle, so nothing was written. ${grantOnRecord(name)} Or use "credhub-tf rotate-ca".`,
      );
    },
  );
  if (!mayHaveOthers) return;
  advise(
    access,
    `Not every place could be searched for certificates that ${quoted(name)} has signed, so its old version stays in ` +
      `the trust bundle. To end that, run: credhub-tf rotate-ca ${printable(shellWord(name))} --step retire`,
  );
}

/**
 * Reduces each replaced version's leaves to those that still need it, after adding `candidates`, and forgets a version
 * that has none. `isEverything` says that no leaf can be elsewhere. The result is the leaves that remain.
 */
export async function tidyReplaced(store: Store, current: SecretVersion, candidates: string[], isEverything = false) {
  const { replaced = [] } = await readAuthority(store, current.name, { afresh: true });
  const remaining = new Map<string, Leaf[]>();
  for (const { entry, version } of await versionsReplaced(store, current, replaced)) {
    const names = [...entry.leaves, ...candidates];
    remaining.set(entry.sha256, await leavesAmong(store, current.name, names, needing(version, current)));
  }
  function tidied(entry: ReplacedVersion): ReplacedVersion[] {
    const seen = replaced.find(({ sha256 }) => sha256 === entry.sha256);
    if (!seen) return [entry];
    const [{ mayHaveOthers, ...rest }, found] = [entry, remaining.get(entry.sha256)];
    const added = entry.leaves.filter((name) => !seen.leaves.includes(name));
    const leaves = union(namesOf(found ?? []), added);
    if (found && mayHaveOthers && !isEverything) return [{ ...entry, leaves }];
    return found && leaves.length > 0 ? [{ ...rest, leaves }] : [];
  }
  if (replaced.length > 0)
    await updateAuthority(store, current.name, (record) => ({ ...record, replaced: record.replaced?.flatMap(tidied) }));
  return [...remaining.values()].flat();
}

/** The CA may have been replaced between signing a leaf and storing it, too late to find it. */
async function catchUp(store: Store, ca: string, leaf: string, written: SecretVersion): Promise<void> {
  const current = await orUnreadable(store.readOnce(ca, { afresh: true }));
  if (!current || isSignedBy(written, current)) return;
  for await (const version of reachable(store.earlier(current))) {
    if (!isSignedBy(written, version)) continue;
    if (current.transitional && isSameCertificate(version, current.transitional)) return;
    return updateAuthority(store, ca, (record) => withReplaced(record, version, [leaf]));
  }
}

/** Takes a secret off the lists of the replaced versions that it no longer needs, which spares readers a look at it. */
async function release(store: Store, ca: string, name: string): Promise<void> {
  const isOwn = (leaf: string) => store.rules.nameKey(secretOfLeaf(leaf)) === store.rules.nameKey(name);
  const entries = (await readAuthority(store, ca)).replaced?.filter(({ leaves }) => leaves.some(isOwn)) ?? [];
  const current = entries.length > 0 ? await orUnreadable(store.readOnce(ca)) : null;
  for (const { entry, version } of current ? await versionsReplaced(store, current, entries) : []) {
    const needs = await leavesAmong(store, ca, entry.leaves.filter(isOwn), needing(version, current ?? undefined));
    if (needs.length > 0) continue;
    const without = (found: ReplacedVersion) => {
      if (found.sha256 !== entry.sha256) return [found];
      const leaves = found.leaves.filter((leaf) => !isOwn(leaf));
      return leaves.length > 0 || found.mayHaveOthers ? [{ ...found, leaves }] : [];
    };
    await orForbidden(
      updateAuthority(store, ca, (record) => ({ ...record, replaced: record.replaced?.flatMap(without) })),
    );
  }
}

/** A map stays on the list for as long as it is there, since other keys may hold a leaf too. */
async function delist({ store, name, owned }: ManagedSecret, ca: string): Promise<void> {
  const isOther = (leaf: string) => store.rules.nameKey(secretOfLeaf(leaf)) !== store.rules.nameKey(name);
  if (owned && (await orUnreadable(store.read(name)))) return;
  await orForbidden(updateAuthority(store, ca, (record) => ({ ...record, leaves: record.leaves?.filter(isOther) })));
}

/** For each run, the removals of CAs that wait for their leaves. One resolves with true once it is done. */
const waitingRemovals = new WeakMap<Store, { removals: Set<() => Promise<boolean>>; queue: Queue }>();

async function finishRemovals(store: Store): Promise<void> {
  const waiting = waitingRemovals.get(store);
  await waiting?.queue.run(async () => {
    // The removal of an intermediate can free its root.
    for (let count = Infinity; waiting.removals.size < count; ) {
      count = waiting.removals.size;
      for (const removal of waiting.removals) if (await removal()) waiting.removals.delete(removal);
    }
  }, "");
}

/**
 * Runs `remove`, unless the secret is a CA that stored certificates depend on, and resolves with those. Hosts may
 * destroy a CA before its leaves are destroyed or move to another, so the removal then waits, and the last of them to
 * go in this run completes it. If one stays, so does the CA.
 */
export async function removeUnlessNeeded(
  secret: ManagedSecret,
  { published, current }: Snapshot,
  { how, signer: given }: { how: RemovalMethod; signer: string | undefined },
  remove: () => Promise<void>,
): Promise<Leaf[]> {
  const { store, name, owned } = secret;
  if (current?.type !== "certificate") return remove().then(() => []);
  const authority = !owned && isAuthority(published) ? published : undefined;
  const named = given || current.records?.recipe?.ca;
  const signer = named ? withLeadingSlash(named) : undefined;

  async function removeNow(): Promise<void> {
    await remove();
    await afterwards(secret, async () => {
      // A rotation goes on after a restore.
      const left = ({ transitional }: AuthorityRecord) => (how === "trash" ? { transitional } : {});
      if (authority) await orForbidden(updateAuthority(store, name, left));
      if (signer) await delist(secret, signer).then(() => release(store, signer, name));
    });
  }

  const trusted = authority ? await trustedVersions(store, authority, { afresh: true }) : [];
  const depends: Dependence = (leaf) => trusted.some((version) => needing(version)(leaf));
  let leaves = authority ? (await findLeaves(store, authority, depends)).leaves : [];
  if (!authority || leaves.length === 0) await removeNow();
  else {
    const waiting = waitingRemovals.get(store) ?? { removals: new Set(), queue: new Queue() };
    waitingRemovals.set(store, waiting);
    waiting.removals.add(async () => {
      const check = leafCheck(store, name, depends);
      while (leaves[0] && !(await check(leaves[0].name))) leaves = leaves.slice(1);
      if (leaves.length > 0) return false;
      if (!isSameCertificate(await store.read(name), authority)) throw conflict(name, authority.id);
      return removeNow().then(() => true);
    });
  }
  await afterwards(secret, () => finishRemovals(store));
  return leaves;
}
