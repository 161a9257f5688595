import type { Reply } from "../../http/exchange.js";
import { backoff } from "../../http/retry.js";
import { canonicalJson } from "../../secrets/canonical.js";
import type { JsonObject } from "../../secrets/json.js";
import { quoted } from "../../secrets/text.js";
import { StoreError } from "../errors.js";
import type { VersionMetadata } from "./versions.js";

/** This process remembers what it has done to each secret, in order to recognise a reply that lags behind. */
interface Changes {
  /** This version is the newest that is known to exist. Its creation time is known only if we wrote it. */
  newest?: { version: number; created?: number };
  erased?: boolean;
  customMetadata?: JsonObject;
  /** Each version number maps to whether we left that version readable. */
  readable?: Record<number, boolean>;
}

/** A sighting is what one reply says of one version. */
interface Sighting {
  metadata: VersionMetadata;
  isReadable: boolean;
}

/** A reply is `doubtful` if it lacks our change, but someone else's later change would explain that too. */
type Freshness = "fresh" | "doubtful" | "stale";

// The pauses before this many repeats add up to about two seconds.
const maxDoubtfulRepeats = 6;

function freshnessOf(changes: Changes, seen: Sighting | undefined, asked: number | undefined): Freshness {
  const { newest, erased, customMetadata, readable } = changes;
  if (!seen) return newest && (asked ?? newest.version) === newest.version ? "doubtful" : "fresh";
  const { version, created_time, custom_metadata } = seen.metadata;
  const predatesOurs = Date.parse(created_time) < (newest?.created ?? 0);
  // Version numbers start again after a secret is erased, so a higher one can then be the older.
  if (asked === undefined && newest && predatesOurs && (erased || version < newest.version)) return "stale";
  const lacksChange =
    (erased && !newest) ||
    (customMetadata && canonicalJson(customMetadata) !== canonicalJson(custom_metadata ?? {})) ||
    readable?.[version] === !seen.isReadable;
  return lacksChange ? "doubtful" : "fresh";
}

/**
 * A read is repeated until it shows what this process wrote. A standby node serves reads from a copy that lags, and
 * OpenBao has no header that makes it catch up first.
 */
export class OwnWrites {
  readonly #changes = new Map<string, Changes>();

  constructor(
    readonly timeoutMilliseconds: number,
    readonly pause: (milliseconds: number) => Promise<void>,
  ) {}

  note(name: string, { readable, ...change }: Changes): void {
    const earlier = change.erased ? undefined : this.#changes.get(name);
    this.#changes.set(name, { ...earlier, ...change, readable: { ...earlier?.readable, ...readable } });
  }

  /** `asked` is the number of the version that `fetch` reads, or undefined if it reads the newest. */
  async read<T>(
    name: string,
    asked: number | undefined,
    fetch: () => Promise<T>,
    sighting: (result: T) => Sighting | undefined,
  ): Promise<T> {
    const judge = (result: T) => freshnessOf(this.#changes.get(name) ?? {}, sighting(result), asked);
    const result = await this.untilFresh(name, fetch, judge);
    // Someone else has changed the secret since, so later reads need not wait for our changes to show.
    if (judge(result) === "doubtful") {
      const newest = sighting(result) && this.#changes.get(name)?.newest;
      this.#changes.set(name, newest ? { newest } : {});
    }
    return result;
  }

  /** `folder` must end in a slash. */
  list(folder: string, fetch: () => Promise<string[]>): Promise<string[]> {
    const below = [...this.#changes].filter(([name]) => name.startsWith(folder));
    return this.untilFresh(folder, fetch, (found) => {
      const keys = new Set(found);
      const lacksChange = below.some(([name, { newest, erased }]) => {
        const rest = name.slice(folder.length);
        return newest ? !keys.has(rest.replace(/\/.*/su, "/")) : erased && keys.has(rest);
      });
      return lacksChange ? "doubtful" : "fresh";
    });
  }

  async untilFresh<T>(name: string, fetch: () => Promise<T>, judge: (result: T) => Freshness): Promise<T> {
    for (let repeats = 0, waited = 0; ; repeats++) {
      const result = await fetch();
      const freshness = judge(result);
      if (freshness === "fresh" || (freshness === "doubtful" && repeats >= maxDoubtfulRepeats)) return result;
      if (freshness === "stale" && waited >= this.timeoutMilliseconds) {
        throw new StoreError(
          "unavailable",
          `Vault keeps answering with a version of ${quoted(name)} that is older than the one just written, ` +
            "as a standby node does when it lags. Check the cluster's replication, or use the active node's address.",
        );
      }
      const milliseconds = backoff(repeats + 1, { first: 30, longest: 1000 });
      await this.pause(milliseconds);
      waited += milliseconds;
    }
  }
}

/** The header is base64 of "v1:<cluster>:<local index>:<replicated index>:<signature>". */
const positionOf = (header: string) => Buffer.from(header, "base64").toString().split(":").slice(2, 4).map(Number);

/**
 * Vault Enterprise says in `X-Vault-Index` how far a write took its log. A standby node that is sent that header
 * answers 412 until it has caught up. Replies can overtake each other, so the furthest position is kept.
 */
export function furthestIndex(known: string | undefined, { headers }: Reply): string | undefined {
  const given = headers["x-vault-index"];
  if (typeof given !== "string") return known;
  const position = positionOf(given);
  return known && positionOf(known).some((index, part) => index > (position[part] ?? 0)) ? known : given;
}
