import { membersOf } from "../managed/keys/projection.js";
import { type KeysRequest, requireNoOwners, secretNamed } from "../managed/requests.js";
import type { ManagedSecret } from "../managed/secret.js";
import { withLeadingSlash } from "../secrets/credential.js";
import { describeKeys, formatPlacement, spellImportId } from "../secrets/owned-keys.js";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { readEach } from "../stores/bulk.js";
import { hasCode, StoreError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import { mayBeGenerated } from "../stores/regeneration.js";
import type { Store } from "../stores/store.js";
import { emptyPath, isLive, readAll } from "./inventory.js";
import { type RotateRequest, rotateSecret } from "./rotate.js";

interface ManyRequest extends RotateRequest, KeysRequest {
  names: string[];
  paths: string[];
}

/** What became of one secret, or in a dry run what would. */
export interface RotationRow {
  name: string;
  /** Some keys of a map are spelt as in an import id. */
  keys: string | null;
  /** A secret that is `left` has not changed. One that has `failed` may have, because the store stopped answering. */
  outcome: "rotated" | "staged" | "left" | "failed";
  id: string | null;
  previous_id: string | null;
  /** The reason says why a secret was not rotated, or what else a person must know of it. */
  reason: string | null;
}

const concurrentRotations = 16;
/** A store that has failed this often is down, and each further secret would only wait out its retries. */
const maxFailures = 10;

const silently: StartProgress = () => ({ step() {}, done() {} });

function rowOf(
  { name, owned }: Pick<ManagedSecret, "name" | "owned">,
  outcome: RotationRow["outcome"],
  reason: string | null,
): RotationRow {
  return { name, keys: owned ? formatPlacement(owned) : null, outcome, id: null, previous_id: null, reason };
}

/** Any other error than the store's or a refusal is a bug, whose message might quote a value. */
function rowOfError(secret: Pick<ManagedSecret, "name" | "owned">, error: unknown): RotationRow {
  if (!(error instanceof StoreError || error instanceof UserError))
    return rowOf(secret, "failed", "An unexpected error stopped it. Rotate it alone to see which.");
  const hasFailed = hasCode(error, "settings", "login", "unreachable", "untrusted", "unavailable", "bad_reply");
  return rowOf(secret, hasFailed ? "failed" : "left", error.message);
}

/** A secret to rotate, or the row of one that is left before it is tried. */
type Target = ManagedSecret | RotationRow;

async function targetsNamed(store: Store, request: ManyRequest): Promise<Target[]> {
  return readEach(request.names, async (given) => {
    try {
      const fault = store.rules.nameFault(given.replace(/#[^#]*$/, ""));
      if (fault) throw new UserError(`${quoted(given)} cannot be a secret's name. ${fault}`);
      const secret = await secretNamed(store, given, request);
      await requireNoOwners(secret, request, "Choose one with --key, or add --whole to replace them all.");
      return secret;
    } catch (error) {
      return rowOfError({ name: withLeadingSlash(given), owned: undefined }, error);
    }
  });
}

/** Each owner's keys are rotated by themselves, and what is in the trash is passed over. */
async function targetsAt(store: Store, path: string, startProgress: StartProgress): Promise<Target[]> {
  const { read, unreadable } = await readAll(store, [path], startProgress);
  const targets = read.filter(isLive).flatMap(({ secret, version, othersKeys }): Target[] => {
    if (othersKeys.length === 0) return [secret];
    const unowned = [...membersOf(version).keys()].filter((key) => !othersKeys.includes(key));
    const reason = `No resource owns ${describeKeys(unowned)}. Write any new value yourself.`;
    return unowned.length > 0 ? [rowOf(secret, "left", reason)] : [];
  });
  if (targets.length + unreadable.length === 0) throw emptyPath(path);
  const hidden = unreadable.map((name) => rowOf({ name, owned: undefined }, "left", "This identity may not read it."));
  return [...targets, ...hidden];
}

async function rotateOne(secret: ManagedSecret, request: RotateRequest): Promise<RotationRow> {
  const { before, after, isStaged, isAuthority } = await rotateSecret(secret, silently, request);
  // The server does not say whether it generated a password until it is asked for another.
  const isPassword = before.type === "password" || before.type === "user";
  const isUnknown = isPassword && !isStaged && !before.records?.recipe && mayBeGenerated(secret.store, before);
  const doubt =
    request.dryRun && isUnknown && !request.force ? "Unless the store finds that it was set by hand." : null;
  const reason = isAuthority ? "It is a CA, so whatever trusts it must be updated." : doubt;
  return {
    ...rowOf(secret, isStaged ? "staged" : "rotated", reason),
    id: request.dryRun ? null : after.id,
    previous_id: before.id,
  };
}

/** Rotates each secret once, however often it is named. One that is refused does not stop the others. */
export async function rotateMany(
  store: Store,
  request: ManyRequest,
  startProgress: StartProgress,
): Promise<RotationRow[]> {
  await store.server.connect();
  const found: Target[] = [];
  for (const path of request.paths) found.push(...(await targetsAt(store, path, startProgress)));
  found.push(...(await targetsNamed(store, request)));
  const keyOf = (target: Target) => {
    const name = store.rules.nameKey(target.name);
    return "outcome" in target ? `${name}${target.keys ? `#${target.keys}` : ""}` : spellImportId(name, target.owned);
  };
  const targets = [...new Map(found.map((target) => [keyOf(target), target]))].sort(([a], [b]) => (a < b ? -1 : 1));

  let failures = 0;
  async function settle(target: Target): Promise<RotationRow> {
    if ("outcome" in target) return target;
    if (failures >= maxFailures) return rowOf(target, "left", "It was not tried, because the store kept failing.");
    const row = await rotateOne(target, request).catch((error: unknown) => rowOfError(target, error));
    if (row.outcome === "failed") failures++;
    return row;
  }
  const progress = startProgress(request.dryRun ? "Checking" : "Rotating", targets.length);
  const settling = readEach(targets, ([, target]) => settle(target).finally(progress.step), concurrentRotations);
  return settling.finally(progress.done);
}
