import { keepingTrust } from "../managed/ca/changes.js";
import { suggestKeys } from "../managed/requests.js";
import type { ManagedSecret } from "../managed/secret.js";
import type { Snapshot } from "../managed/snapshot.js";
import type { SecretVersion } from "../secrets/credential.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { hasCode } from "../stores/errors.js";

const overtaken = (name: string) =>
  new UserError(
    `The staged version of ${quoted(name)} was not published, because a newer one has been written since. ` +
      "Plan and apply again, which gives consumers the newer one.",
  );

async function publish(secret: ManagedSecret, seen: Snapshot, id: string): Promise<SecretVersion> {
  const value = seen.pending ?? seen.published ?? undefined;
  const change = { value, signer: value?.records?.recipe?.ca };
  const published = await keepingTrust(secret, seen, change, () => secret.publish(seen, id)).catch((error: unknown) => {
    throw hasCode(error, "conflict") ? overtaken(secret.name) : error;
  });
  if (published) return published;
  throw overtaken(secret.name);
}

/**
 * Promoting a version that is published already changes nothing, and a staged one that a later write has overtaken is
 * refused. The result is the published version.
 */
export async function promoteVersion(secret: ManagedSecret, id: string): Promise<SecretVersion> {
  return (await secret.wasStaged(id)) ? publish(secret, await secret.look({ staged: true }), id) : secret.version(id);
}

/** Promotion by name publishes whichever version is pending, and fails if there is none. */
export async function promoteSecret(secret: ManagedSecret) {
  const seen = await secret.look({ staged: true, afresh: true });
  if (seen.pending) return { before: seen.published, after: await publish(secret, seen, seen.pending.id) };
  const commands = await suggestKeys(secret, "promote", async (keys) => (await keys.look({ staged: true })).pending);
  if (commands)
    throw new UserError(`Only keys of ${quoted(secret.name)} are staged, so nothing was written. Run ${commands}.`);
  throw new UserError(
    `${quoted(secret.name)} has no staged version that waits to be published, so nothing was written. ` +
      '"credhub-tf status" shows which secrets have one.',
  );
}
