import type { SecretVersion } from "../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../secrets/inspection.js";
import type { RecipeRecord } from "../secrets/records.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { findEarlierVersion } from "../stores/earlier-versions.js";
import { copyOf } from "../stores/linked-copy.js";
import type { StartProgress } from "../stores/progress.js";
import { requireNoStateKey } from "../stores/safeguards.js";
import { readStagedVersion, readVisibleStages } from "../stores/staging/stages.js";
import { withStaging } from "../stores/staging/view.js";
import type { Store } from "../stores/store.js";
import { apparentRecipe, mayBeGenerated } from "./apparent-recipe.js";
import { requireNotInUse } from "./authority-guard.js";
import { requireOrdinaryName } from "./ordinary-name.js";

export interface RollbackRequest {
  /** The version to go back to is given by its id. Vault also takes its number. */
  to?: string | undefined;
  /** A staged rollback is published only when consumers have the earlier value. */
  staged?: boolean | undefined;
}

export interface Rollback {
  /** Consumers were to have this version until now. */
  before: SecretVersion;
  /** Consumers are to have this version's value again. */
  source: SecretVersion;
  /** The rollback ends with the copy that it wrote, or with `before` if that has the value already. */
  after: SecretVersion;
  isStaged: boolean;
  /** The flag is set if a CA now has another value, so that what it has signed must follow. */
  isAuthority: boolean;
}

/**
 * A rollback writes an earlier value as the newest version. A version that is still unpublished is given up by staging
 * the published value after it, because the consumers that have taken it must be sent that value again.
 */
export async function rollBack(
  store: Store,
  name: string,
  startProgress: StartProgress,
  { to, staged }: RollbackRequest = {},
): Promise<Rollback> {
  requireOrdinaryName(name);
  const { published, pending } = await readVisibleStages(store, name);
  if (pending && !published) {
    throw new UserError(
      `${quoted(pending.name)} has never been published, so it has no earlier value. ` +
        "Apply to publish it, or destroy its resource.",
    );
  }
  const current = published ?? (await store.read(name));
  requireNoStateKey(name, { versions: [current] });
  const before = pending ?? current;
  const lastValue = () => (pending ? current : earlierValue(store, current));
  const source = await (to ? readStagedVersion(store, to, name) : lastValue());
  const isCurrentValue = store.rules.hasValue(current, source);
  const isStaged = staged === true || (pending !== null && isCurrentValue);
  const isDone = pending ? isStaged && store.rules.hasValue(pending, source) : isCurrentValue;
  if (isDone) return { before, source, after: before, isStaged: pending !== null, isAuthority: false };
  if (!isCurrentValue) await requireNotInUse(store, current, startProgress, source);

  const target = isStaged ? withStaging(store, { name }) : store;
  const { copy } = await copyOf(store, source);
  const records = { recipe: await recipeOfCopy(store, source, before), isRollback: true };
  const after = await target.write(name, copy, { replaces: current.id, metadata: current.metadata, records });
  return { before, source, after, isStaged, isAuthority: !isCurrentValue && certificateOf(source)?.ca === true };
}

/** Copies of the current value are passed over, such as those that only changed its metadata. */
async function earlierValue(store: Store, current: SecretVersion): Promise<SecretVersion> {
  const hasOtherValue = (version: SecretVersion) =>
    !store.rules.hasValue(current, version) && !isSameCertificate(current, version);
  const earlier = await findEarlierVersion(store, current.name, hasOtherValue);
  if (earlier) return earlier;
  throw new UserError(
    `${quoted(current.name)} has no earlier value that can still be read, so nothing was written. ` +
      "The credhub_versions data source lists its versions.",
  );
}

/** Vault keeps only the last recipe, so that of the version that is being undone stands in for an earlier one. */
async function recipeOfCopy(
  store: Store,
  source: SecretVersion,
  undone: SecretVersion,
): Promise<RecipeRecord | undefined> {
  const recorded = source.records?.recipe ?? (undone.type === source.type ? undone.records?.recipe : undefined);
  return recorded ?? (mayBeGenerated(store, source) ? apparentRecipe(store, source) : undefined);
}
