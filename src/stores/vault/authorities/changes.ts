import type { Credential, SecretVersion } from "../../../secrets/credential.js";
import { isSameCertificate } from "../../../secrets/inspection.js";
import { type RecipeRecord, stagedKey } from "../../../secrets/records.js";
import { nextNameOf } from "../../../secrets/reserved-names.js";
import { quoted } from "../../../secrets/text.js";
import type { Authorities } from "../../abilities.js";
import { conflict, orMissing, StoreError, setByHand } from "../../errors.js";
import { generateLocally } from "../../local-generation.js";
import { recipeFor } from "../../regeneration.js";
import type { Store } from "../../store.js";
import type { VaultClient } from "../client.js";
import type { Locate } from "../mounts.js";
import { transitionalKey } from "../records.js";
import { KvSecret } from "../secret.js";
import { parseId } from "../versions.js";
import { requireTwoVersions } from "./retention.js";
import { type ReadRotation, type RotationRecord, sha256Of } from "./rotation.js";

const numberOf = ({ id }: SecretVersion) => parseId(id)?.version ?? 0;

/** Each write of a rotation can be interrupted after any request, and is then finished by being made again. */
export function rotationChanges(
  client: VaultClient,
  locate: Locate,
  store: Store,
  readRotation: ReadRotation,
): Pick<Authorities, "stage" | "reissue" | "markTransitional"> {
  const secretAt = async (name: string) => new KvSecret(client, await locate(name));

  /** Unlike a plain write, this fails if the recipe cannot be recorded. */
  async function write(name: string, credential: Credential, over: SecretVersion | null, recipe?: RecipeRecord) {
    const options = { replaces: over?.id ?? null, metadata: null, records: { recipe } };
    const written = await store.write(name, credential, options);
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
    const secret = await secretAt(name);
    await requireTwoVersions(client, secret.location);
    const sibling = nextNameOf(name);
    const staged = await write(sibling, credential, await orMissing(store.read(sibling)), recipe);
    const record: RotationRecord = { from: numberOf(current), next: numberOf(staged), sha256: sha256Of(staged) };
    await secret.mark(transitionalKey, JSON.stringify(record));
  }

  async function newestVersionOf(name: string): Promise<SecretVersion> {
    const { current, isSwitched, readStaged } = await readRotation(name);
    return isSwitched ? current : ((await readStaged()) ?? current);
  }

  async function switchFrom(name: string, id: string): Promise<void> {
    const { current, replaced, readStaged } = await readRotation(name);
    const staged = await readStaged();
    const recipe = staged?.records?.recipe;
    if (staged && current.id === id) {
      await write(name, staged, current, recipe);
      return;
    }
    // A switch that was interrupted has written the staged value already, and lacks only its recipe.
    const isWritten = staged && replaced?.id === id && isSameCertificate(current, staged);
    if (!isWritten || !recipe) throw conflict(name, id);
    await store.recordRecipe?.(current, recipe);
  }

  async function retire(name: string): Promise<void> {
    // The sibling holds a copy of the CA's key. If a staged resource uses it, that resource removes it with the CA.
    const newest = await (await secretAt(nextNameOf(name))).entry();
    if (newest && !newest.metadata.custom_metadata?.[stagedKey]) await store.delete(nextNameOf(name));
    await (await secretAt(name)).mark(transitionalKey, undefined);
  }

  return {
    stage: async (name, credential) => stage((await readRotation(name)).current, credential),
    markTransitional: (name, id) => (id === null ? retire(name) : switchFrom(name, id)),

    async reissue(name, { staged }) {
      const { current } = await readRotation(name);
      const [recipe, record] = [await recipeFor(current), current.records?.recipe];
      if (!recipe || !record) throw setByHand(name);
      if (staged) return stage(current, await generateLocally(name, recipe, newestVersionOf), record);
      // Writing the old record again tests the grant, since a certificate without its record could not be reissued.
      await store.recordRecipe?.(current, record);
      await write(name, await generateLocally(name, recipe, store.read), current, record);
    },
  };
}
