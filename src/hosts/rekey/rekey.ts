import { dirname } from "node:path";
import { withKeyring } from "../../encryption/key-options.js";
import { versionOf } from "../../encryption/metadata.js";
import { namingSource } from "../../state/input.js";
import { findLeftovers } from "../../state/leftovers.js";
import { isUrl, withLocation } from "../../state/locations/open-location.js";
import { rewrite } from "../../state/rewrite.js";
import { initialisedBackend } from "../init-records.js";
import { type RekeyOptions, rekeyBackend } from "./backend.js";

/**
 * Encrypts the given files again with the key's current version, or without any, the state of this folder's backend.
 * The result lists the copies beside them that are still in plaintext or on another key version.
 */
export function rekeyState(sources: string[], options: RekeyOptions) {
  return withKeyring(options, async (keyring) => {
    const current = await keyring.primary.newDataKey();
    if (sources.length === 0) await rekeyBackend(options);
    for (const source of sources)
      await namingSource(source, () => withLocation(source, (location) => rewrite(location, keyring, options)));

    const files =
      sources.length > 0 ? sources : ["terraform.tfstate", (await initialisedBackend("."))?.config.path ?? "."];
    const folders = files.filter((file) => !isUrl(file)).map(dirname);
    const leftovers = options.toPlaintext ? [] : await findLeftovers(folders, [], keyring.primary, current);
    const version = options.toPlaintext ? null : versionOf(current.metadata);
    return { key: keyring.primary.name, version, leftovers };
  });
}
