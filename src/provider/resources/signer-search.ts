import { posix } from "node:path";
import { signerOf } from "../../managed/reading.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { canSign, isSignedBy } from "../../secrets/inspection.js";
import { isReservedName } from "../../secrets/reserved-names.js";
import { readEach } from "../../stores/bulk.js";
import { orUnreadable } from "../../stores/errors.js";
import type { Connection } from "../session.js";

const maxSearchedSecrets = 1000;

/** The CAs below each folder are remembered, so that all imports of one run share those reads. */
type Searches = Map<string, Promise<SecretVersion[] | null>>;
const searchesByRun = new WeakMap<Connection, Searches>();

/**
 * Neither store records which CA signed a certificate that was issued elsewhere. The certificate's own folder is then
 * searched for that CA, and after it each folder above.
 */
export async function findSigner(certificate: SecretVersion, connection: Connection): Promise<string | undefined> {
  const recorded = await signerOf(connection.store, certificate);
  if (recorded) return recorded;
  const searches: Searches = searchesByRun.get(connection) ?? new Map();
  searchesByRun.set(connection, searches);
  for (const folder of foldersAbove(certificate.name)) {
    if (folder === "/" && !connection.store.rules.listsRoot) break;
    const searching = searches.get(folder) ?? authoritiesBelow(folder, connection);
    searches.set(folder, searching);
    const authorities = await searching;
    if (!authorities) break;
    const signer = authorities.find((authority) => isSignedBy(certificate, authority));
    if (signer) return signer.name;
  }
  return undefined;
}

function foldersAbove(name: string): string[] {
  return name === "/" ? [] : [posix.dirname(name), ...foldersAbove(posix.dirname(name))];
}

/** A folder that is too large, or that may not be listed, gives null, which ends the search. */
async function authoritiesBelow(folder: string, { store }: Connection): Promise<SecretVersion[] | null> {
  const names = await orUnreadable(store.list(folder));
  if (!names || names.length > maxSearchedSecrets) return null;
  const found = await readEach(
    names.filter((name) => !isReservedName(name) && !store.rules.nameFault(name)),
    (name) => orUnreadable(store.readOnce(name)),
  );
  return found.flatMap((version) => (version && canSign(version) ? [version] : []));
}
