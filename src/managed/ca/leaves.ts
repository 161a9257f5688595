import { posix } from "node:path";
import { type Credential, documentOf, type SecretVersion } from "../../secrets/credential.js";
import { certificateOf, isSignedBy, sha256Of, trustBundle } from "../../secrets/inspection.js";
import { textsIn } from "../../secrets/json.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { parseCertificates } from "../../secrets/public-parts.js";
import { isReservedName, nextNameOf, ownerOfNext } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import type { CurrentVersion, Store } from "../../stores/store.js";
import { readValue } from "../../stores/unversioned.js";
import { allOwnersOf } from "../reading.js";
import type { ReadOptions, ReplacedVersion } from "../record.js";
import { ManagedSecret } from "../secret.js";
import { reachable } from "../slot.js";
import { isAuthority, readAuthority, withTransitional } from "./record.js";

// Which stored certificates depend on a version of a CA, and so which of its versions must be trusted. A leaf is any
// certificate that the CA has signed, also an intermediate. A list of leaves only says where to look: what counts is
// the certificate that is stored there now. The name of a leaf's staging sibling stands for both its pending and its
// published version.

export interface Leaf {
  name: string;
  /** A certificate that cannot be read counts too, because it may depend on the CA. */
  isReadable: boolean;
  isPending?: boolean;
}

export const secretOfLeaf = (name: string) => ownerOfNext(name) ?? name;
export const mostNamed = 20;

export function describeLeaves(leaves: Leaf[]): string {
  const describe = ({ name, isReadable }: Leaf) =>
    quoted(secretOfLeaf(name)) + (isReadable ? "" : " (which may not be read)");
  const all = [...new Set(leaves.map(describe))];
  return all.slice(0, mostNamed).join(", ") + (all.length > mostNamed ? ` and ${all.length - mostNamed} more` : "");
}

/** Kubernetes keeps PEM in base64, where it starts like this. */
const pemInBase64 = "LS0tLS1CRUdJTi";

/** A secret of another type can hold certificates too, such as under `tls.crt`. The keys in `except` are passed over. */
export function pemInside(version: SecretVersion, except: string[] = []) {
  const texts = (version.type === "certificate" ? [] : textsIn(documentOf(version)))
    .filter(({ path: [key = ""] }) => !except.includes(key))
    .map(({ path, text }) => ({
      field: path.join("."),
      pem: text.startsWith(pemInBase64) ? Buffer.from(text, "base64").toString() : text,
    }));
  const found = texts.flatMap(({ field, pem }) =>
    parseCertificates(pem).map((certificate) => ({ field, certificate })),
  );
  return {
    leaves: found.filter(({ certificate }) => !certificate.ca),
    authorities: found.filter(({ certificate }) => certificate.ca),
    hasKey: texts.some(({ pem }) => pem.includes("PRIVATE KEY-----")),
  };
}

/**
 * Each certificate that a secret of another type presents counts as a secret named `<name>#<field>`. A CA's certificate
 * beside a leaf, or without a key, is only trusted there, and is left out.
 */
export function embeddedCertificates(version: SecretVersion): SecretVersion[] {
  const { leaves, authorities, hasKey } = pemInside(version);
  const intermediates = authorities.filter(({ certificate }) => hasKey && !certificate.verify(certificate.publicKey));
  return (leaves.length > 0 ? leaves : intermediates)
    .filter(({ certificate }) => certificate.fingerprint256 !== certificateOf(version)?.fingerprint256)
    .map(({ field, certificate }) => ({
      id: version.id,
      name: `${version.name}#${field}`,
      createdAt: version.createdAt,
      type: "certificate",
      value: new Plaintext({ certificate: certificate.toString() }),
      metadata: null,
    }));
}

/** Tells whether a certificate depends on the version of a CA that is in question. */
export type Dependence = (certificate: Credential) => boolean;

/** A CA that was renewed with the same key and subject still vouches for all that the old version signed. */
export const needing =
  (old: Credential, successor?: Credential): Dependence =>
  (leaf) =>
    isSignedBy(leaf, old) &&
    !isSignedBy(leaf, leaf) &&
    !(successor && isSignedBy(leaf, successor) && certificateOf(leaf)?.issuer === certificateOf(successor)?.subject);

const certificatesIn = (version: CurrentVersion): Credential[] => [
  version,
  ...(version.transitional ? [version.transitional] : []),
  ...embeddedCertificates(version),
];

async function pendingAt(store: Store, name: string): Promise<SecretVersion[]> {
  const owners = (await allOwnersOf(store, name)).filter(({ owned }) => owned.type === "certificate");
  const places = [undefined, ...owners.map(({ owned }) => owned)].map((owned) => ({ name, owned }));
  const look = (place: (typeof places)[number]) =>
    new ManagedSecret({ store }, place).look({ staged: true, afresh: true });
  return (await readEach(places, look)).flatMap(({ pending }) => pending ?? []);
}

/** The names that the store's own links and the CA's record give. The links also name what may not be read. */
export async function knownLeaves(store: Store, ca: string): Promise<string[]> {
  const [links, record] = await Promise.all([
    store.authorities && orMissing(store.authorities.linksOf(ca)),
    readAuthority(store, ca, { afresh: true }),
  ]);
  return [...(links?.signs ?? []), ...(record.leaves ?? [])].filter((name) => !isReservedName(secretOfLeaf(name)));
}

/** Gives a function that reads a name, and resolves with its leaf if that depends on the CA. */
export function leafCheck(store: Store, ca: string, depends: Dependence, above: string[] = []) {
  const { nameKey } = store.rules;
  const chain = [...above, nameKey(ca)];
  let known: Promise<string[]> | undefined;

  async function check(name: string): Promise<Leaf | undefined> {
    const secret = secretOfLeaf(name);
    if (chain.includes(nameKey(secret))) return undefined;
    // The pending version is read first, so that a publication in between is not missed.
    const pending = secret === name ? [] : await pendingAt(store, secret);
    if (pending.some(depends)) return { name, isReadable: true, isPending: true };
    const published = await orMissing(readValue(store, secret));
    if (published) {
      const inUse = isAuthority(published)
        ? await trustedVersions(store, published, { afresh: true }, chain)
        : certificatesIn(published);
      return inUse.some(depends) ? { name, isReadable: true } : undefined;
    }
    // CredHub reports a secret that may not be read as missing.
    if (!store.authorities || pending.length > 0) return undefined;
    known ??= knownLeaves(store, ca);
    const isKnown = (await known).some((other) => nameKey(secretOfLeaf(other)) === nameKey(secret));
    return isKnown ? { name, isReadable: false } : undefined;
  }

  return (name: string) =>
    check(name).catch((error: unknown): Leaf => {
      if (hasCode(error, "forbidden")) return { name, isReadable: false };
      throw error;
    });
}

export async function leavesAmong(store: Store, ca: string, names: string[], depends: Dependence): Promise<Leaf[]> {
  const found = await readEach([...new Set(names)].sort(), leafCheck(store, ca, depends));
  return found.filter((leaf) => leaf !== undefined);
}

/** Finds the versions that the entries stand for. They are known by their certificates, since a restore changes ids. */
export async function versionsReplaced(store: Store, current: SecretVersion, entries: ReplacedVersion[]) {
  const wanted = new Map(entries.map((entry) => [entry.sha256, entry]));
  wanted.delete(sha256Of(current));
  const found: { entry: ReplacedVersion; version: SecretVersion }[] = [];
  if (wanted.size === 0) return found;
  for await (const version of reachable(store.earlier(current))) {
    const entry = wanted.get(sha256Of(version));
    if (entry) found.push({ entry, version });
    if (entry && wanted.delete(entry.sha256) && wanted.size === 0) break;
  }
  return found;
}

/** A replaced version is trusted for as long as one leaf needs it, so the first such leaf ends the reading. */
export async function trustedVersions(
  store: Store,
  published: CurrentVersion,
  options?: ReadOptions,
  above: string[] = [],
) {
  const { transitional, name, id } = await withTransitional(store, published, options);
  const trusted = transitional ? [published, transitional] : [published];
  if (!id || !isAuthority(published)) return trusted;
  const { replaced = [] } = await readAuthority(store, name, options);
  for (const { entry, version } of await versionsReplaced(store, published, replaced)) {
    const check = leafCheck(store, name, needing(version, published), above);
    let isNeeded = entry.mayHaveOthers === true && Date.parse(certificateOf(version)?.validTo ?? "") > Date.now();
    for (const leaf of entry.leaves) isNeeded ||= (await check(leaf)) !== undefined;
    if (isNeeded && !trusted.some((other) => sha256Of(other) === entry.sha256)) trusted.push(version);
  }
  return trusted;
}

export async function trustBundleOf(store: Store, published: CurrentVersion, options?: ReadOptions): Promise<string> {
  return trustBundle(...(await trustedVersions(store, published, options)));
}

const maxSearchedSecrets = 1000;

const foldersAbove = (name: string): string[] =>
  posix.dirname(name) === "/" ? [] : [...foldersAbove(posix.dirname(name)), posix.dirname(name)];

/** Lists the whole store, or else the widest folder above the CA that may be listed and is not too large. */
async function namesInReach(store: Store, ca: string): Promise<{ names: string[]; isEverything: boolean }> {
  const everything = async () => (await store.rotations?.mounts()) ?? ["/"];
  for (const scope of [everything, ...foldersAbove(ca).map((folder) => async () => [folder])]) {
    try {
      const names: string[] = [];
      for (const path of await scope())
        if (names.length <= maxSearchedSecrets)
          names.push(...(await store.list(path)).filter((name) => !isReservedName(secretOfLeaf(name))));
      if (names.length <= maxSearchedSecrets) return { names, isEverything: scope === everything };
    } catch (error) {
      if (!hasCode(error, "forbidden", "not_found", "refused", "unsupported")) throw error;
    }
  }
  return { names: [], isEverything: false };
}

/** Reads each name once in a run, and keeps those that `leafCheck` should look at. */
export async function siftLeaves(store: Store, names: string[], depends: Dependence) {
  let isComplete = true;
  const candidates = await readEach(names, async (name) => {
    if (isReservedName(secretOfLeaf(name)) || store.rules.nameFault(name)) return [];
    const reading = store.readOnce(name).catch((error: unknown) => {
      if (!hasCode(error, "unsupported")) throw error;
      return readValue(store, name);
    });
    const version = await orMissing(reading).catch((error: unknown) => {
      if (!hasCode(error, "forbidden", "unsupported")) throw error;
      isComplete = false;
    });
    // An intermediate may depend on the CA through a replaced version of its own.
    const isIntermediate = version && isAuthority(version) && !isSignedBy(version, version);
    if (!version || !(isIntermediate || certificatesIn(version).some(depends))) return [];
    return [name === secretOfLeaf(name) ? name : nextNameOf(secretOfLeaf(name))];
  });
  return { candidates: candidates.flat(), isComplete };
}

/**
 * Finds what depends on a CA. A leaf that was set by hand, or issued by an earlier release, is on no list, so the
 * secrets in reach are searched too. If that leaves places out, only a list as old as the version can be relied on.
 */
export async function findLeaves(store: Store, authority: SecretVersion, depends: Dependence) {
  const { name } = authority;
  const { names, isEverything } = await namesInReach(store, name);
  const { candidates, isComplete } = await siftLeaves(store, names, depends);
  const leaves = await leavesAmong(store, name, [...candidates, ...(await knownLeaves(store, name))], depends);
  const isListed = store.authorities || (await readAuthority(store, name)).listedSince === sha256Of(authority);
  return { leaves, mayHaveOthers: !isListed && !(isEverything && isComplete) };
}
