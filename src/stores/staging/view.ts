import type { SecretVersion } from "../../secrets/credential.js";
import type { Recipe } from "../../secrets/recipe.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { conflict, orMissing, setByHand } from "../errors.js";
import { recipeFor, withRecipe } from "../regeneration.js";
import { requireNoStateKey } from "../safeguards.js";
import type { CurrentVersion, Store, WriteOptions } from "../store.js";
import {
  isUpToDate,
  readStagedVersion,
  readStages,
  stageForHolder,
  stagingRecordFor,
  underRealName,
} from "./stages.js";
import { discardStaged, withStagedTrash } from "./trash.js";

/** A view stages only the one secret that its holding names. */
export interface Holding {
  name: string;
  /** The version that the caller has stays current for as long as it has the right value. */
  id?: string | null | undefined;
}

/**
 * The held version is the one that consumers are to have. A staged one keeps its id when it is published, so they see
 * no change.
 */
export async function readHeld(
  store: Pick<Store, "read" | "rules" | "setMetadata">,
  { name, id }: Holding,
): Promise<CurrentVersion> {
  const stages = await readStages(store, name);
  const { published, staged, pending } = stages;
  const stage = stageForHolder(stages);
  if (pending) {
    const { metadata } = store.setMetadata && published ? published : pending;
    return { ...pending, metadata, transitional: published?.transitional, stage };
  }
  // The second read gives the store's own reason why there is no value.
  if (!published) return store.read(name);
  const keepsStagedId = staged && stage === "published" && id !== published.id;
  return { ...published, ...(keepsStagedId && { id: staged.id, createdAt: staged.createdAt }), stage };
}

/**
 * This view stages the new versions of one secret, and shows as current the one that its consumers are to have. Every
 * other name reads as it is published, so that a certificate is never signed by a pending CA.
 */
export function withStaging(store: Store, holding: Holding): Store {
  const { name } = holding;
  const next = nextNameOf(name);
  const { setMetadata, rules } = store;
  const trash = withStagedTrash(store);
  const held = () => readHeld(store, holding);

  /** The caller's `replaces` names a version as this view shows it, so it is checked here and not by the store. */
  async function optionsForSibling(options: WriteOptions): Promise<WriteOptions> {
    const { replaces } = options;
    const stages = await readStages(store, name);
    const { published, pending, siblingId } = stages;
    requireNoStateKey(name, { versions: published ? [published] : [] });
    // A resource that turns staging on may find a pending version that it never held, which its own then follows.
    const isExpected =
      replaces === null ? !published && !pending : replaces === published?.id || isUpToDate(stages, replaces);
    if (!isExpected) throw conflict(published?.name ?? name, replaces);
    const records = { ...options.records, stagedOver: stagingRecordFor(published) };
    return { ...options, replaces: siblingId, records };
  }

  async function asHeld(writing: Promise<SecretVersion>): Promise<SecretVersion> {
    const version = underRealName(await writing);
    const published = setMetadata && (await orMissing(store.read(name)));
    return published ? { ...version, metadata: published.metadata, followsDeleted: false } : version;
  }

  // The recipe is recorded on every store, because the published copy will count as set by hand without it.
  const generate = async (_name: string, recipe: Recipe, options: WriteOptions) =>
    asHeld(store.generator.generate(next, recipe, withRecipe(await optionsForSibling(options), recipe)));

  return {
    ...store,
    read: (wanted) => (rules.nameKey(wanted) === rules.nameKey(name) ? held() : store.read(wanted)),
    readVersion: (id, wanted) => readStagedVersion(store, id, wanted),
    write: async (_name, credential, options) =>
      asHeld(store.write(next, credential, await optionsForSibling(options))),

    // Until there is a published version, the sibling keeps the metadata for it.
    setMetadata:
      setMetadata &&
      (async (_name, metadata) => setMetadata((await orMissing(store.read(name))) ? name : next, metadata)),

    // The sibling goes first, because nothing would lead back to it once the secret was gone.
    async delete() {
      await store.delete(next);
      await store.delete(name);
    },

    generator: {
      ...store.generator,
      generate,
      async regenerate() {
        const [current, { staged }] = await Promise.all([held(), readStages(store, name)]);
        // The last staged recipe stands in for a missing one, unless the store shows that the value was set by hand.
        const isSetByHand = current.stage === "superseded" && (store.recordRecipe || current.generated === false);
        const records = current.records?.recipe || isSetByHand ? current.records : staged?.records;
        const recipe = await recipeFor({ ...current, records });
        if (!recipe) throw setByHand(current.name);
        return generate(name, recipe, { replaces: current.id, metadata: current.metadata });
      },
    },

    trash: {
      ...trash,
      discard: (_name, newest) => discardStaged(store, name, newest),
      async restore(_name, options) {
        const restored = await trash.restore(name, options);
        return (await orMissing(held())) ?? restored;
      },
    },
  };
}
