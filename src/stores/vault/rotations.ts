import * as v from "valibot";
import type { SecretVersion } from "../../secrets/credential.js";
import { isSameCertificate, sha256Of } from "../../secrets/inspection.js";
import { nextNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import {
  type Rotation,
  type RotationMark,
  type Rotations,
  rotationMarkSchema,
  withTransitionalOf,
} from "../abilities.js";
import { hasCode, StoreError } from "../errors.js";
import type { VaultClient } from "./client.js";
import { listMounts } from "./mount-list.js";
import { type Locate, type Location, segmentsOf } from "./mounts.js";
import { fetchEntry, readableVersion } from "./reads.js";
import { transitionalKey } from "./records.js";
import { requireTwoVersions } from "./retention.js";
import { KvSecret } from "./secret.js";

// Vault has no transitional versions. A mark in a CA's custom metadata says which two versions are in use.

const storedMark = v.pipe(v.string(), v.parseJson(), rotationMarkSchema);
const mountsReply = v.object({ data: v.object({ secret: v.record(v.string(), v.object({ type: v.string() })) }) });

export function vaultRotations(client: VaultClient, locate: Locate, locateToRead: Locate) {
  async function ifReadable(location: Location, version: number): Promise<SecretVersion | undefined> {
    const entry = await fetchEntry(client, location, version);
    return entry?.data ? readableVersion(location, entry) : undefined;
  }

  async function stagedBy(name: string, { next, sha256 }: RotationMark): Promise<SecretVersion | undefined> {
    const staged = await ifReadable(await locateToRead(nextNameOf(name)), next).catch((error: unknown) => {
      if (!hasCode(error, "forbidden")) throw error;
      // A trust bundle without the new version would break its users at the next step.
      throw new StoreError("forbidden", `The CA ${quoted(name)} is being rotated to a new version. ${error.message}`);
    });
    return staged && sha256Of(staged) === sha256 ? staged : undefined;
  }

  async function readRotation(name: string, fallback?: RotationMark): Promise<Rotation> {
    const location = await locateToRead(name);
    const entry = await fetchEntry(client, location);
    const current = readableVersion(location, entry);
    const text = entry?.metadata.custom_metadata?.[transitionalKey];
    const parsed = text === undefined ? undefined : v.safeParse(storedMark, text);
    const mark = parsed?.success ? parsed.output : fallback;
    if (!mark) return { current, isSwitched: false, readStaged: async () => undefined };

    const replaced = mark.from === entry?.metadata.version ? current : await ifReadable(location, mark.from);
    return {
      current,
      replaced,
      mark,
      isSwitched: replaced !== undefined && !isSameCertificate(replaced, current),
      readStaged: async () => replaced && stagedBy(location.name, mark),
    };
  }

  const rotations: Rotations = {
    read: readRotation,

    async mark(name, mark) {
      const text = mark && JSON.stringify(v.parse(rotationMarkSchema, mark));
      await new KvSecret(client, await locate(name)).mark({ [transitionalKey]: text });
    },

    requireTwoVersions: async (name) => requireTwoVersions(client, await locate(name)),

    async mounts() {
      return Object.entries(client.parse(mountsReply, await client.expect(listMounts)).data.secret)
        .filter(([, { type }]) => ["kv", "generic"].includes(type))
        .map(([path]) => `/${segmentsOf(path).join("/")}`)
        .sort();
    },
  };

  return { rotations, read: async (name: string) => withTransitionalOf(await readRotation(name)) };
}
