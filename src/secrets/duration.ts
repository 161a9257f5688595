export const dayMilliseconds = 86_400_000;
const unitMilliseconds: Record<string, number> = {
  y: 365 * dayMilliseconds,
  w: 7 * dayMilliseconds,
  d: dayMilliseconds,
  h: 3_600_000,
  m: 60_000,
  s: 1000,
  ms: 1,
};
const longest = 1000 * 365 * dayMilliseconds;

export const durationHelp =
  'Write whole numbers with the units y, w, d, h, m (minutes), s or ms, such as "90d" or "1h30m", up to 1000y.';

/** The result is in milliseconds. It is undefined if the text is no duration, or is longer than 1000 years. */
export function parseDuration(text: string): number | undefined {
  if (!/^(\d{1,15}(ms|[ywdhms])){1,7}$/.test(text)) return undefined;
  let total = 0;
  for (const [, count, unit = ""] of text.matchAll(/(\d+)(ms|[ywdhms])/g)) {
    total += Number(count) * (unitMilliseconds[unit] ?? 0);
  }
  return total <= longest ? total : undefined;
}
