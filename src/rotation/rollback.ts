import { requireLasting } from "../managed/advisory.js";
import { keepingTrust } from "../managed/ca/changes.js";
import { requireStagedLogins } from "../managed/logins.js";
import { readVersion, signerOf } from "../managed/reading.js";
import { requireOrdinaryName } from "../managed/requests.js";
import { isRevoked } from "../managed/revocations.js";
import type { ManagedSecret } from "../managed/secret.js";
import { requireCurrent, type Snapshot } from "../managed/snapshot.js";
import type { SecretVersion } from "../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../secrets/inspection.js";
import type { RecipeRecord } from "../secrets/records.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { copyOf } from "../stores/linked-copy.js";
import type { StartProgress } from "../stores/progress.js";
import { apparentRecipe, mayBeGenerated } from "../stores/regeneration.js";
import { requireNoStateKey } from "../stores/safeguards.js";
import { requireActiveSigner, requireNotInUse } from "./authority-guard.js";

export interface RollbackRequest {
  /** The version to go back to is given by its id. Vault also takes its number. */
  to?: string | undefined;
  /** A staged rollback is published only when consumers have the earlier value. Unset, it is staged if its resource is. */
  staged?: boolean | undefined;
  /** A forced rollback goes ahead even if the next apply would undo it. */
  force?: boolean | undefined;
}

interface Rollback {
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
  secret: ManagedSecret,
  startProgress: StartProgress,
  { to, staged, force }: RollbackRequest = {},
): Promise<Rollback> {
  const { store, name, owned, rules } = secret;
  requireOrdinaryName(name);
  const seen = await secret.look({ staged: true, afresh: true });
  const { published, pending } = seen;
  if (pending && !published) {
    throw new UserError(
      `${quoted(pending.name)} has never been published, so it has no earlier value. ` +
        "Apply to publish it, or destroy its resource.",
    );
  }
  const current = published ?? requireCurrent(seen);
  requireNoStateKey(name, { versions: [current] });
  if (!force) await requireLasting(secret, seen);
  const before = pending ?? current;
  const lastValue = () => (pending ? current : earlierValue(secret, seen, current));
  const source = await (to ? readVersion(store, to, name, owned) : lastValue());
  const isCurrentValue = rules.hasValue(current, source);
  const isStaged = (staged ?? seen.isStaged) || (pending !== null && isCurrentValue);
  requireStagedLogins(name, seen.stages.staging?.usernames, isStaged);
  const isDone = pending ? isStaged && rules.hasValue(pending, source) : isCurrentValue;
  if (isDone) return { before, source, after: before, isStaged: pending !== null, isAuthority: false };
  if (!isCurrentValue && !owned) await requireNotInUse(store, current, startProgress, source);
  const signer = isCurrentValue ? undefined : await requireActiveSigner(store, current, source);

  const { copy } = owned ? { copy: source } : await copyOf(store, source);
  const records = { recipe: await recipeOfCopy(secret, source, before), isRollback: true };
  const after = await keepingTrust(secret, seen, { value: copy, signer, isStaged }, () =>
    secret.write(seen, copy, {
      metadata: current.metadata,
      records,
      staged: isStaged,
      overridesOwners: true,
    }),
  );
  return { before, source, after, isStaged, isAuthority: !isCurrentValue && certificateOf(source)?.ca === true };
}

/** Revoked values are passed over, and so are copies of the current one, such as those that only changed its metadata. */
async function earlierValue({ store, rules }: ManagedSecret, { contents }: Snapshot, current: SecretVersion) {
  for await (const version of contents.versions()) {
    const isCopy = rules.hasValue(current, version) || isSameCertificate(current, version);
    if (!isCopy && !(await isRevoked(store, version))) return version;
  }
  throw new UserError(
    `${quoted(current.name)} has no earlier value that can still be read and is not revoked, so nothing was written. ` +
      "The credhub_versions data source lists its versions.",
  );
}

/** Vault keeps only the last recipe, so that of the version that is being undone stands in for an earlier one. */
async function recipeOfCopy(
  { store, owned }: ManagedSecret,
  source: SecretVersion,
  undone: SecretVersion,
): Promise<RecipeRecord | undefined> {
  const recorded = source.records?.recipe ?? (undone.type === source.type ? undone.records?.recipe : undefined);
  if (recorded || owned || !mayBeGenerated(store, source)) return recorded;
  return apparentRecipe(source, { signer: await signerOf(store, source) });
}
