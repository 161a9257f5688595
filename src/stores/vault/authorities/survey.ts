import { projectVersion } from "../../../managed/keys/projection.js";
import { ownersOf } from "../../../managed/whole.js";
import { type SecretVersion, withLeadingSlash } from "../../../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../../../secrets/inspection.js";
import type { CertificateVersion } from "../../abilities.js";
import { readEach } from "../../bulk.js";
import { hasCode, orMissing } from "../../errors.js";
import type { StartProgress } from "../../progress.js";
import type { Store } from "../../store.js";
import { NoVersionsError, readValue } from "../../unversioned.js";
import { embeddedCertificates } from "./embedded.js";
import type { ReadRotation, Rotation } from "./rotation.js";

interface Surveyed {
  signer: string | undefined;
  /** Only the versions in use are listed, newest first. */
  versions: CertificateVersion[];
}

export interface Survey {
  certificates: Map<string, Surveyed>;
  /** A secret that may not be read could be a certificate, so its name is kept. */
  unreadable: string[];
}

function asCertificateVersion({ records, ...version }: SecretVersion, transitional: boolean): CertificateVersion {
  // Reissuing writes a whole secret, so one that has other keys too counts as set by hand.
  const generated = version.type === "certificate" && records?.recipe !== undefined;
  return { ...version, generated, transitional, isMarkedAsCa: null };
}

function entryFor(active: SecretVersion, { newer, older }: Record<string, SecretVersion | undefined> = {}): Surveyed {
  const signer = active.records?.recipe?.ca;
  return {
    signer: signer && withLeadingSlash(signer),
    versions: [
      newer && asCertificateVersion(newer, true),
      asCertificateVersion(active, false),
      older && asCertificateVersion(older, true),
    ].filter((version) => version !== undefined),
  };
}

async function versionsInUse({ current, replaced, isSwitched, readStaged }: Rotation): Promise<Surveyed> {
  if (!isSwitched || !replaced) return entryFor(current, { newer: await readStaged() });
  // The switch is not over until the recipe, which names the signer, has followed the value.
  const staged = current.records?.recipe ? undefined : await readStaged();
  const isUnfinished = staged?.records?.recipe && isSameCertificate(staged, current);
  return isUnfinished ? entryFor(replaced, { newer: staged }) : entryFor(current, { older: replaced });
}

/** Owners of keys may have generated certificates into a map. A map on a mount without versions has no owners. */
async function ownedCertificates(store: Store, map: SecretVersion) {
  const owners = map.id ? await ownersOf(store, map.name) : [];
  return owners.flatMap(({ owned, records, isRemoved }) => {
    const key = "fields" in owned ? owned.fields.certificate : undefined;
    const held = projectVersion(map, owned)?.credential;
    return key && held && records?.recipe && !isRemoved ? [{ held, place: { map: map.name, key } }] : [];
  });
}

/**
 * The survey reads the given secrets, and then the CAs that they name, wherever those are. It keeps only certificates.
 */
export async function survey(
  store: Store,
  readRotation: ReadRotation,
  names: string[],
  startProgress: StartProgress,
): Promise<Survey> {
  const { certificates, unreadable }: Survey = { certificates: new Map(), unreadable: [] };

  async function rotationOf(name: string): Promise<Rotation> {
    return readRotation(name).catch(async (error: unknown) => {
      if (!(error instanceof NoVersionsError)) throw error;
      return { current: await readValue(store, name), isSwitched: false, readStaged: async () => undefined };
    });
  }

  async function collectFrom(name: string): Promise<void> {
    const rotation = await orMissing(rotationOf(name));
    if (!rotation) return;
    const { current } = rotation;
    const [isCertificate, embedded] = [certificateOf(current) !== undefined, embeddedCertificates(current)];
    const mayHaveOwners = embedded.length > 0 || (isCertificate && !current.records?.recipe);
    const owned = mayHaveOwners ? await ownedCertificates(store, current) : [];
    function add(label: string, { signer, versions }: Surveyed): void {
      const placeOf = (version: SecretVersion) => owned.find(({ held }) => isSameCertificate(held, version))?.place;
      certificates.set(label, {
        signer,
        versions: versions.map((each) => ({ ...each, generatedInto: placeOf(each) })),
      });
    }
    if (isCertificate) add(name, await versionsInUse(rotation));
    for (const [index, version] of embedded.entries()) {
      const label = certificates.has(version.name) ? `${version.name} (${index + 1})` : version.name;
      add(label, entryFor({ ...version, name: label }));
    }
  }

  const seen = new Set<string>();
  for (let round = new Set(names); round.size > 0; ) {
    const progress = startProgress("Searching for certificates", round.size);
    await readEach([...round], async (name) => {
      seen.add(name);
      await collectFrom(name).catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
        unreadable.push(name);
      });
      progress.step();
    }).finally(progress.done);
    round = new Set([...certificates.values()].flatMap(({ signer }) => (signer && !seen.has(signer) ? signer : [])));
  }
  return { certificates, unreadable: unreadable.sort() };
}
