import { parseDuration } from "./duration.js";
import { timestamp } from "./text.js";

/** The facts are named as the resources' attributes are. */
export interface RotationFacts {
  rotate_interval: string | null;
  renew_before?: string | null;
  /** The time is in Unix seconds. */
  last_generation: string | null;
  expiry_date?: string | null;
  rotation_reason?: string | null;
}

/** A version that repeats an earlier value has this `rotation_reason`. State holds it, so it is a stored format. */
export const rolledBack = "rolled back";

export interface Rotation {
  at: string;
  reason: string;
}

/** `rotate_interval` and `renew_before` each set a deadline, and the earlier one counts. With neither, none is due. */
export function nextRotation(facts: RotationFacts): Rotation | undefined {
  const interval = parseDuration(facts.rotate_interval ?? "");
  const window = parseDuration(facts.renew_before ?? "");
  const generated = Number.parseInt(facts.last_generation ?? "", 10) * 1000;
  const expiry = Date.parse(facts.expiry_date ?? "");
  const deadlines: Rotation[] = [];
  if (interval && generated >= 0) {
    const at = timestamp(generated + interval);
    deadlines.push({ at, reason: `rotate_interval of ${facts.rotate_interval} ran out at ${at}` });
  }
  if (window !== undefined && !Number.isNaN(expiry)) {
    const reason = `the certificate expires at ${facts.expiry_date}, within renew_before of ${facts.renew_before}`;
    // A certificate that was rolled back is usually within its window already, so it keeps half of the time that it has
    // left.
    const respite = facts.rotation_reason === rolledBack ? (generated + expiry) / 2 : Number.NEGATIVE_INFINITY;
    deadlines.push({ at: timestamp(Math.max(expiry - window, respite)), reason });
  }
  return deadlines.sort((a, b) => Date.parse(a.at) - Date.parse(b.at))[0];
}

export const unixSeconds = (time: string) => String(Math.floor(Date.parse(time) / 1000));
