import type { SecretVersion } from "../../secrets/credential.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { isUpToDate, readStages, stagingRecordFor } from "../../stores/staging/stages.js";
import type { Store } from "../../stores/store.js";
import type { Pin } from "./held.js";
import type { Verdict } from "./judge.js";
import type { Moment } from "./timeline.js";

/**
 * The result is null unless the id is of a version that was staged for this secret. Vault tells from the id alone that
 * it is not, and that refusal gives null too.
 */
function readIfStaged(store: Store, secret: string, id: string): Promise<SecretVersion | null> {
  return orMissing(store.readVersion(id, nextNameOf(secret))).catch((error: unknown) => {
    if (hasCode(error, "mismatch", "refused")) return null;
    throw error;
  });
}

/**
 * A staged version is overtaken by the second version that is published after it, since the first is its own copy. If
 * only one was published, that one overtook it.
 */
function overtakerOf(held: SecretVersion, history: Moment[]): Moment | undefined {
  const replacedAt = history.findIndex(({ id }) => stagingRecordFor({ ...held, id }) === held.records?.stagedOver);
  // Times are in whole seconds, so they decide only where the record is missing, as for an earlier version on Vault.
  const later =
    replacedAt >= 0
      ? history.slice(0, replacedAt)
      : history.filter(({ createdAt }) => Date.parse(createdAt) >= Date.parse(held.createdAt));
  return later.at(-2) ?? later.at(-1);
}

/** A resource with `staged = true` keeps a staged id after it is published, and moves on to any that is pending. */
async function judgeOwner(
  store: Store,
  secret: string,
  id: string,
  history: Moment[],
  byHistory: Verdict,
): Promise<Verdict> {
  const stages = await readStages(store, secret);
  const { published, pending } = stages;
  if (pending?.id === id) return { status: "staged", current: published?.id };
  if (isUpToDate(stages, id)) return { status: "current", current: published?.id };

  const wanted = pending ?? published;
  if (!wanted) return { status: "gone" };
  const held = await readIfStaged(store, secret, id);
  if (!held && byHistory.status === "gone") return byHistory;
  const isPublishedValue = held ? published && store.rules.hasValue(published, held) : byHistory.status === "current";
  const overtaken = held ? overtakerOf(held, history)?.createdAt : byHistory.since;
  const since = isPublishedValue ? wanted.createdAt : (overtaken ?? pending?.createdAt);
  return { status: "behind", current: wanted.id, since };
}

/** A reader's `cred_id` may come from a staged resource, and then names a version outside the secret's own history. */
async function judgeChosen(store: Store, secret: string, id: string, byHistory: Verdict): Promise<Verdict> {
  const held = await readIfStaged(store, secret, id);
  if (!held) return byHistory;
  const { published, pending } = await readStages(store, secret);
  const current = published?.id;
  if (pending?.id === id) return { status: "staged", current };
  return { status: published && store.rules.hasValue(published, held) ? "current" : "chosen", current };
}

/**
 * The verdict `byHistory` knows only the secret's own versions, so it can be wrong about a staged pin. The store is
 * asked nothing unless the pin may be staged.
 */
export async function judgeStaged(
  store: Store,
  secret: string,
  { id, isStaged, choice }: Pin,
  history: Moment[],
  byHistory: Verdict,
): Promise<Verdict> {
  if (id === null) return byHistory;
  try {
    if (isStaged) return await judgeOwner(store, secret, id, history, byHistory);
    const mayBeStaged = choice?.by === "cred_id" && !history.some((version) => version.id === id);
    return mayBeStaged ? await judgeChosen(store, secret, id, byHistory) : byHistory;
  } catch (error) {
    if (hasCode(error, "forbidden", "refused")) return { status: "unchecked", reason: error.message };
    throw error;
  }
}
