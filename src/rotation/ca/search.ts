import { embeddedCertificates } from "../../managed/ca/leaves.js";
import { readRotation } from "../../managed/ca/record.js";
import { projectVersion } from "../../managed/keys/projection.js";
import { ownersOf } from "../../managed/whole.js";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { certificateOf, isSameCertificate } from "../../secrets/inspection.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import type { Authorities, CertificateVersion, Rotation, Rotations } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orMissing, StoreError } from "../../stores/errors.js";
import type { StartProgress } from "../../stores/progress.js";
import type { Store } from "../../stores/store.js";
import { NoVersionsError, readValue } from "../../stores/unversioned.js";

// A store that does not link certificates to their CAs is searched. Its secrets are read once for a step, and questions
// are answered from that reading.

/** With no path given, the search needs a single KV mount, because guessing among several could leave a leaf behind. */
export async function onlyMount(rotations: Rotations): Promise<string> {
  const mounts = await rotations.mounts();
  if (mounts[0] && mounts.length === 1) return mounts[0];
  throw new StoreError(
    "refused",
    `Vault does not record what a CA has signed, and has several KV mounts: ${mounts.map(quoted).join(", ")}. ` +
      "Give --path for each place that may hold this CA's certificates.",
  );
}

/** Finds where owners of keys have generated certificates into a map. A map on a mount without versions has none. */
export async function generatedInto(store: Store, map: SecretVersion) {
  const owners = map.id ? await ownersOf(store, map.name) : [];
  return owners.flatMap(({ owned, records, isRemoved }) => {
    const key = "fields" in owned ? owned.fields.certificate : undefined;
    const held = projectVersion(map, owned)?.credential;
    return key && held && records?.recipe && !isRemoved ? [{ held, place: { map: map.name, key } }] : [];
  });
}

interface Found {
  signer: string | undefined;
  /** Only the versions in use are listed, newest first. */
  versions: CertificateVersion[];
}

function asCertificateVersion({ records, ...version }: SecretVersion, transitional: boolean): CertificateVersion {
  // Reissuing writes a whole secret, so one that has other keys too counts as set by hand.
  const generated = version.type === "certificate" && records?.recipe !== undefined;
  return { ...version, generated, transitional, isMarkedAsCa: null };
}

/** The transitional version is newer than the active one until the switch, and older after it. */
type Transitional = Partial<Record<"newer" | "older", SecretVersion | undefined>>;

function entryFor(active: SecretVersion, { newer, older }: Transitional = {}): Found {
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

/** If the CA's metadata was replaced, its staged version still has the recipe, which names the signer. */
async function versionsInUse({ current, replaced, isSwitched, readStaged }: Rotation): Promise<Found> {
  const staged = isSwitched && current.records?.recipe ? undefined : await readStaged();
  const isStandIn = !current.records?.recipe && staged && (!isSwitched || isSameCertificate(staged, current));
  const active = isStandIn ? { ...current, records: { recipe: staged.records?.recipe } } : current;
  return entryFor(active, isSwitched ? { older: replaced } : { newer: staged });
}

/** Reads the given secrets, and then the CAs that they name, wherever those are. */
export async function searchAuthorities(
  store: Store,
  rotations: Rotations,
  { authority, names, startProgress }: { authority: string; names: string[]; startProgress: StartProgress },
): Promise<Pick<Authorities, "nameKey" | "list" | "versions" | "linksOf">> {
  const certificates = new Map<string, Found>();
  // A secret that may not be read could be one of the CA's certificates.
  const unreadable: string[] = [];

  async function rotationOf(name: string): Promise<Rotation> {
    return readRotation(store, rotations, name).catch(async (error: unknown) => {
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
    const owned = mayHaveOwners ? await generatedInto(store, current) : [];
    function add(label: string, { signer, versions }: Found): void {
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
  for (let round = new Set([authority, ...names.filter((name) => !isReservedName(name))]); round.size > 0; ) {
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

  const listed = [...certificates.keys()].sort().map((name) => ({ name, signer: certificates.get(name)?.signer }));
  return {
    nameKey: store.rules.nameKey,
    list: async () => listed,
    versions: async (name) => certificates.get(name)?.versions ?? [],
    async linksOf(name) {
      const signs = listed.filter(({ signer }) => signer === name).map((child) => child.name);
      const hidden = name === authority ? unreadable.toSorted() : [];
      return { signer: certificates.get(name)?.signer, signs: [...signs, ...hidden] };
    },
  };
}
