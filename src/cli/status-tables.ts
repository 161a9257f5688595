import type { Row } from "../rotation/status/row.js";
import type { TrashRow } from "../rotation/status/survey.js";
import { printTable, roughDuration, withKeys } from "./output.js";

export function printSecrets(rows: Row[], { tree, now }: { tree: boolean | undefined; now: number }): void {
  const placed = tree ? asTree(rows) : rows.map((row) => ({ row, depth: 0 }));
  const hasSchedules = rows.some(({ due_at }) => due_at);
  printTable(
    ["NAME", "TYPE", "AGE", "EXPIRES", "SIGNER", "VERSION", ...(hasSchedules ? ["ROTATION"] : [])],
    placed.map(({ row, depth }) => [...cells(row, depth, now), ...(hasSchedules ? [rotationCell(row, now)] : [])]),
  );
}

const trashStates: Record<TrashRow["state"], string> = {
  trashed: "trashed",
  superseded: "trashed, and a live secret has the name",
  restoring: "restore interrupted",
  staged: "only its staged versions",
};

export function printTrash(trash: TrashRow[]): void {
  console.log();
  printTable(
    ["IN THE TRASH", "TYPE", "VERSIONS", "STATE"],
    trash.map((row) => [withKeys(row.name, row.keys), row.type ?? "-", String(row.versions), trashStates[row.state]]),
  );
}

function cells(row: Row, depth: number, now: number): string[] {
  const type = `${row.is_ca ? "CA" : row.type}${row.rotating ? " (rotating)" : ""}`;
  return [
    "  ".repeat(depth) + withKeys(row.name, row.keys),
    type,
    roughDuration(now - Date.parse(row.created_at)),
    expiryCell(row, now),
    row.signer ?? "-",
    versionCell(row, now),
  ];
}

function expiryCell({ expires_at, limited_by }: Row, now: number): string {
  if (!expires_at) return "-";
  const left = Date.parse(expires_at) - now;
  const when = left < 0 ? `expired ${roughDuration(left)} ago` : `in ${roughDuration(left)}`;
  const cause = limited_by ? `, with ${limited_by}` : "";
  return `${expires_at.slice(0, 10)} (${when}${cause})`;
}

function versionCell({ id, version, staged_id, undelivered_since, pending_since }: Row, now: number): string {
  const waited = pending_since ? ` (${roughDuration(now - Date.parse(pending_since))})` : "";
  if (staged_id === id) return `staged, never published${waited}`;
  if (staged_id) return `${version}, and one staged${waited}`;
  return undelivered_since ? `${version}, undelivered${waited}` : version;
}

function rotationCell({ due_at }: Row, now: number): string {
  if (!due_at) return "-";
  const left = Date.parse(due_at) - now;
  return left <= 0 ? `overdue by ${roughDuration(left)}` : `due in ${roughDuration(left)}`;
}

function asTree(rows: Row[]): { row: Row; depth: number }[] {
  const certificates = rows.filter(({ signer }) => signer !== null);
  const names = new Set(certificates.map(({ name }) => name));
  const signers = new Set(certificates.map(({ signer }) => signer));
  const placed = new Set<Row>();
  const below = (row: Row, depth: number): { row: Row; depth: number }[] => {
    if (placed.has(row)) return [];
    placed.add(row);
    const children = signers.has(row.name) ? certificates.filter(({ signer }) => signer === row.name) : [];
    return [{ row, depth }, ...children.flatMap((child) => below(child, depth + 1))];
  };
  // CAs that sign each other have no root, so the second pass picks up whatever is left.
  return [...certificates.filter(({ signer }) => !names.has(signer ?? "")), ...rows].flatMap((row) => below(row, 0));
}
