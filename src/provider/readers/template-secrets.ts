import { AwaitedError } from "../../managed/reading.js";
import { type SecretVersion, withLeadingSlash } from "../../secrets/credential.js";
import { parseOwnedId } from "../../secrets/owned-keys.js";
import type { Placeholder } from "../../secrets/template/placeholders.js";
import { quoted } from "../../secrets/text.js";
import { readEach } from "../../stores/bulk.js";
import { orMissing } from "../../stores/errors.js";
import { nameInValueId } from "../../stores/unversioned.js";
import type { Connection } from "../session.js";
import { requireValidPath } from "./choose.js";
import { readById, readByName, requirePinned } from "./pinning.js";

/** A lookup gives the secret that a placeholder names, or else a sentence that says why there is none. */
export type Lookup = (name: string) => Promise<SecretVersion | string>;

/** A placeholder's name may stand for several full names, which are tried in the order of `paths`. */
function candidatesFor(name: string, paths: string[]): string[] {
  if (name.startsWith("/") || paths.length === 0) return [withLeadingSlash(name)];
  return paths.map((path) => withLeadingSlash(`${path.replace(/\/$/, "")}/${name}`));
}

/** A secret's current version is read once, even if the template spells its name in several ways. */
export function lookupByName(paths: string[], connection: Connection): Lookup {
  const { nameKey, nameFault } = connection.store.rules;
  for (const path of paths) requireValidPath(path, connection.store, "paths");
  const reads = new Map<string, Promise<SecretVersion | string | null>>();
  // An unfilled placeholder or an unpublished secret ends the search, since it is meant to override a later path.
  async function read(name: string): Promise<SecretVersion | string> {
    try {
      return await readByName(connection, name);
    } catch (error) {
      if (error instanceof AwaitedError) return error.fact;
      throw error;
    }
  }
  return async (name) => {
    const candidates = candidatesFor(name, paths);
    for (const candidate of candidates) {
      const fault = nameFault(candidate);
      if (fault) return `${quoted(candidate)} cannot be a secret's name. ${fault}`;
      const reading = reads.get(nameKey(candidate)) ?? orMissing(read(candidate));
      reads.set(nameKey(candidate), reading);
      const version = await reading;
      if (version) return version;
    }
    return `${quoted(name)} was not found at ${candidates.map(quoted).join(" or ")}.`;
  };
}

/** Only pinned versions are read, because falling back to a current one would deliver what no plan has shown. */
export function lookupById(ids: Record<string, string>, paths: string[], connection: Connection): Lookup {
  return async (name) => {
    const key = [name, ...candidatesFor(name, paths)].find((candidate) => Object.hasOwn(ids, candidate));
    const id = key && ids[key];
    return id ? readById(connection, id) : `${quoted(name)} has no entry in cred_ids or vars.`;
  };
}

export async function findSecrets(names: string[], lookup: Lookup) {
  const secrets = new Map<string, SecretVersion>();
  const absences: string[] = [];
  const results = await readEach([...new Set(names)], async (name) => ({ name, found: await lookup(name) }));
  for (const { name, found } of results) {
    if (typeof found === "string") absences.push(found);
    else secrets.set(name, found);
  }
  return { secrets, absences };
}

/**
 * Gives each name the id and the fingerprint of just those keys that the template reads, as a reader's `keys` would.
 * A change to another key of the same map then moves neither.
 */
export async function pinUsedKeys(
  secrets: ReadonlyMap<string, SecretVersion>,
  placeholders: Placeholder[],
  connection: Connection,
): Promise<Record<string, { id: string; fingerprint: string }>> {
  const { usedPart } = await import("../../secrets/template/values.js");
  async function pin(version: SecretVersion, readers: Placeholder[]) {
    requirePinned(version);
    const part = usedPart(readers, version);
    if (!part) return { id: version.id, fingerprint: connection.fingerprint(version) };
    const fields = Object.fromEntries(part.keys.map((key) => [key, key]));
    const hasVersions = !nameInValueId(version.id);
    const { id } = hasVersions ? await readById(connection, version.id, undefined, { type: "json", fields }) : version;
    // The version that set the keys stands for them, so a secret that gains a second key keeps its fingerprint.
    const origin = parseOwnedId(id)?.origin ?? id;
    return { id, fingerprint: connection.fingerprint({ ...version, id: origin, type: "json", value: part.value }) };
  }

  // A template may spell one secret's name in several ways, which share one version.
  const readersByVersion = new Map(
    [...secrets.values()].map((version): [SecretVersion, Placeholder[]] => [version, []]),
  );
  for (const placeholder of placeholders) {
    const version = secrets.get(placeholder.name);
    if (version) readersByVersion.get(version)?.push(placeholder);
  }
  const pins = await readEach([...readersByVersion], async ([version, readers]) => {
    const pinned = await pin(version, readers);
    return readers.map(({ name }) => [name, pinned] as const);
  });
  return Object.fromEntries(pins.flat());
}
