import type { Schedule } from "./facts.js";

type TextMap = Record<string, string> | null | undefined;

/** An unset map is the same as an empty one. */
export function sameMap(a: TextMap, b: TextMap): boolean {
  const entries = Object.entries(a ?? {});
  return entries.length === Object.keys(b ?? {}).length && entries.every(([key, value]) => b?.[key] === value);
}

/** State that is inherited from orange-cloudfoundry/credhub holds `""` for an unset duration. */
export const scheduleOf = ({ rotate_interval, renew_before }: Schedule): Required<Schedule> => ({
  rotate_interval: rotate_interval || null,
  renew_before: renew_before || null,
});

export function sameSchedule(a: Schedule, b: Schedule): boolean {
  return JSON.stringify(scheduleOf(a)) === JSON.stringify(scheduleOf(b));
}
