import { requireLasting } from "../managed/advisory.js";
import { keepingTrust } from "../managed/ca/changes.js";
import { requireStagedLogins } from "../managed/logins.js";
import { signerOf } from "../managed/reading.js";
import { requireOrdinaryName } from "../managed/requests.js";
import type { ManagedSecret } from "../managed/secret.js";
import { requireCurrent, type Snapshot } from "../managed/snapshot.js";
import type { SecretVersion } from "../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../secrets/inspection.js";
import type { Recipe } from "../secrets/recipe.js";
import type { VersionRecords } from "../secrets/records.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { SetByHandError, setByHand } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import { apparentRecipe, mayBeGenerated, recipeFor } from "../stores/regeneration.js";
import { requireNoStateKey } from "../stores/safeguards.js";
import { requireNotInUse } from "./authority-guard.js";

export interface RotateRequest {
  /** If `staged` is unset, a secret is staged if its resource is. */
  staged?: boolean | undefined;
  /** A forced rotation replaces a value that was set by hand, one that still waits to be published, or one that an apply repairs. */
  force?: boolean | undefined;
  /** A dry run makes every check and writes nothing, so its result has the same version before and after. */
  dryRun?: boolean | undefined;
}

/** A rotation writes a new generated version. A CA that signs other certificates, or is mid-rotation, is refused. */
export async function rotateSecret(secret: ManagedSecret, startProgress: StartProgress, request: RotateRequest = {}) {
  const { store, name, owned } = secret;
  requireOrdinaryName(name);
  const seen = await secret.look({ staged: true, afresh: true });
  const { published, pending } = seen;
  const isStaged = request.staged ?? seen.isStaged;
  if (!request.force) await requireLasting(secret, seen);
  requireStagedLogins(name, seen.stages.staging?.usernames, isStaged);
  const isUndelivered = pending && !(published && secret.rules.hasValue(published, pending));
  if (isUndelivered && !request.force) {
    throw new UserError(
      `${quoted(pending.name)} has a staged version that is not published yet, and that some consumers may have. ` +
        'Apply to finish that rotation, or run "credhub-tf rollback" to give it up. ' +
        "To replace it anyway, add --force.",
    );
  }
  const before = isStaged ? requireCurrent(seen) : published;
  if (!before) throw seen.contents.absence;
  requireNoStateKey(name, { versions: [before] });
  if (!owned) await requireNotInUse(store, before, startProgress);
  const generate = async (recipe: Recipe) =>
    request.dryRun
      ? before
      : keepingTrust(secret, seen, { value: recipe, isStaged }, () =>
          secret.write(seen, recipe, { metadata: before.metadata, staged: isStaged, overridesOwners: true }),
        );

  // The server's own regeneration knows whether it made a value, but can write neither under another name nor into keys.
  async function regenerate(version: SecretVersion): Promise<SecretVersion> {
    if (!isStaged && !owned && request.dryRun) return store.generator.regenerate(name, request);
    if (!isStaged && !owned)
      return keepingTrust(secret, seen, { signer: version.records?.recipe?.ca }, () =>
        store.generator.regenerate(name),
      );
    const recipe = await recipeFor({ ...version, records: await recordsOf(version, seen) });
    if (recipe) return generate(recipe);
    throw setByHand(version.name);
  }

  const after = await regenerate(before).catch(async (error: unknown) => {
    if (!(error instanceof SetByHandError)) throw error;
    const isTyped = request.force === true || !isStaged || owned !== undefined || !mayBeGenerated(store, before);
    const records = { recipe: apparentRecipe(before, { signer: await signerOf(store, before), isTyped }) };
    const recipe = await recipeFor({ ...before, records });
    if (!recipe) throw request.force ? noGenerator(before.name) : error;
    if (isTyped && !request.force)
      throw new UserError(`${error.message} Or add --force to generate one of the same shape.`);
    return generate(recipe);
  });
  return { before, after, isStaged, isAuthority: certificateOf(before)?.ca === true };
}

/** CredHub copies a certificate without its records when its CA changes, so those of an earlier copy count. */
async function recordsOf(version: SecretVersion, { contents }: Snapshot): Promise<VersionRecords | undefined> {
  if (version.records?.recipe || version.type !== "certificate") return version.records;
  for await (const copy of contents.versions()) {
    if (!isSameCertificate(copy, version)) break;
    if (copy.records?.recipe) return copy.records;
  }
  return undefined;
}

const noGenerator = (name: string) =>
  new UserError(
    `No generator can make the like of ${quoted(name)}, so it was left as it is. Write the new value yourself.`,
  );
