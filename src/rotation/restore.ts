import { keepingTrust } from "../managed/ca/changes.js";
import { type KeysRequest, requireNoOwners, suggestKeys } from "../managed/requests.js";
import { ManagedSecret } from "../managed/secret.js";
import { requireCurrent } from "../managed/snapshot.js";
import { inspectTrash, purgeTrash, restoreFromTrash, restoreUnder } from "../managed/trash.js";
import { withLeadingSlash } from "../secrets/credential.js";
import { isReservedName, ownerOfTrash, secretBeside } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { readEach } from "../stores/bulk.js";
import { hasCode, StoreError } from "../stores/errors.js";
import type { StartProgress } from "../stores/progress.js";
import type { Store } from "../stores/store.js";
import { describeNothingInTrash, restoreUnfinished } from "../stores/trash.js";
import { readAll } from "./inventory.js";
import { type Trashed, type TrashRow, trashOf, trashRowOf } from "./status/survey.js";

export interface RestoreRequest extends KeysRequest {
  overwrite?: boolean | undefined;
  as?: string | undefined;
}

const adviceOnOwners =
  "Add --as OTHER to bring the trashed secret back under another name, or --overwrite --whole to replace their keys with it. " +
  "To restore one owner's keys, add --key.";

function validName(store: Store, name: string): string {
  const fault = store.rules.nameFault(name);
  if (fault) throw new StoreError("refused", `${quoted(name)} cannot be a secret's name. ${fault}`);
  return withLeadingSlash(name);
}

/** A listing of CredHub shows the trash's own name, so that is taken to mean its secret. */
function secretMeant({ access, place }: ManagedSecret): ManagedSecret {
  const name = ownerOfTrash(place.name) ? secretBeside(place.name).name : place.name;
  return new ManagedSecret(access, { ...place, name: validName(access.store, name) });
}

/** The trash may hold keys of a secret and not the whole, and the message then says how to reach those. */
export async function describeEmptyTrash(given: ManagedSecret, verb: "restore" | "purge"): Promise<string> {
  const secret = secretMeant(given);
  const commands = await suggestKeys(secret, verb, inspectTrash);
  return commands
    ? `The trash holds only keys of ${quoted(secret.name)}, and not the whole secret. Run ${commands}.`
    : describeNothingInTrash(secret.name);
}

/** A person who asks for a restore expects something in the trash, so an empty one is an error here. */
export async function restoreSecret(given: ManagedSecret, request: RestoreRequest = {}) {
  const secret = secretMeant(given);
  const { store, name } = secret;
  const { overwrite = false, as } = request;
  if (as !== undefined && isReservedName(as))
    throw new StoreError("refused", `${quoted(as)} ends in a suffix that is reserved. Give --as another name.`);
  const otherName = as === undefined ? undefined : validName(store, as);
  if (otherName && store.rules.nameKey(otherName) === store.rules.nameKey(name))
    throw new StoreError("refused", `--as names ${quoted(name)} itself, so nothing was restored. Leave out --as.`);

  const contents = await inspectTrash(secret);
  if (!contents) throw new StoreError("not_found", await describeEmptyTrash(secret, "restore"));
  const { versions } = contents;
  if (otherName) return { from: name, versions, current: await restoreUnder(secret, otherName) };
  if (contents.state === "superseded") await requireNoOwners(secret, request, adviceOnOwners);
  async function restore() {
    await restoreFromTrash(secret, { overwrite });
    const seen = await secret.look({ staged: true, afresh: true });
    return seen.published ?? requireCurrent(seen);
  }
  const current = await (overwrite
    ? keepingTrust(secret, await secret.look({ afresh: true }), { isRestore: true }, restore)
    : restore());
  return { from: name, versions, current };
}

export async function purgeSecret(given: ManagedSecret): Promise<{ name: string; versions: number }> {
  const secret = secretMeant(given);
  return { name: secret.name, versions: await purgeTrash(secret) };
}

export interface PurgeRequest {
  paths: string[];
  /** Only what went to the trash longer ago than this is purged, in milliseconds. */
  olderThan: number;
  dryRun?: boolean | undefined;
}

export interface Purged extends TrashRow {
  /** Says why it was left in the trash. */
  left: string | null;
  /** A secret that a person deleted is left on purpose. */
  deleted_by_hand?: boolean | undefined;
}

/** Purges every old trash at or below the paths. One that cannot be purged does not stop the others. */
export async function purgeOld(store: Store, { paths, olderThan, dryRun }: PurgeRequest, startProgress: StartProgress) {
  const { read, unreadable } = await readAll(store, paths, startProgress);
  const trashed = await trashOf(read);
  const old = trashed.filter(({ contents }) => Date.parse(contents.trashedAt) <= Date.now() - olderThan);
  const progress = startProgress("Purging", old.length);

  async function purgeOne({ secret, contents }: Trashed): Promise<string | null> {
    if (contents.includesForeign) return "It may have been deleted by hand. To purge it, give its name.";
    if (contents.state === "restoring") return restoreUnfinished(secret.name).message;
    if (dryRun) return null;
    return purgeTrash(secret).then(
      () => null,
      (error: unknown) => {
        if (!hasCode(error, "forbidden", "refused", "conflict")) throw error;
        return error.message;
      },
    );
  }

  const purgeAll = (group: Trashed[]) =>
    readEach<Trashed, Purged>(group, async (each) => ({
      ...trashRowOf(each),
      deleted_by_hand: each.contents.includesForeign,
      left: await purgeOne(each).finally(progress.step),
    }));

  try {
    // The keys of a map are purged before the map, whose record goes with it.
    const keys = await purgeAll(old.filter(({ secret }) => secret.owned));
    const purged = [...keys, ...(await purgeAll(old.filter(({ secret }) => !secret.owned)))];
    return { purged, kept: trashed.length - old.length, unreadable: unreadable.sort() };
  } finally {
    progress.done();
  }
}
