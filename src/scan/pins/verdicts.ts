import pMap from "p-map";
import { formatOwner } from "../../secrets/owned-keys.js";
import { defaultConcurrency } from "../../stores/bulk.js";
import { withOwnedKeys } from "../../stores/owned-keys/view.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Rules, Store } from "../../stores/store.js";
import { nameInValueId } from "../../stores/unversioned.js";
import { type Pin, wholeIdOf } from "./held.js";
import { judge, type Verdict } from "./judge.js";
import { remembering } from "./remembered.js";
import { judgeStaged } from "./staged.js";
import { onlyCurrent, readTimeline, type Timeline } from "./timeline.js";

const ofAnotherStore: Timeline = {
  uncheckedBecause:
    "It is not a secret of this store. Choose this store's blocks with --provider, " +
    "and check the others in a run of their own.",
};

function belongsTo(rules: Rules, { secret, id }: Pin): boolean {
  if (rules.nameFault(secret)) return false;
  return id === null || rules.versionLabel(wholeIdOf(id)) !== undefined || nameInValueId(id) !== undefined;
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
 * Working out the history of owned keys means reading every version of their map. That is skipped if every pin holds
 * the current version.
 */
async function timelineFor(store: Store, secret: string, pins: Group): Promise<Timeline> {
  // A failure is ignored here, because `readTimeline` meets it again and says what it means.
  const current = pins[0].keys && (await store.read(secret).catch(() => null));
  const isEnough = current && pins.every(({ id, choice }) => id === current.id && choice?.by !== "versions_back");
  return isEnough ? onlyCurrent(current) : readTimeline(store, secret);
}

/**
 * The pins of a group share one timeline, so they must all hold the same thing: a whole secret, or the same keys of it.
 */
async function judgeGroup(store: Store, secret: string, pins: Group, verdicts: Map<Pin, Verdict>): Promise<void> {
  const timeline = await timelineFor(store, secret, pins);
  for (const pin of pins) {
    let verdict = judge(pin, timeline);
    if ("versions" in timeline) verdict = await judgeStaged(store, secret, pin, timeline.versions, verdict);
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
    const whole = remembering(store);
    for (const group of groupsOf(ofSecret, ({ keys }) => (keys ? formatOwner(keys) : ""))) {
      const [{ keys }] = group;
      await judgeGroup(keys ? withOwnedKeys(whole, keys) : whole, ofSecret[0].secret, group, verdicts);
    }
    progress.step();
  }
  await pMap(secrets, judgeSecret, { concurrency: defaultConcurrency }).finally(progress.done);
  return (pin: Pin) => verdicts.get(pin) ?? judge(pin, ofAnotherStore);
}
