import { dirname } from "node:path";
import { withKeyring } from "../../encryption/key-options.js";
import { versionOf } from "../../encryption/metadata.js";
import { UserError } from "../../secrets/user-error.js";
import { isUrl, nameOf } from "../../state/addresses/address.js";
import type { WorkspaceOption } from "../../state/addresses/workspaces.js";
import { namingSource } from "../../state/input.js";
import { findLeftovers } from "../../state/leftovers.js";
import { withLocation } from "../../state/locations/open-location.js";
import { rewrite } from "../../state/rewrite.js";
import { expandSources, forEachSource, uncoveredWorkspaces } from "../../state/sources.js";
import type { StartProgress } from "../../stores/progress.js";
import { initialisedBackend } from "../init-records.js";
import { type RekeyOptions, rekeyBackend } from "./backend.js";

/** A local backend keeps its state in terraform.tfstate, unless its block gives another path. */
async function localStatesOfThisFolder(): Promise<string[]> {
  const path = (await initialisedBackend("."))?.config.path;
  return path ? ["terraform.tfstate", path] : ["terraform.tfstate"];
}

/**
 * The given states are encrypted again with the key's current version. If none is given, the state of this folder's
 * backend is rekeyed. The result lists the copies beside them that are still in plaintext or on another key version.
 */
export async function rekeyState(given: string[], options: RekeyOptions & WorkspaceOption, start: StartProgress) {
  if (given.length === 0 && options.workspace !== undefined)
    throw new UserError("--workspace needs an address. For this folder's backend, set TF_WORKSPACE instead.");
  const sources = await expandSources(given, options);
  return withKeyring(options, async (keyring) => {
    const current = await keyring.primary.newDataKey();
    if (sources.length === 0) await rekeyBackend(options);
    const outcomes = await forEachSource(sources, start("Rewriting states", sources.length), (source) =>
      namingSource(source, () => withLocation(source, (location) => rewrite(location, keyring, options))),
    );

    const files = sources.length > 0 ? sources : await localStatesOfThisFolder();
    const folders = files.filter((file) => !isUrl(file)).map(dirname);
    return {
      key: keyring.primary.name,
      version: options.toPlaintext ? null : versionOf(current.metadata),
      states: outcomes.filter(({ failure }) => !failure).map(({ source }) => nameOf(source)),
      leftovers: options.toPlaintext ? [] : await findLeftovers(folders, [], keyring.primary, current),
      warnings: await uncoveredWorkspaces(given, sources, options),
      failures: outcomes.flatMap(({ failure }) => failure ?? []),
    };
  });
}
