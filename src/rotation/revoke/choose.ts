import { trustedVersions } from "../../managed/ca/leaves.js";
import { projectVersion } from "../../managed/keys/projection.js";
import { idleLogin, usernameOf } from "../../managed/logins.js";
import { readVersion } from "../../managed/reading.js";
import { ManagedSecret } from "../../managed/secret.js";
import type { Snapshot } from "../../managed/snapshot.js";
import { ownersOf } from "../../managed/whole.js";
import type { Credential, SecretVersion } from "../../secrets/credential.js";
import { wholeIdOf } from "../../secrets/owned-keys.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { hasCode } from "../../stores/errors.js";
import type { KeptVersion } from "../../stores/store.js";
import { essenceOf } from "./values.js";

// Which values a request means, and which of them are still in use.

/** For keys of a map, only those keys are the value. A version that lacks them, or is hidden, has none. */
export const valueIn = ({ owned }: ManagedSecret, version: SecretVersion | undefined): Credential | undefined =>
  version && owned ? projectVersion(version, owned)?.credential : version;

interface InUse {
  version: SecretVersion;
  /** The reason is worded to follow "that value", and ends with the next step. */
  reason: string;
}

/** The idle login has the password of its newest published version until its next turn has been published. */
async function ofIdleLogin({ stages, published, contents }: Snapshot): Promise<InUse[]> {
  const usernames = stages.staging?.usernames;
  const idle = usernames && published ? idleLogin(usernames, usernameOf(published)) : undefined;
  if (idle === undefined) return [];
  const reason = `is still the password of the idle login ${quoted(idle)}. If it has leaked, rotate and apply once more.`;
  for await (const version of contents.versions()) if (usernameOf(version) === idle) return [{ version, reason }];
  return [];
}

async function usedBy({ store, owned }: ManagedSecret, seen: Snapshot): Promise<InUse[]> {
  const { published, pending } = seen;
  const trusted = published && !owned ? await trustedVersions(store, published, { afresh: true }) : [];
  const stillTrusted = 'is still trusted. Reissue what it signed, and finish with "credhub-tf rotate-ca" first.';
  const inUse = (version: SecretVersion | null | undefined, reason: string) => (version ? [{ version, reason }] : []);
  return [
    ...inUse(
      published,
      `is the current value. ${pending ? "Apply to publish the staged one" : "Rotate it, or write another, and apply"} first.`,
    ),
    ...inUse(pending, 'is staged, and waits to be published. Replace it first, with "credhub-tf rotate --force".'),
    ...trusted.filter((version) => version !== published).flatMap((version) => inUse(version, stillTrusted)),
    ...(await ofIdleLogin(seen)),
  ];
}

/** Keys are in use if the whole secret's resource uses them, and a whole map if an owner's idle login has a part of it. */
export async function valuesInUse(secret: ManagedSecret, seen: Snapshot, kept: KeptVersion[]): Promise<InUse[]> {
  const { access, store, name, owned } = secret;
  const found = await usedBy(secret, seen);
  if (owned) {
    const map = new ManagedSecret(access, { name });
    const whole = await map.look({ staged: true });
    for (const { version, reason } of await usedBy(map, whole)) {
      const value = version === whole.published ? undefined : valueIn(secret, version);
      if (value) found.push({ version: { ...version, ...value }, reason });
    }
    return found;
  }
  for (const owner of await ownersOf(store, name)) {
    const keys = new ManagedSecret(access, { name, owned: owner.owned });
    for (const idle of await ofIdleLogin(await keys.look({ staged: true }))) {
      for (const { version } of kept) {
        const value = valueIn(keys, version);
        if (version && value && essenceOf(value) === essenceOf(idle.version)) found.push({ ...idle, version });
      }
    }
  }
  return found;
}

/**
 * A revocation that succeeds says that the leak is over. The idle one of two logins always has an earlier value, and
 * only the time of the leak tells whether that is the leaked one.
 */
export function requireNoLeakInUse(
  secret: ManagedSecret,
  { published, stages }: Snapshot,
  versions: SecretVersion[],
  inUse: InUse[],
  leakedAt: number | undefined,
): void {
  const refusal = (cause: string) => new UserError(`Nothing of ${quoted(secret.name)} was revoked, because ${cause}`);
  if (leakedAt === undefined) {
    const earlier = inUse.find(({ version }) => version !== published);
    if (!earlier) return;
    throw refusal(`an earlier value ${earlier.reason} To keep one that is newer than the leak, add --leaked-at.`);
  }
  // A value is as old as its first copy, which may have been staged, or rolled back to since.
  const isOld = ({ id, createdAt }: SecretVersion) => {
    const staged = stages.staging?.published.find(({ copy }) => wholeIdOf(copy) === wholeIdOf(id));
    return Date.parse(staged?.at ?? createdAt) < leakedAt;
  };
  const oldValues = versions.filter(isOld).flatMap((version) => valueIn(secret, version) ?? []);
  const leaked = new Set(oldValues.map(essenceOf));
  const user = inUse.find(({ version }) => isOld(version) || leaked.has(essenceOf(version)));
  if (user) throw refusal(`a value from before the leak ${user.reason}`);
}

export interface Choice {
  /** A version is revoked if its value has one of these essences. Without them, any value that is not in use is. */
  essences: Set<string> | undefined;
  /** These named versions are revoked although their values are hidden. */
  hidden: Set<string>;
  /** These named versions were destroyed, revoked or pruned before. */
  gone: string[];
}

/** A version is named by its id, by that of a staged version or of some keys, or by the label that `status` shows. */
export async function choose(secret: ManagedSecret, kept: KeptVersion[], named: string[], inUse: InUse[]) {
  const { store, name, owned } = secret;
  const choice: Choice = { essences: named.length > 0 ? new Set() : undefined, hidden: new Set(), gone: [] };
  for (const text of named) {
    const isNamed = (id: string | undefined) => id && (id === wholeIdOf(text) || store.rules.versionLabel(id) === text);
    const found = kept.find(({ id, formerId }) => isNamed(id) || isNamed(formerId));
    if (found && !found.version) {
      choice.hidden.add(found.id);
      continue;
    }
    const value =
      valueIn(secret, found?.version) ??
      (await readVersion(store, found?.id ?? text, name, owned).catch((error: unknown) => {
        if (!hasCode(error, "destroyed", "pruned")) throw error;
        choice.gone.push(text);
      }));
    if (!value) continue;
    const user = inUse.find(({ version }) => essenceOf(version) === essenceOf(value));
    if (user)
      throw new UserError(
        `Nothing of ${quoted(name)} was revoked, because the value of ${quoted(text)} ${user.reason}`,
      );
    choice.essences?.add(essenceOf(value));
  }
  return choice;
}
