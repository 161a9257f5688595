import { quoted } from "../../secrets/text.js";
import { hasCode, StoreError } from "../errors.js";
import { requireNoStateKey } from "../safeguards.js";
import { changedSinceRead, commandFor } from "../trash/errors.js";
import { type Entry, foundIn, readableVersion } from "./reads.js";
import { toRanges, trashRecordOf } from "./trash-record.js";
import { numbersOf, recordOf, type TrashVersions } from "./trash-versions.js";

/** The result is the newest version that went to the trash. A secret with no readable current version is left alone. */
export async function discard(secret: TrashVersions, newestId: string): Promise<Entry | undefined> {
  const { location } = secret;
  const newest = await secret.newest();
  if (!newest?.data) return undefined;
  const readable = (await secret.all(newest)).filter(({ data }) => data);
  requireNoStateKey(location.name, foundIn(location, readable.toReversed()));
  const isExpected = (entry: Entry | undefined) =>
    Boolean(entry?.data) && readableVersion(location, entry).id === newestId;
  if (!isExpected(newest)) throw changedSinceRead(location.name);

  const held = (await secret.trashed(newest)).filter(({ data }) => !data);
  await secret.record({ ...recordOf(held), taking: toRanges(numbersOf(readable)) });
  try {
    if (!isExpected(await secret.newest())) throw changedSinceRead(location.name);
    await secret.change("delete", readable);
  } catch (error) {
    // After any other failure the delete may have landed, and the record must stay.
    if (hasCode(error, "conflict", "forbidden")) await secret.record(trashRecordOf(newest.metadata));
    throw error;
  }
  if (!(await secret.confirmRecord())?.data) return newest;
  throw new StoreError(
    "conflict",
    `Someone wrote to ${quoted(location.name)} while it was being moved to the trash. ` +
      "Their version is still current, and the earlier ones are in the trash. " +
      `Plan again, or run: ${commandFor("restore", location.name)}`,
  );
}
