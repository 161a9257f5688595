import * as v from "valibot";
import { printable, quoted, shellWord } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import type { VaultClient } from "./client.js";
import { changeMetadata } from "./metadata-writes.js";
import type { Location } from "./mounts.js";
import { fetchMetadata } from "./reads.js";
import { stateKeyMark } from "./versions.js";

export const configReply = v.object({ data: v.object({ max_versions: v.number(), delete_version_after: v.string() }) });
const defaultMaxVersions = 10;
const keptVersions = 100_000;

/**
 * Vault drops old versions without a word, and state may depend on any version of its key. So a key is written only
 * where none can expire or be pruned.
 */
export async function prepareForKey(client: VaultClient, location: Location): Promise<void> {
  const name = quoted(location.name);
  const own = await fetchMetadata(client, location);
  const call = { path: [...location.mount, "config"] };
  const reply = await client.send(call);
  // If the mount's settings may not be read, only the secret's own are checked. An expiry that the mount sets is then
  // caught on the written version.
  const mount = reply.status === 403 ? undefined : client.parse(configReply, client.check(reply, call)).data;

  // A negative duration, such as "-1s", turns expiry off.
  if ([own, mount].some((settings) => settings && !/^(0s$|-)/.test(settings.delete_version_after))) {
    throw new StoreError(
      "refused",
      `Vault would let a version of ${name} expire, ` +
        "because delete_version_after is set on the secret or its mount. Set it to 0s, or use another mount.",
    );
  }
  const mark = (settings: Record<string, number>) =>
    changeMetadata(client, location, {
      from: own?.custom_metadata,
      to: (current) => ({ ...current, [stateKeyMark]: "true" }),
      settings,
    });
  if (!own?.current_version) {
    await mark({ max_versions: keptVersions });
    return;
  }
  const limit = Math.max(own.max_versions, mount?.max_versions ?? 0) || (mount ? defaultMaxVersions : 0);
  const oldest = Number(Object.keys(own.versions)[0]);
  if (own.current_version + 1 - oldest < limit) {
    // A key that was restored by hand has no mark yet.
    if (!own.custom_metadata?.[stateKeyMark]) await mark({});
    return;
  }
  throw new StoreError(
    "refused",
    `A new version of ${name} could make Vault prune version ${oldest}, which state may still need. ` +
      "Raise the limit first: " +
      `vault kv metadata put -max-versions=${keptVersions} ${printable(shellWord(location.name.slice(1)))}`,
  );
}
