import type { SecretVersion } from "../../secrets/credential.js";
import { stringifyJson } from "../../secrets/json.js";
import { trashNameOf } from "../../secrets/reserved-names.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import { withRecord } from "./entries.js";
import { cannotTrash, changedSinceRead, commandFor } from "./errors.js";
import {
  type Addition,
  append,
  type CopyingStore,
  isSameContent,
  note,
  observe,
  requireOwnTrash,
  type Situation,
} from "./situation.js";

const maxMetadataCharacters = 7000;

/** An earlier discard may have copied some versions, so only the rest are added. `newest` is the last live version. */
function missingCopies({ live, entries }: Situation, newest: SecretVersion, ca: string | undefined): Addition[] {
  const complete = { transitional: live.transitionalId };
  const copied = new Set(entries.map(({ source }) => source));
  const copies = live.all
    .filter(({ id }) => !copied.has(id))
    .map((version) => ({
      version,
      record: { source: version.id, ca, complete: version === newest ? complete : undefined },
    }));
  if (copies.length > 0) return copies;
  return entries.at(-1)?.complete?.transitional === complete.transitional ? [] : [note(newest, { complete })];
}

function requireRoom(store: CopyingStore, { name, stored }: Situation, additions: Addition[]): void {
  const fault = store.rules.nameFault(trashNameOf(name));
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
async function requireFaithfulCopies(store: CopyingStore, before: Situation): Promise<void> {
  const { name, live, entries } = await observe(store, before.name);
  const isUnchanged =
    live.all.at(-1)?.id === before.live.all.at(-1)?.id && live.transitionalId === before.live.transitionalId;
  if (!isUnchanged) throw changedSinceRead(name);
  const copies = new Map(entries.map(({ source, version }) => [source, version]));
  for (const version of live.all) {
    const copy = copies.get(version.id);
    if (!copy || !isSameContent(copy, version))
      throw cannotTrash(name, `the copy of its version ${version.id} did not read back as it was written`);
  }
}

/** The trash already holds all that an interrupted restore wrote, and copying it would make an old value the newest. */
async function undoRestore(store: CopyingStore, { name, stored, transitional }: Situation): Promise<void> {
  await store.delete(name);
  const closing = stored.all.slice(-1).map((last) => note(last, { complete: { transitional } }));
  await append(store, name, stored.currentId, closing);
}

export async function discard(store: CopyingStore, givenName: string, newest: string): Promise<void> {
  const situation = await observe(store, givenName);
  const { name, live, stored, restored } = situation;
  const last = live.all.at(-1);
  if (!last) return;
  requireNoStateKey(name, { versions: live.all });
  if (live.currentId !== newest) throw changedSinceRead(name);
  requireOwnTrash(situation);
  if (restored?.length === live.all.length) return undoRestore(store, situation);

  const ca = last.type === "certificate" ? await store.generator.signerOf(name) : undefined;
  const additions = missingCopies(situation, last, ca);
  requireRoom(store, situation, additions);
  await append(store, name, stored.currentId, additions).catch((error: unknown) => {
    if (!hasCode(error, "refused")) throw error;
    throw cannotTrash(name, `a copy was refused. ${error.message.replace(/\.( Correct that.*)?$/, "")}`);
  });
  await requireFaithfulCopies(store, situation);
  await store.delete(name);
}
