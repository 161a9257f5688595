import { tidyReplaced } from "../../managed/ca/changes.js";
import {
  type Dependence,
  describeLeaves,
  knownLeaves,
  type Leaf,
  leavesAmong,
  needing,
  secretOfLeaf,
  siftLeaves,
  trustBundleOf,
  versionsReplaced,
} from "../../managed/ca/leaves.js";
import { readAuthority } from "../../managed/ca/record.js";
import { ManagedSecret } from "../../managed/secret.js";
import { withLeadingSlash } from "../../secrets/credential.js";
import { isReservedName, nextNameOf, ownerOfNext } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import type { Authorities } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import { orUnreadable } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Store } from "../../stores/store.js";
import { namesToSearch } from "../inventory.js";
import { type Member, readHierarchy } from "./hierarchy.js";
import { perform } from "./perform.js";
import { type Dependent, refuseToRetire } from "./refusals.js";
import { generatedInto, onlyMount, searchAuthorities } from "./search.js";
import { siblingSteps } from "./sibling-steps.js";
import { nextStep, type Step, type StepName, type StepOptions } from "./steps.js";

interface StepRequest extends StepOptions {
  /** The next step is worked out, and not taken. */
  dryRun?: boolean | undefined;
  /** A store that has to be searched for certificates is searched only at or below these paths. */
  paths?: string[] | undefined;
}

/** Where a step finds certificates. */
interface Reach {
  authorities: Authorities;
  /** Only these paths were searched, so nothing is known of an unlisted certificate elsewhere. */
  searched: string[] | undefined;
  /** Lists the secrets in those paths, or in the whole store. */
  names(): Promise<string[]>;
}

async function reachOf(store: Store, authority: string, given: string[] | undefined, startProgress: StartProgress) {
  const { authorities, rotations } = store;
  const paths = given?.map(withLeadingSlash);
  if (authorities) {
    const names = () => (paths ? namesToSearch(store, paths) : store.list("/"));
    return { authorities, searched: undefined, names } satisfies Reach;
  }
  if (!rotations) throw new UserError("This store cannot rotate a CA in steps. Create a second CA instead.");
  const searched = paths ?? [await onlyMount(rotations)];
  const names = await namesToSearch(store, searched);
  const found = await searchAuthorities(store, rotations, { authority, names, startProgress });
  return { authorities: { ...found, ...siblingSteps(store, rotations) }, searched, names: async () => names };
}

/**
 * Publishing a pending CA would replace it at a stroke. A pending leaf may have reached its consumers, and a step would
 * bury it, or retire its signer.
 */
async function requireNothingPending(store: Store, { name: step, members }: Step, authorities: Member[], reach: Reach) {
  if (step === "switch") return;
  const pending: Leaf[] = [];
  for (const { name } of step === "stage" ? members : []) {
    const seen = await new ManagedSecret({ store }, { name }).look({ staged: true, afresh: true });
    if (seen.pending) pending.push({ name, isReadable: true });
  }
  const searched = reach.searched ? await reach.names() : [];
  for (const { name, active, transitional } of authorities) {
    const staged = [...searched, ...(await knownLeaves(store, name))].flatMap((each) => ownerOfNext(each) ?? []);
    const isSigned: Dependence = (leaf) => [active, transitional].some((version) => version && needing(version)(leaf));
    const leaves = await leavesAmong(
      store,
      name,
      staged.map((each) => nextNameOf(each)),
      isSigned,
    );
    pending.push(...leaves.filter(({ isPending }) => isPending));
  }
  if (pending.length === 0) return;
  throw new UserError(
    `There is a staged version that is not published yet of ${describeLeaves(pending)}, so nothing was changed. ` +
      'Publish it with an apply or "credhub-tf promote", or give it up with "credhub-tf rollback" and publish that.',
  );
}

async function asDependents(store: Store, leaves: Leaf[], depends: Dependence): Promise<Dependent[]> {
  const found = await readEach(leaves, async (leaf): Promise<Dependent[]> => {
    const map = await orUnreadable(store.read(secretOfLeaf(leaf.name)));
    const places = (map ? await generatedInto(store, map) : []).filter(({ held }) => depends(held));
    return places.length > 0 ? places.map(({ place }) => ({ ...leaf, place })) : [leaf];
  });
  return found.flat();
}

/** The hierarchy lacks leaves outside the searched paths, and those in keys of a map where the store does the listing. */
async function requireNoOtherLeaves(store: Store, retiring: Member[], reach: Reach): Promise<void> {
  const listed = new Set((await reach.authorities.list()).map(({ name }) => name));
  const unread = reach.searched ? [] : (await reach.names()).filter((name) => !listed.has(name));
  for (const { name, active, transitional } of retiring) {
    if (!transitional) continue;
    const depends = needing(transitional, active);
    const { leaves: recorded = [] } = await readAuthority(store, name, { afresh: true });
    const names = [...recorded, ...(await siftLeaves(store, unread, depends)).candidates];
    const unlisted = names.filter((each) => !listed.has(secretOfLeaf(each)));
    refuseToRetire(await asDependents(store, await leavesAmong(store, name, unlisted, depends), depends));
  }
}

/** Stops trusting the versions of a CA that were replaced at a stroke, unless a leaf needs one. */
async function retireReplaced(store: Store, name: string, reach: Reach, dryRun: boolean | undefined): Promise<void> {
  const current = await store.read(name);
  const { replaced = [] } = await readAuthority(store, name, { afresh: true });
  const versions = await versionsReplaced(store, current, replaced);
  if (versions.length === 0) return;
  const depends: Dependence = (leaf) => versions.some(({ version }) => needing(version, current)(leaf));
  const { candidates } = await siftLeaves(store, await reach.names(), depends);
  const { signs } = await reach.authorities.linksOf(name);
  const names = [...candidates, ...signs, ...replaced.flatMap(({ leaves }) => leaves)];
  const leaves = await leavesAmong(store, name, names, depends);
  refuseToRetire(await asDependents(store, leaves, depends));
  if (!dryRun) await tidyReplaced(store, current, [], true);
}

/** The bundle holds the PEM of every version of the CA that should be trusted now. */
export async function readTrustBundle(store: Store, caName: string): Promise<{ name: string; bundle: string }> {
  const current = await store.read(caName);
  const bundle = await trustBundleOf(store, current, { afresh: true });
  if (!bundle) throw new UserError(`${quoted(current.name)} is not a certificate. Check the name.`);
  return { name: current.name, bundle };
}

interface StepResult {
  name: string;
  step: StepName;
  certificates: string[];
  /** Certificates were looked for only at or below these paths, if any are given. */
  searched: string[] | undefined;
  warnings: string[];
}

/** Each call takes a CA and everything below it only one step further through a rotation. */
export async function takeNextStep(
  store: Store,
  caName: string,
  { dryRun, paths, ...request }: StepRequest,
  startProgress: StartProgress,
): Promise<StepResult> {
  const { name } = await store.read(caName);
  if (isReservedName(name))
    throw new UserError(`${quoted(name)} holds a staged or trashed version. Give the name of the CA itself.`);
  const reach = await reachOf(store, name, paths, startProgress);
  const { authorities, searched } = reach;
  const hierarchy = await readHierarchy(authorities, name, startProgress);
  const { expected } = request;
  if (expected === "retire" && hierarchy.top.phase === "steady" && (await readAuthority(store, name)).replaced) {
    await retireReplaced(store, name, reach, dryRun);
    return { name, step: expected, certificates: [name], searched, warnings: [] };
  }

  const step = nextStep(hierarchy, request);
  if (expected && expected !== step.name)
    throw new UserError(`The next step for ${quoted(name)} is ${step.name}, not ${expected}. Nothing was changed.`);
  const signers = hierarchy.members.filter(({ isAuthority }) => isAuthority);
  await requireNothingPending(store, step, signers, reach);
  if (step.upload) store.rules.requireStorable?.(name, step.upload);
  if (step.name === "retire") {
    await requireNoOtherLeaves(store, step.members, reach);
    for (const member of step.members) await retireReplaced(store, member.name, reach, dryRun);
  }

  const warnings = dryRun ? [] : await perform(step, hierarchy, { ...store, authorities }, startProgress);
  return { name, step: step.name, certificates: step.members.map((member) => member.name), searched, warnings };
}
