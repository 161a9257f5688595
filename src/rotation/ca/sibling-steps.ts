import { startList } from "../../managed/ca/changes.js";
import { readRotation, updateAuthority, versionsToKeep } from "../../managed/ca/record.js";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { isSameCertificate, sha256Of } from "../../secrets/inspection.js";
import type { RecipeRecord } from "../../secrets/records.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import type { Authorities, Rotations } from "../../stores/abilities.js";
import { conflict, orMissing, StoreError, setByHand } from "../../stores/errors.js";
import { generateLocally } from "../../stores/local-generation.js";
import { recipeFor } from "../../stores/regeneration.js";
import type { Store } from "../../stores/store.js";

/**
 * The writes of a rotation, for a store that has no transitional versions. The new version waits in the CA's staging
 * sibling, and switching copies it. Each write can be interrupted after any request, and is finished by being repeated.
 */
export function siblingSteps(
  store: Store,
  rotations: Rotations,
): Pick<Authorities, "stage" | "reissue" | "markTransitional"> {
  const rotationOf = (name: string) => readRotation(store, rotations, name);
  const numberOf = ({ id }: SecretVersion) => Number(store.rules.versionLabel(id));

  /** A plain write goes ahead without a recipe that it may not record, and the certificate could then not be reissued. */
  async function write(
    name: string,
    value: Credential,
    over: SecretVersion | null,
    recipe?: RecipeRecord,
    keeps?: string[],
  ) {
    const options = { replaces: over?.id ?? null, seen: over, metadata: null, records: { recipe }, keeps };
    const written = await store.write(name, value, options);
    if (recipe && !written.records?.recipe) await store.recordRecipe?.(written, recipe);
    return written;
  }

  async function stage(current: SecretVersion, credential: Credential, recipe?: RecipeRecord): Promise<void> {
    const { name } = current;
    if (current.type !== "certificate") {
      throw new StoreError(
        "refused",
        `${quoted(name)} has keys besides certificate, private_key and ca, which a new version would lose. ` +
          "Move them to another secret.",
      );
    }
    await rotations.requireTwoVersions(name);
    const sibling = nextNameOf(name);
    const staged = await write(sibling, credential, await orMissing(store.read(sibling)), recipe);
    const mark = { from: numberOf(current), next: numberOf(staged), sha256: sha256Of(staged) };
    await updateAuthority(store, name, (record) => ({ ...record, transitional: { ...mark, id: current.id, recipe } }));
    await rotations.mark(name, mark);
  }

  async function newestVersionOf(name: string): Promise<SecretVersion> {
    const { current, isSwitched, readStaged } = await rotationOf(name);
    return isSwitched ? current : ((await readStaged()) ?? current);
  }

  async function switchFrom(name: string, id: string): Promise<void> {
    const { current, mark, readStaged } = await rotationOf(name);
    const staged = await readStaged();
    if (!staged || !mark || current.id !== id) throw conflict(name, id);
    const recipe = staged.records?.recipe;
    // The mark may have been erased, and a stage step of format 2 left no record.
    await updateAuthority(store, name, (record) => ({ ...record, transitional: { ...mark, id, recipe } }));
    await rotations.mark(name, mark);
    if (recipe) await startList(store, { ...staged, name });
    await write(name, staged, current, recipe, [id, ...((await versionsToKeep(store, current)) ?? [])]);
  }

  async function retire(name: string): Promise<void> {
    const { current, readStaged } = await rotationOf(name);
    const staged = await readStaged();
    const recipe = staged && isSameCertificate(staged, current) ? staged.records?.recipe : undefined;
    if (recipe && !(await store.read(name)).records?.recipe) await store.recordRecipe?.(current, recipe);
    // The sibling holds a copy of the CA's key. If format 2 staged on top of that, the resource removes it with the CA.
    const sibling = await orMissing(store.read(nextNameOf(name)));
    if (sibling && !sibling.records?.stagedOver) await store.delete(sibling.name);
    await updateAuthority(store, name, (record) => ({ ...record, transitional: undefined }));
    await rotations.mark(name, undefined);
  }

  return {
    stage: async (name, credential) => stage(await store.read(name), credential),
    markTransitional: (name, id) => (id === null ? retire(name) : switchFrom(name, id)),

    async reissue(name, { staged }) {
      const { current } = await rotationOf(name);
      const [recipe, record] = [await recipeFor(current), current.records?.recipe];
      if (!recipe || !record) throw setByHand(name);
      if (staged) return stage(current, await generateLocally(name, recipe, newestVersionOf), record);
      // Writing the old record again tests the grant, before a version could be left without one.
      await store.recordRecipe?.(current, record);
      await write(name, await generateLocally(name, recipe, store.read), current, record);
    },
  };
}
