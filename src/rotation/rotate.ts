import { certificateOf } from "../secrets/inspection.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { SetByHandError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import { recipeFor } from "../stores/regeneration.js";
import { readVisibleStages, stageForHolder } from "../stores/staging/stages.js";
import { withStaging } from "../stores/staging/view.js";
import type { Store } from "../stores/store.js";
import { apparentRecipe, mayBeGenerated } from "./apparent-recipe.js";
import { requireNotInUse } from "./authority-guard.js";
import { requireOrdinaryName } from "./ordinary-name.js";

export interface RotateRequest {
  /** If `staged` is unset, a secret is staged if it has been before. */
  staged?: boolean | undefined;
  /** A forced rotation replaces a value that was set by hand, or one that still waits to be published. */
  force?: boolean | undefined;
}

/** A rotation writes a new generated version. A CA that signs other certificates, or is mid-rotation, is refused. */
export async function rotateSecret(
  store: Store,
  name: string,
  startProgress: StartProgress,
  request: RotateRequest = {},
) {
  requireOrdinaryName(name);
  const stages = await readVisibleStages(store, name);
  const { published, pending } = stages;
  const isStaged = request.staged ?? stageForHolder(stages) !== undefined;
  const isUndelivered = pending && !(published && store.rules.hasValue(published, pending));
  if (isUndelivered && !request.force) {
    throw new UserError(
      `${quoted(pending.name)} has a staged version that is not published yet, and that some consumers may have. ` +
        'Apply to finish that rotation, or run "credhub-tf rollback" to give it up. ' +
        "To replace it anyway, add --force.",
    );
  }
  const target = isStaged ? withStaging(store, { name }) : store;
  const before = isStaged || !published ? await target.read(name) : published;
  await requireNotInUse(store, before, startProgress);

  const after = await target.generator.regenerate(name).catch(async (error: unknown) => {
    if (!(error instanceof SetByHandError)) throw error;
    // The server's own regeneration knows whether it made a value, but it cannot write under another name.
    const isTyped = request.force === true || !isStaged || !mayBeGenerated(store, before);
    const records = { recipe: await apparentRecipe(target, before, { isTyped }) };
    const recipe = await recipeFor({ ...before, records });
    if (!recipe) throw request.force ? noGenerator(before.name) : error;
    if (isTyped && !request.force)
      throw new UserError(`${error.message} Or add --force to generate one of the same shape.`);
    return target.generator.generate(name, recipe, { replaces: before.id, metadata: before.metadata });
  });
  return { before, after, isStaged, isAuthority: certificateOf(before)?.ca === true };
}

const noGenerator = (name: string) =>
  new UserError(
    `No generator can make the like of ${quoted(name)}, so it was left as it is. Write the new value yourself.`,
  );
