import { type SecretVersion, withLeadingSlash } from "../secrets/credential.js";
import { isReservedName, markerNameOf, nextNameOf, ownerOfMarker } from "../secrets/reserved-names.js";
import { quoted } from "../secrets/text.js";
import { hasCode, StoreError } from "./errors.js";
import { stagingRecordFor } from "./staging/stages.js";
import type { Store } from "./store.js";

/** The name's value is still to come. The error has the code of any missing secret, so `allow_missing` covers it. */
export class AwaitedError extends StoreError {
  /** The fact is the message without its advice, which only some readers can take. */
  readonly fact: string;

  constructor(fact: string, advice?: string) {
    super("not_found", advice ? `${fact} ${advice}` : fact);
    this.fact = fact;
  }
}

const unfilled = (name: string) =>
  new AwaitedError(
    `${quoted(withLeadingSlash(name))} is a placeholder that nobody has filled yet.`,
    "Write its value in the store, or set allow_missing.",
  );

const unpublished = (name: string) =>
  new AwaitedError(
    `${quoted(withLeadingSlash(name))} is staged, and has not been published yet. ` +
      "A block that reads it by name must depend on its credhub_promotion.",
  );

/**
 * In this view, a read of an unfilled placeholder or an unpublished secret fails with an error that says which it is. A
 * placeholder's marker is never given out as a value.
 */
export function namingAwaited(store: Store): Store {
  function requireFilled<Version extends SecretVersion>(version: Version): Version {
    const owner = ownerOfMarker(version.name);
    if (owner) throw unfilled(owner);
    return version;
  }
  const ifFound = (reading: Promise<SecretVersion>) => reading.catch(() => undefined);

  async function whyMissing(name: string): Promise<AwaitedError | undefined> {
    const [marker, staged] = await Promise.all([markerNameOf, nextNameOf].map((of) => ifFound(store.read(of(name)))));
    if (marker) return unfilled(name);
    return staged?.records?.stagedOver === stagingRecordFor(null) ? unpublished(name) : undefined;
  }

  return {
    ...store,
    read: (name) =>
      store.read(name).then(requireFilled, async (error: unknown) => {
        const isMissing = hasCode(error, "not_found") && !isReservedName(name);
        const awaited = isMissing ? await whyMissing(name) : undefined;
        throw awaited ?? error;
      }),
    readVersion: (id, name) =>
      store.readVersion(id, name).then(requireFilled, async (error: unknown) => {
        const isForeign = name !== undefined && hasCode(error, "mismatch");
        if (isForeign && (await ifFound(store.readVersion(id, markerNameOf(name))))) throw unfilled(name);
        throw error;
      }),
  };
}
