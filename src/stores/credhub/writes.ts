import { posix } from "node:path";
import { givenValue } from "../../secrets/canonical.js";
import { type Credential, type SecretVersion, textMember, withLeadingSlash } from "../../secrets/credential.js";
import { hasCredhubKeyForm, keyParameters, wasSetByHand } from "../../secrets/inspection.js";
import type { JsonObject } from "../../secrets/json.js";
import type { Recipe } from "../../secrets/recipe.js";
import { isReservedName, probeNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, orForbidden, orMissing, StoreError, setByHand } from "../errors.js";
import { generateLocally } from "../local-generation.js";
import { recipeFor, withRecipe } from "../regeneration.js";
import { hasLanded, requireNoStateKey, requireReplaceable } from "../safeguards.js";
import { remembered } from "../shared-reads.js";
import type { Generator, Store, WriteOptions } from "../store.js";
import { fetchSigner } from "./authorities.js";
import type { CredhubClient } from "./client.js";
import { blamingSigner, withAdviceOnFirstWrite } from "./failures.js";
import { fetchVersions, secretSubject } from "./reads.js";
import { requireGeneratable, sentParameters, serverGenerates } from "./recipes.js";
import { encodeMetadata } from "./records.js";
import { hasValue } from "./values.js";
import { asReplyBody, toVersion, type VersionReply, versionReply } from "./versions.js";

export function credhubWrites(
  client: CredhubClient,
): Pick<Store, "write" | "delete" | "erase"> & Omit<Generator, "signerOf"> {
  const current = async (name: string) => (await orMissing(fetchVersions(client, name, { current: "true" })))?.[0];

  const readableFolders = new Map<string, Promise<boolean>>();

  /**
   * CredHub reports a secret that we may not read as missing, and setting a value would then replace it. A grant on a
   * folder shows on any name in it, so one is generated and read back, once for each folder.
   */
  async function requireReadable(name: string): Promise<void> {
    const folder = posix.dirname(withLeadingSlash(name));
    if (await remembered(readableFolders, folder, () => readsWhatItWrites(probeNameOf(withLeadingSlash(name))))) return;
    throw new StoreError(
      "forbidden",
      `This identity may write ${quoted(name)} but not read its folder, so it cannot tell whether that name is taken. ` +
        `Nothing was written. Grant it "read" on ${quoted(posix.join(folder, "*"))}.`,
    );
  }

  async function readsWhatItWrites(name: string): Promise<boolean> {
    const body = { name, type: "password", mode: "no-overwrite" };
    try {
      const readBack = async () => ((await current(name)) ? null : undefined);
      await client.send({ method: "POST", path: "/api/v1/data", body, subject: secretSubject(name), readBack });
    } catch (error) {
      // An identity that is granted single names has no other name to try.
      if (hasCode(error, "forbidden", "refused")) return true;
      throw error;
    }
    const isReadable = (await current(name)) !== undefined;
    await orForbidden(erase(name));
    return isReadable;
  }

  async function erase(name: string): Promise<void> {
    const call = { method: "DELETE", path: "/api/v1/data", query: { name: withLeadingSlash(name) } };
    // A copy of the request that ran late would delete whatever had been written under the name by then.
    const readBack = async () => ((await current(name)) ? undefined : null);
    const deleted = await orMissing(client.send({ ...call, subject: secretSubject(name), readBack }));
    if (deleted || !(await current(name))) return;
    throw new StoreError(
      "forbidden",
      `This identity may not delete ${quoted(name)}. Grant it "delete" on that path, or set on_destroy = "retain".`,
    );
  }

  /** CredHub has no check-and-set, so a write that races this check goes unseen. */
  async function submit(
    method: "PUT" | "POST",
    name: string,
    fields: JsonObject,
    options: WriteOptions,
    isOurs: (version: SecretVersion) => boolean,
  ): Promise<VersionReply> {
    const before = await current(name);
    requireReplaceable(name, { versions: before ? [toVersion(before)] : [] }, options);
    if (!before && method === "PUT" && !isReservedName(name)) await requireReadable(name);
    const metadata = encodeMetadata(options);
    const hasMetadata = Object.keys(metadata).length > 0;
    const writing = client.json(versionReply, {
      method,
      path: "/api/v1/data",
      body: { name: withLeadingSlash(name), ...fields, ...(hasMetadata ? { metadata } : {}) },
      subject: secretSubject(name),
      async readBack() {
        const after = await current(name);
        return after && hasLanded(toVersion(after), isOurs, options) ? asReplyBody(after) : undefined;
      },
    });
    return before ? writing : withAdviceOnFirstWrite(name, writing);
  }

  /** A secret that we cannot read looks absent on every refresh, so it cannot be managed. */
  async function confirmed(written: VersionReply, { replaces }: WriteOptions): Promise<SecretVersion> {
    if (replaces !== null || (await current(written.name))) return toVersion(written);
    throw new StoreError(
      "forbidden",
      `This identity may write ${quoted(written.name)} but not read it. ` +
        'Grant it "read" on that path, then import the secret.',
    );
  }

  async function write(name: string, credential: Credential, options: WriteOptions): Promise<SecretVersion> {
    const fields = { type: credential.type, value: givenValue(credential) };
    const signer = credential.type === "certificate" ? textMember(fields.value, "ca_name") : null;
    const writing = submit("PUT", name, fields, options, (version) => hasValue(version, credential));
    return confirmed(await blamingSigner(name, () => signer, writing), options);
  }

  async function generateHere(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    requireGeneratable(name, recipe);
    const read = async (other: string) => toVersion((await fetchVersions(client, other, { current: "true" }))[0]);
    return write(name, await generateLocally(name, recipe, read), withRecipe(options, recipe));
  }

  async function generate(name: string, recipe: Recipe, options: WriteOptions): Promise<SecretVersion> {
    if (!serverGenerates(recipe)) return generateHere(name, recipe, options);
    const { type } = recipe;
    // "Absent" may mean "not readable by us", so a first version never overwrites.
    const mode = options.replaces === null ? "no-overwrite" : "overwrite";
    const fields = { type, parameters: sentParameters(recipe), mode };
    const signer = recipe.type === "certificate" ? recipe.parameters.ca : null;
    const writing = submit("POST", name, fields, options, (version) => version.type === type);
    return confirmed(await blamingSigner(name, () => signer, writing), options);
  }

  return {
    write,
    generate,
    erase,

    async regenerate(name, { dryRun } = {}) {
      const [latest] = await fetchVersions(client, name, { current: "true" });
      const version = toVersion(latest);
      const { type } = version;
      requireNoStateKey(name, { versions: [version] });
      const options = { replaces: version.id, metadata: version.metadata };
      const recorded = await recipeFor(version);
      if (recorded) return dryRun ? version : generate(name, recorded, options);
      const isKeyPair = type === "rsa" || type === "ssh";
      const parameters = isKeyPair ? hasCredhubKeyForm(version) && keyParameters(version) : {};
      const history = version.generated === false ? (await fetchVersions(client, name, {})).map(toVersion) : [];
      const isNeverGenerated = type === "value" || type === "json";
      if (isNeverGenerated || wasSetByHand(version, history) || !parameters) throw setByHand(version.name);
      if (dryRun) return version;
      // CredHub's own regeneration would reset a key pair to 2048 bits.
      const fields: JsonObject = isKeyPair ? { type, parameters, mode: "overwrite" } : { regenerate: true };
      try {
        const findSigner = () => (type === "certificate" ? fetchSigner(client, name) : null);
        const writing = submit("POST", name, fields, options, (after) => after.type === type);
        return toVersion(await blamingSigner(name, findSigner, writing));
      } catch (error) {
        throw hasCode(error, "refused") && error.message.includes("statically set") ? setByHand(version.name) : error;
      }
    },

    async delete(name) {
      // What cannot be read is not deleted either, since it might be a state key.
      const versions = await orMissing(fetchVersions(client, name, {}));
      if (!versions) return;
      requireNoStateKey(name, { versions: versions.map(toVersion) });
      await erase(name);
    },
  };
}
