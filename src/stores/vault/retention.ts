import * as v from "valibot";
import { quoted } from "../../secrets/text.js";
import { orForbidden, StoreError } from "../errors.js";
import { remembered } from "../shared-reads.js";
import type { VaultClient } from "./client.js";
import { cliPathOf, type Location } from "./mounts.js";
import { fetchMetadata } from "./reads.js";
import { stateKeyMark } from "./records.js";
import { KvSecret, type Overview } from "./secret.js";

// Vault prunes a secret's oldest versions without a word. This file keeps it from pruning what is still needed.

const configReply = v.object({ data: v.object({ max_versions: v.number(), delete_version_after: v.string() }) });
type MountConfig = v.InferOutput<typeof configReply>["data"];

const defaultMaxVersions = 10;
const maxKeyVersions = 100_000;

async function fetchMountConfig(client: VaultClient, { mount }: Location): Promise<MountConfig> {
  return client.parse(configReply, await client.expect({ path: [...mount, "config"] })).data;
}

const commandToKeep = (count: number, name: string) =>
  `vault kv metadata put -max-versions=${count} ${cliPathOf(name)}`;

/** State may depend on any version of its key, so a key is written only where none can expire or be pruned. */
export async function prepareForKey(client: VaultClient, location: Location): Promise<void> {
  const name = quoted(location.name);
  const own = await fetchMetadata(client, location);
  // If the mount's settings may not be read, only the secret's own are checked. An expiry that the mount sets is then
  // caught on the written version.
  const mount = await orForbidden(fetchMountConfig(client, location));

  // A negative duration, such as "-1s", turns expiry off.
  if ([own, mount].some((settings) => settings && !/^(0s$|-)/.test(settings.delete_version_after))) {
    throw new StoreError(
      "refused",
      `Vault would let a version of ${name} expire, ` +
        "because delete_version_after is set on the secret or its mount. Set it to 0s, or use another mount.",
    );
  }
  const mark = (settings: Record<string, number>) =>
    new KvSecret(client, location).changeMetadata({
      from: own?.custom_metadata,
      to: (current) => ({ ...current, [stateKeyMark]: "true" }),
      settings,
    });
  if (!own?.current_version) {
    await mark({ max_versions: maxKeyVersions });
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
      `Raise the limit first: ${commandToKeep(maxKeyVersions, location.name)}`,
  );
}

export async function requireTwoVersions(client: VaultClient, location: Location): Promise<void> {
  const own = (await fetchMetadata(client, location))?.max_versions ?? 0;
  // The higher limit counts, and with neither Vault keeps ten.
  if (own > 1 || Math.max(own, (await fetchMountConfig(client, location)).max_versions) !== 1) return;
  throw new StoreError(
    "refused",
    `Vault keeps only one version of ${quoted(location.name)}, and a rotation needs the old and the new. ` +
      `Raise the limit first: ${commandToKeep(defaultMaxVersions, location.name)}`,
  );
}

const mountConfigs = new WeakMap<VaultClient, Map<string, Promise<MountConfig>>>();

/** The mount's limit is 0 if it has none, and undefined if its settings may not be read. */
async function limitOfMount({ client, location }: KvSecret): Promise<number | undefined> {
  const known = mountConfigs.get(client) ?? new Map<string, Promise<MountConfig>>();
  mountConfigs.set(client, known);
  const reading = remembered(known, location.mount.join("/"), () => fetchMountConfig(client, location));
  return (await orForbidden(reading))?.max_versions;
}

// A limit that we set ends in 997. That tells it from an operator's, even after the custom metadata has been replaced.
const isOurLimit = (limit: number) => limit % 1000 === 997;
const ourLimitFor = (count: number) => Math.ceil((count + 500) / 1000) * 1000 - 3;

/**
 * Finds the settings under which Vault keeps the versions from `oldest` to `newest`, with room for other people's writes.
 * They are undefined if nothing has to change. An operator's limit is never raised, so it can refuse the write.
 */
export async function roomFor(
  secret: KvSecret,
  { history, maxVersions: own = 0 }: Overview,
  { oldest, newest }: { oldest: number; newest: number },
): Promise<{ max_versions: number } | undefined> {
  const needed = newest - oldest + 1;
  const raised = { max_versions: ourLimitFor(needed) };
  if (isOurLimit(own)) return raised.max_versions > own ? raised : undefined;
  // More versions than the default show that an operator has set a limit, and that it is at least so high.
  if (own >= needed || (history.length > defaultMaxVersions && history.length >= needed)) return undefined;

  // If the mount's settings are hidden, a limit of its own still shows in how many versions pruning has left.
  const isPruned = (history.at(-1)?.version ?? 1) > 1;
  const apparent = isPruned && history.length !== defaultMaxVersions ? history.length : 0;
  const limit = Math.max(own, (await limitOfMount(secret)) ?? apparent);
  if (limit === 0) return raised;
  if (limit >= needed) return undefined;
  const { name } = secret.location;
  throw new StoreError(
    "refused",
    `Vault keeps only ${limit} version(s) of ${quoted(name)}, and would prune version ${oldest}, so nothing was written. ` +
      "That version is in the trash, or holds the value that a rollback needs. " +
      'Empty the trash with "credhub-tf purge" if it is there, or raise the limit: ' +
      commandToKeep(needed + defaultMaxVersions, name),
  );
}
