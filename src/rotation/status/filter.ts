import { UserError } from "../../secrets/user-error.js";
import type { Row } from "./row.js";
import type { Survey } from "./survey.js";

/** A secret matches if it meets either limit. Both are in milliseconds. */
export interface Filter {
  expiresWithin?: number | undefined;
  olderThan?: number | undefined;
}

export const hasLimit = ({ expiresWithin, olderThan }: Filter) =>
  expiresWithin !== undefined || olderThan !== undefined;

/** Every row matches a filter that sets no limit. */
export function matchingRows(rows: Row[], filter: Filter, now: number): Row[] {
  const { expiresWithin, olderThan } = filter;
  const matches = ({ expires_at, created_at }: Row) =>
    (expiresWithin !== undefined && Date.parse(expires_at ?? "") <= now + expiresWithin) ||
    (olderThan !== undefined && Date.parse(created_at) < now - olderThan);
  return hasLimit(filter) ? rows.filter(matches) : rows;
}

/** Pipelines take "nothing matches" as a pass, so that answer is refused unless every secret could be read. */
export function requireAllChecked({ rows, unreadable }: Survey): void {
  if (rows.length > 0 && unreadable.length === 0) return;
  throw new UserError(
    `${rows.length === 0 ? "No secret" : "Not every secret"} could be checked. ` +
      "Check --path and this identity's permissions.",
  );
}
