import { UserError } from "../../secrets/user-error.js";
import { emptyPath } from "../inventory.js";
import type { Row } from "./row.js";
import type { Survey } from "./survey.js";

/** A secret matches if it meets any of the limits. The durations are in milliseconds. */
export interface Filter {
  expiresWithin?: number | undefined;
  olderThan?: number | undefined;
  overdue?: boolean | undefined;
  pendingFor?: number | undefined;
}

export const needsRecords = ({ overdue, pendingFor }: Filter) => overdue === true || pendingFor !== undefined;

export const hasLimit = (filter: Filter) =>
  filter.expiresWithin !== undefined || filter.olderThan !== undefined || needsRecords(filter);

/** Every row matches a filter that sets no limit. */
export function matchingRows(rows: Row[], filter: Filter, now: number): Row[] {
  const { expiresWithin, olderThan, overdue, pendingFor } = filter;
  const matches = ({ expires_at, created_at, due_at, pending_since }: Row) =>
    (expiresWithin !== undefined && Date.parse(expires_at ?? "") <= now + expiresWithin) ||
    (olderThan !== undefined && Date.parse(created_at) < now - olderThan) ||
    (overdue && Date.parse(due_at ?? "") <= now) ||
    (pendingFor !== undefined && Date.parse(pending_since ?? "") <= now - pendingFor);
  return hasLimit(filter) ? rows.filter(matches) : rows;
}

/** Pipelines take "nothing matches" as a pass, so that answer is refused unless every secret could be judged. */
export function requireAllChecked({ rows, unreadable, hiddenRecords, emptyPaths }: Survey, filter: Filter): void {
  if (emptyPaths[0]) throw emptyPath(emptyPaths[0]);
  if (rows.length === 0 || unreadable.length > 0 || (needsRecords(filter) && hiddenRecords.length > 0)) {
    throw new UserError(
      `${rows.length === 0 ? "No secret" : "Not every secret"} could be checked. ` +
        "Check --path and this identity's permissions.",
    );
  }
  if (!filter.overdue || rows.some(({ due_at }) => due_at)) return;
  throw new UserError(
    "No secret has a schedule on record, so --overdue could judge none. " +
      "A resource records its rotate_interval and renew_before whenever an apply creates or changes it.",
  );
}
