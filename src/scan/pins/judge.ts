import { missingKeysOf } from "../../secrets/owned-keys.js";
import type { Pin } from "./held.js";
import type { Moment, Timeline } from "./timeline.js";

export type PinStatus = "current" | "chosen" | "staged" | "behind" | "gone" | "unchecked";

export interface Verdict {
  status: PinStatus;
  /** The secret's current version has this id. */
  current?: string | undefined;
  /** At this time the held version stopped being the one that the configuration asks for. */
  since?: string | undefined;
  /** The reason says why the pin could not be checked, and what to do about it. */
  reason?: string;
}

const isReadable = ({ status }: Moment) => status !== "deleted" && status !== "destroyed";

/** A pin is judged against the version that its configuration would get now, which need not be the current one. */
export function judge({ id, choice }: Pin, timeline: Timeline): Verdict {
  if ("uncheckedBecause" in timeline) return { status: "unchecked", reason: timeline.uncheckedBecause };
  const { versions, isComplete } = timeline;
  const currentAt = versions.findIndex(({ status }) => status === "current");
  const current = versions[currentAt]?.id;
  const heldAt = versions.findIndex((version) => version.id === id);
  const held = versions[heldAt];
  const steps = choice?.by === "versions_back" ? choice.steps : 0;

  if (!isComplete && steps > 0) {
    const reason = "Counting versions back needs the secret's history. Grant read on its metadata.";
    return { status: "unchecked", current, reason };
  }
  const isHeldReadable = held !== undefined && isReadable(held);
  if (id !== null && isComplete && !isHeldReadable) return { status: "gone", current };
  if (choice?.by === "cred_id") return { status: id === current ? "current" : "chosen", current };
  if (id !== null && current === undefined) return { status: "gone" };

  const wanted = current === undefined ? undefined : versions[currentAt + steps];
  // A reader takes a map that lacks one of its keys for missing.
  const isFound = wanted && isReadable(wanted) && (id !== null || missingKeysOf(wanted.id).length === 0);
  const wantedId = isFound ? wanted.id : null;
  if (id === wantedId) return { status: steps ? "chosen" : "current", current };
  // A block that found no secret has been behind since the first version that it would have found.
  const overtakenBy = versions[(held ? heldAt : versions.length) - 1 - steps];
  return { status: "behind", current, since: overtakenBy?.createdAt || undefined };
}
