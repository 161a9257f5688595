import { isStateKey } from "../../secrets/state-key.js";
import { quoted } from "../../secrets/text.js";
import { hasCode, StoreError, stateKeyProtected } from "../errors.js";
import { changedSinceRead, commandFor } from "../trash/errors.js";
import { fromData } from "./documents.js";
import { type Entry, live } from "./reads.js";
import { toRanges } from "./trash-record.js";
import { numbersOf, recordOf, type TrashVersions } from "./trash-versions.js";
import { stateKeyMark } from "./versions.js";

/** Soft-deletes `readable`, beside what the trash holds already. `isWanted` is asked last thing before the delete. */
export async function take(secret: TrashVersions, held: Entry[], readable: Entry[], isWanted = async () => true) {
  const before = held.length > 0 ? recordOf(held) : undefined;
  await secret.record({ ...before, taking: toRanges(numbersOf(readable)) });
  try {
    if (!(await isWanted())) throw changedSinceRead(secret.location.name);
    await secret.change("delete", readable);
  } catch (error) {
    // After any other failure the delete may have landed, and the record must stay.
    if (hasCode(error, "conflict", "forbidden")) await secret.record(before);
    throw error;
  }
  const newest = await secret.newest();
  if (newest) await secret.record(recordOf(await secret.trashed(newest)));
  return newest;
}

export async function discard(secret: TrashVersions, newestId: string): Promise<void> {
  const { location } = secret;
  const newest = await secret.newest();
  if (!newest?.data) return;
  const readable = (await secret.all(newest)).filter(({ data }) => data);
  const holdsKey = readable.some(({ data }) => data && isStateKey(fromData(data)));
  if (holdsKey || newest.metadata.custom_metadata?.[stateKeyMark]) throw stateKeyProtected(location.name);
  const isExpected = (entry: Entry | undefined) => Boolean(entry?.data) && live(location, entry).id === newestId;
  if (!isExpected(newest)) throw changedSinceRead(location.name);

  const held = (await secret.trashed(newest)).filter(({ data }) => !data);
  const after = await take(secret, held, readable, async () => isExpected(await secret.newest()));
  if (!after?.data) return;
  throw new StoreError(
    "conflict",
    `Someone wrote to ${quoted(location.name)} while it was being moved to the trash. Their version is still current, and the earlier ones are in the trash. Plan again, or run: ${commandFor("restore", location.name)}`,
  );
}
