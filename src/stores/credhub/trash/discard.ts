import type { SecretVersion } from "../../../secrets/credential.js";
import { hasCredhubKeyForm, passwordOf } from "../../../secrets/inspection.js";
import { stringifyJson } from "../../../secrets/json.js";
import { withRecords } from "../../../secrets/records.js";
import { quoted } from "../../../secrets/text.js";
import { looksGenerated } from "../../../secrets/visible-rules.js";
import { hasCode, StoreError } from "../../errors.js";
import { apparentRecipe } from "../../regeneration.js";
import { requireNoStateKey } from "../../safeguards.js";
import { cannotTrash, changedSinceRead, commandFor } from "../../trash.js";
import {
  type Addition,
  append,
  type CopyingStore,
  isSameContent,
  note,
  readLog,
  requireOwnTrash,
  type TrashLog,
  withRecord,
} from "./log.js";

const maxMetadataCharacters = 7000;

/** CredHub takes every copy for set by hand, so a value that it generated itself gets a recipe to be rotated by. */
function withRecipeOfServer(version: SecretVersion, signer: string | undefined): SecretVersion {
  if (version.records?.recipe || !seemsGenerated(version)) return version;
  return { ...version, ...withRecords({ ...version.records, recipe: apparentRecipe(version, { signer }) }) };
}

/** CredHub says so only of a certificate. Other values show it by their form. */
function seemsGenerated(version: SecretVersion): boolean {
  if (version.type === "password" || version.type === "user") return looksGenerated(passwordOf(version));
  return version.type === "certificate" ? version.generated === true : hasCredhubKeyForm(version);
}

/** An earlier discard may have copied some versions, so only the rest are added. `newest` is the last live version. */
function missingCopies(
  { live, entries }: TrashLog,
  newest: SecretVersion,
  ca: string | undefined,
  revoked: Set<string>,
): Addition[] {
  const complete = { transitional: live.transitionalId };
  const copied = new Set(entries.map(({ source }) => source));
  const copies = live.all
    .filter(({ id }) => !copied.has(id) && !revoked.has(id))
    .map((version) => ({
      version: withRecipeOfServer(version, ca),
      record: { source: version.id, ca, complete: version === newest ? complete : undefined },
    }));
  if (copies.length > 0) return copies;
  return entries.at(-1)?.complete?.transitional === complete.transitional ? [] : [note(newest, { complete })];
}

function requireRoom(store: CopyingStore, { name, trashName, stored }: TrashLog, additions: Addition[]): void {
  const fault = store.rules.nameFault(trashName);
  if (fault) throw cannotTrash(name, `its name leaves no room for the suffix. ${fault.replace(/\.$/, "")}`);
  const heldType = stored.all[0]?.type;
  for (const { version, record } of additions) {
    if (heldType && heldType !== version.type) {
      throw new StoreError(
        "refused",
        `${quoted(name)} has the type ${version.type}, but the trash holds an earlier secret of that name ` +
          `with the type ${heldType}, so it was left as it is. ` +
          `To keep the earlier one, run "${commandFor("restore", name)} --as OTHER". ` +
          `Then run "${commandFor("purge", name)}", and try again.`,
      );
    }
    if (stringifyJson(withRecord(version.metadata, record)).length > maxMetadataCharacters) {
      throw cannotTrash(
        name,
        `the metadata of its version ${version.id} leaves no room for the trash's record ` +
          `within ${maxMetadataCharacters} characters`,
      );
    }
  }
}

/** The secret and its copies are read again, because the delete that follows cannot be undone. */
async function requireFaithfulCopies(store: CopyingStore, before: TrashLog, revoked: Set<string>): Promise<void> {
  const { name, live, entries } = await readLog(store, before.name);
  const isUnchanged =
    live.all.at(-1)?.id === before.live.all.at(-1)?.id && live.transitionalId === before.live.transitionalId;
  if (!isUnchanged) throw changedSinceRead(name);
  const copies = new Map(entries.map(({ source, version }) => [source, version]));
  for (const version of live.all.filter(({ id }) => !revoked.has(id))) {
    const copy = copies.get(version.id);
    if (!copy || !isSameContent(copy, version))
      throw cannotTrash(name, `the copy of its version ${version.id} did not read back as it was written`);
  }
}

/** The trash already holds all that an interrupted restore wrote, and copying it would make an old value the newest. */
async function undoRestore(store: CopyingStore, log: TrashLog): Promise<void> {
  const { name, stored, transitional } = log;
  await store.delete(name);
  const closing = stored.all.slice(-1).map((last) => note(last, { complete: { transitional } }));
  await append(store, log, closing);
}

export async function discard(
  store: CopyingStore,
  givenName: string,
  newest: string,
  revoked: Set<string>,
): Promise<void> {
  const log = await readLog(store, givenName);
  const { name, live, restored } = log;
  const last = live.all.at(-1);
  if (!last) return;
  requireNoStateKey(name, { versions: live.all });
  if (live.currentId !== newest) throw changedSinceRead(name);
  requireOwnTrash(log);
  if (restored?.length === live.all.length) return undoRestore(store, log);

  const ca = last.type === "certificate" ? (await store.authorities.linksOf(name)).signer : undefined;
  const additions = missingCopies(log, last, ca, revoked);
  requireRoom(store, log, additions);
  await append(store, log, additions).catch((error: unknown) => {
    if (hasCode(error, "forbidden")) {
      throw new StoreError(
        "forbidden",
        `${quoted(name)} was not moved to the trash, and stays as it is. ` +
          `Grant this identity "read", "write" and "delete" on ${quoted(log.trashName)}.`,
      );
    }
    if (!hasCode(error, "refused")) throw error;
    throw cannotTrash(name, `a copy was refused. ${error.message.replace(/\.( Correct that.*)?$/, "")}`);
  });
  await requireFaithfulCopies(store, log, revoked);
  await store.delete(name);
}
