import pMap from "p-map";
import { isRevoked } from "../../managed/revocations.js";
import { ManagedSecret } from "../../managed/secret.js";
import { isUpToDate, type Snapshot } from "../../managed/snapshot.js";
import { nameInStagedId } from "../../managed/stages.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { formatOwner, isSameVersion, missingKeysOf, wholeIdOf } from "../../secrets/owned-keys.js";
import { defaultConcurrency } from "../../stores/bulk.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Rules, Store } from "../../stores/store.js";
import { nameInValueId } from "../../stores/unversioned.js";
import type { Pin } from "./held.js";
import { readTimeline, type Timeline, type TimelineEntry } from "./timeline.js";

export type PinStatus = "current" | "chosen" | "staged" | "behind" | "gone" | "unchecked";

export interface Verdict {
  status: PinStatus;
  /** The secret's current version has this id. */
  current?: string | undefined;
  /** At this time the held version stopped being the one that the configuration asks for. */
  since?: string | undefined;
  /** The reason says why the pin could not be checked, and what to do about it. */
  reason?: string;
}

const isReadable = ({ status }: TimelineEntry) => status !== "deleted" && status !== "destroyed";

/** A pin is judged against the version that its configuration would get now, which need not be the current one. */
export function judge({ id, choice }: Pin, timeline: Timeline): Verdict {
  if ("uncheckedBecause" in timeline) return { status: "unchecked", reason: timeline.uncheckedBecause };
  const { versions, isComplete } = timeline;
  const currentAt = versions.findIndex(({ status }) => status === "current");
  const current = versions[currentAt]?.id;
  const heldAt = versions.findIndex((version) => version.id === id);
  const held = versions[heldAt];
  const steps = choice?.by === "versions_back" ? choice.steps : 0;

  if (!isComplete && steps > 0) {
    const reason = "Counting versions back needs the secret's history. Grant read on its metadata.";
    return { status: "unchecked", current, reason };
  }
  const isHeldReadable = held !== undefined && isReadable(held);
  if (id !== null && isComplete && !isHeldReadable) return { status: "gone", current };
  if (choice?.by === "cred_id") return { status: id === current ? "current" : "chosen", current };
  if (id !== null && current === undefined) return { status: "gone" };

  const wanted = current === undefined ? undefined : versions[currentAt + steps];
  // A reader takes a map that lacks one of its keys for missing.
  const isFound = wanted && isReadable(wanted) && (id !== null || missingKeysOf(wanted.id).length === 0);
  const wantedId = isFound ? wanted.id : null;
  if (id === wantedId) return { status: steps ? "chosen" : "current", current };
  // A block that found no secret has been behind since the first version that it would have found.
  const overtakenBy = versions[(held ? heldAt : versions.length) - 1 - steps];
  return { status: "behind", current, since: overtakenBy?.createdAt || undefined };
}

/** The result is null unless the id is of a version that was staged for this secret, and can still be read. */
async function readIfStaged(secret: ManagedSecret, id: string): Promise<SecretVersion | null> {
  return (await orMissing(secret.wasStaged(id))) ? orMissing(secret.version(id)) : null;
}

/** A staged version is overtaken by the one after its published copy, or without a copy by the first since it was staged. */
function overtakerOf(held: SecretVersion, { stages }: Snapshot, history: TimelineEntry[]): TimelineEntry | undefined {
  const copy = stages.staging?.published.find(({ id }) => id === wholeIdOf(held.id))?.copy;
  const copyAt = history.findIndex(({ id }) => isSameVersion(id, copy));
  if (copyAt >= 0) return history[copyAt - 1];
  return history.findLast(({ createdAt }) => Date.parse(createdAt) >= Date.parse(held.createdAt));
}

/** A resource with `staged = true` keeps a staged id after it is published, and moves on to any that is pending. */
async function judgeOwner(
  secret: ManagedSecret,
  id: string,
  history: TimelineEntry[],
  byHistory: Verdict,
): Promise<Verdict> {
  const seen = await secret.look({ staged: true, held: id });
  const { published, pending } = seen;
  if (pending?.id === id) return { status: "staged", current: published?.id };
  if (isUpToDate(seen, id)) return { status: "current", current: published?.id };

  const wanted = pending ?? published;
  if (!wanted) return { status: "gone" };
  const held = await readIfStaged(secret, id);
  if (!held && byHistory.status === "gone") return byHistory;
  const isPublishedValue = held ? published && secret.rules.hasValue(published, held) : byHistory.status === "current";
  const overtaken = held ? overtakerOf(held, seen, history)?.createdAt : byHistory.since;
  const since = isPublishedValue ? wanted.createdAt : (overtaken ?? pending?.createdAt);
  return { status: "behind", current: wanted.id, since };
}

/** A reader's `cred_id` may come from a staged resource, and then names a version outside the secret's own history. */
async function judgeChosen(secret: ManagedSecret, id: string, byHistory: Verdict): Promise<Verdict> {
  const held = await readIfStaged(secret, id);
  if (!held) return byHistory;
  const { published, pending } = await secret.look({ staged: true, held: id });
  const current = published?.id;
  if (pending?.id === id) return { status: "staged", current };
  return { status: published && secret.rules.hasValue(published, held) ? "current" : "chosen", current };
}

/**
 * The verdict `byHistory` knows only the secret's own versions, so it can be wrong about a staged pin. The store is
 * asked nothing unless the pin may be staged.
 */
async function judgeStaged(
  secret: ManagedSecret,
  { id, isStaged, choice }: Pin,
  history: TimelineEntry[],
  byHistory: Verdict,
): Promise<Verdict> {
  if (id === null) return byHistory;
  try {
    if (isStaged) return await judgeOwner(secret, id, history, byHistory);
    const mayBeStaged = choice?.by === "cred_id" && !history.some((version) => version.id === id);
    return mayBeStaged ? await judgeChosen(secret, id, byHistory) : byHistory;
  } catch (error) {
    if (hasCode(error, "forbidden", "refused")) return { status: "unchecked", reason: error.message };
    throw error;
  }
}

const ofAnotherStore: Timeline = {
  uncheckedBecause:
    "It is not a secret of this store. Choose this store's blocks with --provider, " +
    "and check the others in a run of their own.",
};

function belongsTo(rules: Rules, { secret, id }: Pin): boolean {
  if (rules.nameFault(secret)) return false;
  return (
    id === null ||
    rules.versionLabel(wholeIdOf(id)) !== undefined ||
    (nameInValueId(id) ?? nameInStagedId(id)) !== undefined
  );
}

type Group = [Pin, ...Pin[]];

function groupsOf(pins: Pin[], keyOf: (pin: Pin) => string): Group[] {
  const groups = new Map<string, Group>();
  for (const pin of pins) {
    const key = keyOf(pin);
    const group = groups.get(key);
    if (group) group.push(pin);
    else groups.set(key, [pin]);
  }
  return [...groups.values()];
}

/**
 * The pins of a group share one timeline, so they must all hold the same thing: a whole secret, or the same keys of it.
 */
async function judgeGroup(secret: ManagedSecret, pins: Group, verdicts: Map<Pin, Verdict>): Promise<void> {
  const timeline = await readTimeline(secret, pins);
  for (const pin of pins) {
    let verdict = judge(pin, timeline);
    if ("versions" in timeline) verdict = await judgeStaged(secret, pin, timeline.versions, verdict);
    // A pin that is behind fails the check anyway, and so is spared the request.
    if (verdict.status === "chosen" && pin.id && (await isRevoked(secret.store, { id: pin.id, name: secret.name })))
      verdict = { status: "gone", current: verdict.current };
    verdicts.set(pin, verdict);
  }
}

/** Pins are grouped by secret, so that the store is asked about each once, however many blocks and states hold it. */
export async function judgeAll(store: Store, pins: Pin[], startProgress: StartProgress) {
  const ours = pins.filter((pin) => belongsTo(store.rules, pin));
  const secrets = groupsOf(ours, ({ secret }) => store.rules.nameKey(secret));
  const verdicts = new Map<Pin, Verdict>();
  const progress = startProgress("Reading secrets", secrets.length);
  async function judgeSecret(ofSecret: Group): Promise<void> {
    for (const group of groupsOf(ofSecret, ({ keys }) => (keys ? formatOwner(keys) : ""))) {
      const [{ keys }] = group;
      await judgeGroup(new ManagedSecret({ store }, { name: ofSecret[0].secret, owned: keys }), group, verdicts);
    }
    progress.step();
  }
  await pMap(secrets, judgeSecret, { concurrency: defaultConcurrency }).finally(progress.done);
  return (pin: Pin) => verdicts.get(pin) ?? judge(pin, ofAnotherStore);
}
