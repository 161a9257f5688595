import type { Applied, Call, Plan } from "../../framework/definitions.js";
import type { Pending } from "../../framework/schema.js";
import { unknown } from "../../framework/values.js";
import { asLogin, parseSharedLoginId, sharedLoginId, usernameOf } from "../../managed/logins.js";
import { readVersion } from "../../managed/reading.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { settled } from "../../managed/slot.js";
import { requireCurrent, type Snapshot } from "../../managed/snapshot.js";
import { withAlias } from "../../managed/stages.js";
import type { SecretVersion } from "../../secrets/credential.js";
import { revisionOf } from "../../secrets/fingerprint.js";
import { passwordOf } from "../../secrets/inspection.js";
import { isSameVersion } from "../../secrets/owned-keys.js";
import { readEach } from "../../stores/bulk.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import { type Connection, connected, type Session, secretAt } from "../session.js";
import { nextRevision } from "./delivery.js";
import { placeOf } from "./keys.js";
import type { ResourceKind } from "./kind.js";
import { readIntent, readNotes, withIntent } from "./notes.js";
import type { Logins, Managed, ManagedConfig, ManagedSchema, ManagedState } from "./schema.js";

// A user with `usernames` shows in `logins` which version each of its two logins is to have. Only the idle login's entry
// changes in a rotation, so the consumer of the published one sees no change.

type Entry = Logins[string];

/** Two logins imply staging, so the shared life cycle is shown such a resource as staged. */
export function withImpliedStaging<Values extends Pending<Pick<ManagedConfig, "staged" | "usernames">>>(
  values: Values,
): Values {
  return values.usernames ? { ...values, staged: true } : values;
}

/** The `logins` of a plan. Each entry that is not `known` gets its version during apply. */
export function loginsToCome({ usernames }: Pending<ManagedConfig>, known?: Logins) {
  if (!usernames || usernames === unknown) return usernames ?? null;
  return { ...Object.fromEntries(usernames.map((name) => [name, { id: unknown, revision: unknown }])), ...known };
}

export interface LoginFacts {
  usernames: string[];
  prior: Logins;
  published: string | undefined;
  pending: string | undefined;
  writes: boolean;
  resends: boolean;
}

/** Gives the entries that a plan knows. The others get their version during apply. */
export function decideLogins({ usernames, prior, published, pending, writes, resends }: LoginFacts): Logins {
  const isSettled = published !== undefined && usernames.includes(published);
  const known = usernames.flatMap((username): [string, Entry][] => {
    const entry = prior[username];
    if (!entry || (writes && (!isSettled || username !== published))) return [];
    const isUntouched = !resends || (username === published && pending !== undefined && pending !== published);
    return [[username, isUntouched ? entry : { ...entry, revision: nextRevision(entry) }]];
  });
  return Object.fromEntries(known);
}

export const turnIn = ({ published, current }: Snapshot) => ({
  published: usernameOf(published),
  current: usernameOf(current),
});

/** Apply plans again and must come to the same logins, so the turn is that of the version in state, and not of a later one. */
async function observeTurn(secret: ManagedSecret, { state: { id }, notes }: Managed) {
  const { turn } = readNotes(notes);
  if (turn) return { ...turn, isPending: true };
  const seen = await secret.look({ staged: true, held: id });
  if (seen.pending && isSameVersion(seen.pending.id, id)) return { ...turnIn(seen), isPending: true };
  const login = usernameOf((id && (await orMissing(secret.version(id)))) || seen.published);
  return { published: login, current: login, isPending: false };
}

/** A user that had one login keeps that one's revision, so its consumer is not even sent the password again. */
async function planLogins(
  secret: ManagedSecret,
  usernames: string[],
  stored: Managed,
  planned: Partial<Pending<ManagedState>>,
) {
  const prior = stored.state;
  const { published, current, isPending } = await observeTurn(secret, stored);
  const { id, revision } = prior;
  const only = id && revision && current ? { [current]: { id, revision } } : {};
  const writes = planned.id === unknown;
  // A new version goes to the idle login only, so it does not make up for one that the published login may lack.
  const isOwed = isPending || readNotes(stored.notes).delivery === "failed";
  return decideLogins({
    usernames,
    prior: prior.logins ?? only,
    published,
    pending: isPending ? current : undefined,
    writes,
    resends: writes ? isOwed : planned.revision !== prior.revision,
  });
}

/** Adds `logins` to the plan of an update, and hands the entries that it knows to apply. */
export async function withPlannedLogins(
  kind: ResourceKind,
  plan: Plan<ManagedSchema>,
  config: Pending<ManagedConfig>,
  stored: Managed,
  call: Call & Session,
) {
  const { usernames } = config;
  if (!usernames || usernames === unknown || plan.replace)
    return { ...plan, computed: { ...plan.computed, logins: loginsToCome(config) } };
  const secret = secretAt(placeOf(kind, stored.state.name, config), call);
  const logins = await planLogins(secret, usernames, stored, plan.computed ?? {});
  return {
    computed: { ...plan.computed, logins: loginsToCome(config, logins) },
    notes: withIntent(readNotes(plan.notes), { ...readIntent(plan.notes), logins }),
  };
}

/**
 * A login has its newest version. Until its first turn it shares the password of the other. The published login never has
 * a pending version, which is only a copy and may be given up.
 */
async function versionOf(username: string, usernames: string[], seen: Snapshot): Promise<SecretVersion> {
  const current = requireCurrent(seen);
  if (usernameOf(current) === username && usernameOf(seen.published) !== username) return current;
  for await (const version of seen.contents.versions()) {
    if (usernameOf(version) !== username) continue;
    const alias = seen.stages.staging?.published.find(({ copy }) => isSameVersion(copy, version.id));
    return alias ? withAlias(version, alias) : version;
  }
  return sharedBy(
    usernames.includes(usernameOf(seen.published) ?? "") && seen.published ? seen.published : current,
    username,
  );
}

const sharedBy = (version: SecretVersion, username: string) => ({
  ...asLogin(version, username),
  id: sharedLoginId(version.id, username),
});

/**
 * Looks up the logins that are not `known`. One keeps the revision that it has in `prior` if its password is the same,
 * or if it shares the other's only because its own version was pruned: clients may still be using that.
 */
async function resolveLogins(
  secret: ManagedSecret,
  { usernames, id }: { usernames: string[]; id: string },
  { known = {}, prior = {} }: { known?: Logins | undefined; prior?: Logins | undefined },
  { fingerprint }: Connection,
): Promise<Logins> {
  const entries = await readEach(usernames, async (username): Promise<[string, Entry]> => {
    const [entry, before] = [known[username], prior[username]];
    if (entry) return [username, entry];
    // A version that was just written takes no request, so a store that fails now cannot keep it out of state.
    const current = await secret.version(id);
    const looking = async () => versionOf(username, usernames, await secret.look({ staged: true, held: id }));
    const version = usernameOf(current) === username && !current.records?.isRollback ? current : await looking();
    const { current: held, absence } = before ? await settled(readVersion(secret.store, before.id)) : {};
    const isKept = held
      ? passwordOf(held) === passwordOf(version)
      : hasCode(absence, "pruned") && parseSharedLoginId(version.id) !== undefined;
    const revision = before && isKept ? before.revision : revisionOf(fingerprint(version));
    return [username, { id: version.id, revision }];
  });
  return Object.fromEntries(entries);
}

/** The secret is in place by now, so a failure here must not keep it out of state. */
export async function withAppliedLogins(
  kind: ResourceKind,
  applied: Applied<ManagedSchema>,
  config: ManagedConfig,
  stored: Managed | undefined,
  call: Call & Session,
) {
  const { usernames } = config;
  const id = applied.computed.id ?? stored?.state.id;
  if (!usernames || !id) return applied;
  const secret = secretAt(placeOf(kind, config.name, config), call);
  return resolveLogins(secret, { usernames, id }, { known: readIntent(stored?.notes)?.logins }, connected(call)).then(
    (logins) => ({ ...applied, computed: { ...applied.computed, logins } }),
    (failure: unknown) => ({ ...applied, failure }),
  );
}

/** Even while the current version stays, that of the idle login can go, and a plan that opened it would then fail. */
export async function refreshLogins(
  kind: ResourceKind,
  state: ManagedState,
  before: ManagedState,
  call: Call & Session,
): Promise<Logins | null> {
  const { usernames, id } = state;
  if (!usernames || !id) return null;
  const secret = secretAt(placeOf(kind, state.name, state), call);
  const prior = before.logins ?? {};
  const readable = await readEach(id === before.id ? Object.entries(prior) : [], async ([username, entry]) =>
    entry.id === id || (await orMissing(readVersion(secret.store, entry.id))) ? [[username, entry] as const] : [],
  );
  const known = Object.fromEntries(readable.flat());
  return resolveLogins(secret, { usernames, id }, { known, prior }, connected(call));
}
