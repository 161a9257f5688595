import * as v from "valibot";
import type { SecretVersion } from "../../../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../../../secrets/inspection.js";
import { nextNameOf } from "../../../secrets/reserved-names.js";
import { quoted } from "../../../secrets/text.js";
import { hasCode, StoreError } from "../../errors.js";
import type { CurrentVersion } from "../../store.js";
import type { VaultClient } from "../client.js";
import type { Locate, Location } from "../mounts.js";
import { fetchEntry, readableVersion } from "../reads.js";
import { transitionalKey } from "../records.js";

// This is a stored format, in the CA's custom metadata from `stage` until `retire`. It does not say which of the two
// versions signs. The CA's current value shows that, so a single write switches them.
const recordSchema = v.object({
  /** The CA's version with this number is being replaced. */
  from: v.number(),
  /** The version of `<name>.credhub-tf-next` with this number is to replace it. */
  next: v.number(),
  /** Numbers start again after a secret is deleted, so the SHA-256 of that version's certificate is kept too. */
  sha256: v.string(),
});
export type RotationRecord = v.InferOutput<typeof recordSchema>;

export const sha256Of = (version: SecretVersion) => certificateOf(version)?.fingerprint256.replaceAll(":", "") ?? "";

/** A CA is being rotated only if it has a `replaced` version. */
export interface Rotation {
  current: SecretVersion;
  replaced?: SecretVersion | undefined;
  isSwitched: boolean;
  /** Reading the staged version costs a request, unless the CA has no record of a rotation. */
  readStaged(): Promise<SecretVersion | undefined>;
}

export function vaultRotations(client: VaultClient, locate: Locate) {
  async function ifReadable(location: Location, version: number): Promise<SecretVersion | undefined> {
    const entry = await fetchEntry(client, location, version);
    return entry?.data ? readableVersion(location, entry) : undefined;
  }

  async function stagedBy(name: string, { next, sha256 }: RotationRecord): Promise<SecretVersion | undefined> {
    const staged = await ifReadable(await locate(nextNameOf(name)), next).catch((error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
      // A trust bundle without the new version would break its users at the next step.
      throw new StoreError("forbidden", `The CA ${quoted(name)} is being rotated to a new version. ${error.message}`);
    });
    return staged && sha256Of(staged) === sha256 ? staged : undefined;
  }

  /** The read takes only one request, unless the secret is a CA that is being rotated. */
  async function readRotation(name: string): Promise<Rotation> {
    const location = await locate(name);
    const entry = await fetchEntry(client, location);
    const current = readableVersion(location, entry);
    const text = entry?.metadata.custom_metadata?.[transitionalKey];
    const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), recordSchema), text);
    if (!parsed.success) return { current, isSwitched: false, readStaged: async () => undefined };

    const record = parsed.output;
    const replaced = record.from === entry?.metadata.version ? current : await ifReadable(location, record.from);
    return {
      current,
      replaced,
      isSwitched: replaced !== undefined && !isSameCertificate(replaced, current),
      readStaged: async () => replaced && stagedBy(location.name, record),
    };
  }

  async function read(name: string): Promise<CurrentVersion> {
    const { current, replaced, isSwitched, readStaged } = await readRotation(name);
    const transitional = isSwitched ? replaced : await readStaged();
    return transitional ? { ...current, transitional } : current;
  }

  return { readRotation, read };
}

export type ReadRotation = ReturnType<typeof vaultRotations>["readRotation"];
