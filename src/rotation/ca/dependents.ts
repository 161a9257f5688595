import type { SecretVersion } from "../../secrets/credential.js";
import { isSignedBy, wasSetByHand } from "../../secrets/inspection.js";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import type { Authorities } from "../../stores/abilities.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode } from "../../stores/errors.js";

/** A certificate that depends on a CA, or may do so if it cannot be read. */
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

/** Says how to reissue the certificates that resources keep in keys of a map, if there are any. */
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

/** Gives a certificate's versions, newest first, or none if this identity may not read it. */
export function readableVersions(authorities: Authorities, name: string) {
  return authorities.versions(name).catch((error: unknown) => {
    if (hasCode(error, "not_found", "forbidden")) return [];
    throw error;
  });
}

/** The children of a CA's version that this identity cannot reissue: those set by hand, and those it may not read. */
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
