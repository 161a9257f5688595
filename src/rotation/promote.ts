import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { ownerOfNext } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { hasCode } from "../stores/errors.js";
import { copyOf } from "../stores/linked-copy.js";
import { suggestKeys } from "../stores/owned-keys/suggestions.js";
import { isUpToDate, readStages } from "../stores/staging/stages.js";
import type { Store } from "../stores/store.js";

const overtaken = (name: string) =>
  new UserError(
    `The staged version of ${quoted(name)} was not published, because a newer one has been written since. ` +
      "Plan and apply again, which gives consumers the newer one.",
  );

/**
 * Promoting a version that is published already changes nothing, and a staged one that a later write has overtaken is
 * refused. The result is the published version, under the secret's real name.
 */
export async function promoteVersion(store: Store, id: string): Promise<SecretVersion> {
  const version = await store.readVersion(id);
  const name = ownerOfNext(version.name);
  if (name === undefined) return version;
  const stages = await readStages(store, name);
  const { published, pending } = stages;
  if (pending?.id === version.id) return publish(store, pending, published);
  if (published && (isUpToDate(stages, version.id) || store.rules.hasValue(published, version))) return published;
  throw overtaken(name);
}

/** Promotion by name publishes whichever version is pending, and fails if there is none. */
export async function promoteSecret(store: Store, name: string) {
  const { published, pending } = await readStages(store, name);
  if (pending) return { before: published, after: await publish(store, pending, published) };
  const commands = await suggestKeys(store, "promote", name, async (view) => (await readStages(view, name)).pending);
  if (commands)
    throw new UserError(
      `Only keys of ${quoted(withLeadingSlash(name))} are staged, so nothing was written. Run ${commands}.`,
    );
  throw new UserError(
    `${quoted(withLeadingSlash(name))} has no staged version that waits to be published, so nothing was written. ` +
      '"credhub-tf status" shows which secrets have one.',
  );
}

async function publish(store: Store, pending: SecretVersion, published: SecretVersion | null): Promise<SecretVersion> {
  const { name, metadata } = pending;
  const { copy } = await copyOf(store, pending);
  const records = { ...pending.records, stagedOver: undefined };
  const version = await store
    .write(name, copy, { replaces: published?.id ?? null, metadata, records })
    .catch((error: unknown) => {
      throw hasCode(error, "conflict") ? overtaken(name) : error;
    });
  if (!published && metadata) await store.setMetadata?.(name, metadata);
  return version;
}
