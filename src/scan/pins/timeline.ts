import { readPublished } from "../../managed/reading.js";
import type { ManagedSecret } from "../../managed/secret.js";
import { nameInStagedId } from "../../managed/stages.js";
import { hmacFingerprinter } from "../../secrets/fingerprint.js";
import { Plaintext } from "../../secrets/plaintext.js";
import { hasCode, orMissing } from "../../stores/errors.js";
import type { HistoryEntry } from "../../stores/store.js";
import { NoVersionsError, valueIdOf } from "../../stores/unversioned.js";
import type { Pin } from "./held.js";

export type TimelineEntry = Pick<HistoryEntry, "id" | "createdAt" | "status">;

/** A timeline is what the store says of one secret's versions. It holds no value. */
export type Timeline =
  | {
      /** The versions come newest first. There are none if there is no such secret. */
      versions: TimelineEntry[];
      /** A timeline is incomplete if only the current version could be seen. */
      isComplete: boolean;
    }
  | { uncheckedBecause: string };

const onlyCurrent = (version: Omit<TimelineEntry, "status"> | null): Timeline => ({
  versions: version ? [{ id: version.id, createdAt: version.createdAt, status: "current" }] : [],
  isComplete: version === null,
});

/** The versions reach back far enough once they have each pin's own, and those that it counts back to. */
function coversAll(versions: TimelineEntry[], pins: Pin[]): boolean {
  const currentAt = versions.findIndex(({ status }) => status === "current");
  return pins.every(({ id, choice }) => {
    const steps = choice?.by === "versions_back" ? choice.steps : 0;
    const isHeld = id !== null && (nameInStagedId(id) !== undefined || versions.some((version) => version.id === id));
    return isHeld && versions.length > currentAt + steps;
  });
}

async function readHistory({ store, name }: ManagedSecret, pins: Pin[]): Promise<Timeline> {
  for (let limit = 16; ; limit *= 8) {
    const history = (await orMissing(store.history(name, limit))) ?? [];
    const versions = history.map(({ id, createdAt, status }) => ({ id, createdAt, status }));
    if (versions.length < limit || coversAll(versions, pins)) return { versions, isComplete: true };
  }
}

async function readHistoryOfKeys(secret: ManagedSecret, pins: Pin[]): Promise<Timeline> {
  const { published, contents } = await secret.look();
  const versions: TimelineEntry[] = [];
  for await (const { id, createdAt } of contents.versions()) {
    versions.push({ id, createdAt, status: id === published?.id ? "current" : "previous" });
    if (coversAll(versions, pins)) break;
  }
  return { versions, isComplete: true };
}

async function readUnversioned({ store, name, owned }: ManagedSecret): Promise<Timeline> {
  const version = await orMissing(readPublished(store, name, owned));
  if (!version) return onlyCurrent(null);
  const key = process.env.CREDHUB_FINGERPRINT_KEY?.trim();
  if (!key) return { uncheckedBecause: "The secret has no versions. Set the state's CREDHUB_FINGERPRINT_KEY." };
  return onlyCurrent({ id: valueIdOf(version, hmacFingerprinter(new Plaintext(key))), createdAt: "" });
}

/**
 * A timeline normally takes one request. On Vault the history needs a grant that a plan does not, and without that
 * grant a second request reads the current version.
 */
export function readTimeline(secret: ManagedSecret, pins: Pin[]): Promise<Timeline> {
  return (secret.owned ? readHistoryOfKeys : readHistory)(secret, pins)
    .catch(async (error: unknown) => {
      if (error instanceof NoVersionsError) return readUnversioned(secret);
      if (hasCode(error, "forbidden")) return onlyCurrent((await secret.look()).published);
      throw error;
    })
    .catch((error: unknown) => {
      if (hasCode(error, "forbidden", "unsupported", "refused")) return { uncheckedBecause: error.message };
      throw error;
    });
}
