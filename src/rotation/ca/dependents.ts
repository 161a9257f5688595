import type { SecretVersion } from "../../secrets/credential.js";
import { isSignedBy, wasSetByHand } from "../../secrets/inspection.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import type { Authorities } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode } from "../../stores/errors.js";

/** A certificate that cannot be read counts as a dependent too, because it may depend on the CA. */
export interface Dependent {
  name: string;
  isReadable: boolean;
}

const mostNamed = 20;

export function describeDependents(dependents: Dependent[]): string {
  const named = dependents
    .slice(0, mostNamed)
    .map(({ name, isReadable }) => (isReadable ? quoted(name) : `${quoted(name)} (which may not be read)`));
  const rest = dependents.length - named.length;
  return named.join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

/** A rotation passes over certificates that are kept in keys of a map, so the user is told how to reissue them. */
export function describeReissues(places: { map: string; key: string }[]): string | undefined {
  if (places.length === 0) return undefined;
  const commands = places
    .slice(0, mostNamed)
    .map(({ map, key }) => `"${printable(["credhub-tf", "rotate", map, "--key", key].map(shellWord).join(" "))}"`);
  const rest = places.length > mostNamed ? ` The next run names ${places.length - mostNamed} more.` : "";
  return (
    "Generated certificates that are kept in keys of a map still depend on it. " +
    `Apply their resources, or reissue them with ${commands.join(", ")}, and deploy them.${rest}`
  );
}

/** Versions come newest first. A certificate that is missing, or that this identity may not read, has none. */
export function readableVersions(authorities: Authorities, name: string) {
  return authorities.versions(name).catch((error: unknown) => {
    if (hasCode(error, "not_found", "forbidden")) return [];
    throw error;
  });
}

/** A child stays on this version of its CA if it was set by hand, or if this identity may not read it. */
export async function childrenLeftBehind(authorities: Authorities, authority: SecretVersion): Promise<Dependent[]> {
  const { signs } = await authorities.linksOf(authority.name);
  const found = await readEach(signs.toSorted(), async (name) => {
    const versions = await readableVersions(authorities, name);
    const active = versions.find(({ transitional }) => !transitional);
    if (!active) return [{ name, isReadable: false }];
    return isSignedBy(active, authority) && wasSetByHand(active, versions) ? [{ name, isReadable: true }] : [];
  });
  return found.flat();
}
