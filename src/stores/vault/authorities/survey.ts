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
  /** The versions in use, newest first. */
  versions: CertificateVersion[];
}

export interface Survey {
  certificates: Map<string, Surveyed>;
  /** Any of these may be a certificate. */
  unreadable: string[];
}

function marked({ records, ...version }: SecretVersion, transitional: boolean): CertificateVersion {
  // Reissuing writes a whole secret, so one that has other keys too counts as set by hand.
  const generated = version.type === "certificate" && records?.recipe !== undefined;
  return { ...version, generated, transitional, isMarkedAsCa: null };
}

function surveyed(active: SecretVersion, { newer, older }: Record<string, SecretVersion | undefined> = {}): Surveyed {
  const signer = active.records?.recipe?.ca;
  return {
    signer: signer && withLeadingSlash(signer),
    versions: [newer && marked(newer, true), marked(active, false), older && marked(older, true)].filter(
      (version) => version !== undefined,
    ),
  };
}

async function versionsInUse({ current, replaced, isSwitched, readStaged }: Rotation): Promise<Surveyed> {
  if (!isSwitched || !replaced) return surveyed(current, { newer: await readStaged() });
  // The switch is not over until the recipe, which names the signer, has followed the value.
  const staged = current.records?.recipe ? undefined : await readStaged();
  const isUnfinished = staged?.records?.recipe && isSameCertificate(staged, current);
  return isUnfinished ? surveyed(replaced, { newer: staged }) : surveyed(current, { older: replaced });
}

/** Reads the given secrets, and then the CAs that they name, wherever those are. It keeps only the certificates. */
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

  async function look(name: string): Promise<void> {
    const rotation = await orMissing(rotationOf(name));
    if (!rotation) return;
    if (certificateOf(rotation.current)) certificates.set(name, await versionsInUse(rotation));
    for (const [index, version] of embeddedCertificates(rotation.current).entries()) {
      const label = certificates.has(version.name) ? `${version.name} (${index + 1})` : version.name;
      certificates.set(label, surveyed({ ...version, name: label }));
    }
  }

  const seen = new Set<string>();
  for (let round = new Set(names); round.size > 0; ) {
    const progress = startProgress("Searching for certificates", round.size);
    await readEach([...round], async (name) => {
      seen.add(name);
      await look(name).catch((error: unknown) => {
        if (!hasCode(error, "forbidden")) throw error;
        unreadable.push(name);
      });
      progress.step();
    }).finally(progress.done);
    round = new Set([...certificates.values()].flatMap(({ signer }) => (signer && !seen.has(signer) ? signer : [])));
  }
  return { certificates, unreadable: unreadable.sort() };
}
