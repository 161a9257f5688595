import { printable, quoted, shellWord } from "../../../secrets/text.js";
import { StoreError } from "../../errors.js";
import type { VaultClient } from "../client.js";
import type { Location } from "../mounts.js";
import { fetchMetadata } from "../reads.js";
import { configReply } from "../retention.js";

/** The old version of a CA stays trusted after the new one is written, so Vault must not prune it. */
export async function requireTwoVersions(client: VaultClient, location: Location): Promise<void> {
  const own = (await fetchMetadata(client, location))?.max_versions ?? 0;
  if (own > 1) return;
  const mount = client.parse(configReply, await client.expect({ path: [...location.mount, "config"] })).data;
  // The higher limit counts, and with neither Vault keeps ten.
  if (Math.max(own, mount.max_versions) !== 1) return;
  throw new StoreError(
    "refused",
    `Vault keeps only one version of ${quoted(location.name)}, and a rotation needs the old and the new. ` +
      `Raise the limit first: vault kv metadata put -max-versions=10 ${printable(shellWord(location.name.slice(1)))}`,
  );
}
