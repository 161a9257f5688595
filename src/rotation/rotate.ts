import type { SecretVersion } from "../secrets/credential.js";
import { certificateOf } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { SetByHandError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import { recipeFor } from "../stores/regeneration.js";
import { readVisibleStages } from "../stores/staging/stages.js";
import { withStaging } from "../stores/staging/view.js";
import type { Store } from "../stores/store.js";
import { apparentRecipe, mayBeGenerated } from "./apparent-recipe.js";
import { requireNotInUse } from "./authority-guard.js";

export interface RotateRequest {
  /** Unset, a secret is staged if it has been before. */
  staged?: boolean | undefined;
  /** Replaces a value that was set by hand, or one that still waits to be published. */
  force?: boolean | undefined;
}

/** Writes a new generated version of a secret. A CA that signs other certificates, or is mid-rotation, is refused. */
export async function rotateSecret(
  store: Store,
  name: string,
  startProgress: StartProgress,
  request: RotateRequest = {},
) {
  const { published, pending, stage } = await readVisibleStages(store, name);
  const isStaged = request.staged ?? stage !== undefined;
  const isUndelivered = pending && !(published && store.rules.hasValue(published, pending));
  if (isUndelivered && !request.force) {
    throw new UserError(
      `${quoted(pending.name)} has a staged version that is not published yet, and that some consumers may have. Apply to finish that rotation, or run "credhub-tf rollback" to give it up. To replace it anyway, add --force.`,
    );
  }
  const target = isStaged ? withStaging(store, { name }) : store;
  const before = isStaged || !published ? await target.read(name) : published;
  await requireNotInUse(store, before, startProgress);

  const after = await target.generator.regenerate(name).catch((error: unknown) => {
    if (!(error instanceof SetByHandError)) throw error;
    // The server's own regeneration knows whether it made a value, but it cannot write under another name.
    const isAllowed = request.force || (isStaged && mayBeGenerated(store, before));
    return generateLike(target, before, isAllowed ? undefined : error);
  });
  return { before, after, isStaged, isAuthority: certificateOf(before)?.ca === true };
}

/** Generates by what a value shows. With an `objection`, it only says whether that could be done. */
async function generateLike(
  store: Store,
  version: SecretVersion,
  objection: Error | undefined,
): Promise<SecretVersion> {
  const { id, name, metadata } = version;
  const recipe = await recipeFor({ ...version, records: { recipe: await apparentRecipe(store, version) } });
  if (!recipe)
    throw (
      objection ??
      new UserError(
        `No generator can make the like of ${quoted(name)}, so it was left as it is. Write the new value yourself.`,
      )
    );
  if (objection) throw new UserError(`${objection.message} Or add --force to generate one of the same shape.`);
  return store.generator.generate(name, recipe, { replaces: id, metadata });
}
