import { type Command, InvalidArgumentError } from "commander";
import type { Row } from "../../rotation/status/survey.js";
import type { TrashRow } from "../../rotation/status/trash.js";
import { durationHelp, parseDuration } from "../../secrets/duration.js";
import { quoted } from "../../secrets/text.js";
import { commandFor } from "../../stores/trash/errors.js";
import { withStore } from "../../stores/with-store.js";
import { CommandError } from "../errors.js";
import { repeated } from "../key-options.js";
import { example, printJson, printTable } from "../output.js";

interface Options {
  path?: string[];
  expiresWithin?: number;
  olderThan?: number;
  tree?: boolean;
  json?: boolean;
}

function duration(text: string): number {
  const milliseconds = parseDuration(text.trim());
  if (milliseconds === undefined) throw new InvalidArgumentError(durationHelp);
  return milliseconds;
}

export function addStatus(program: Command): void {
  program
    .command("status")
    .description("Show each secret's age, expiry and signer, soonest first. With a filter, exit 2 if anything matches.")
    .option("--path <path>", "only at or below this path (repeatable; needed on Vault)", repeated)
    .option("--expires-within <duration>", "only certificates whose chain expires within this time", duration)
    .option("--older-than <duration>", "only secrets older than this", duration)
    .option("--tree", "show the certificates under their CAs")
    .option("--json", "print JSON")
    .addHelpText("after", example("credhub-tf status --path /prod --expires-within 30d"))
    .action(status);
}

async function status({ path = ["/"], expiresWithin, olderThan, tree, json }: Options): Promise<void> {
  const { survey } = await import("../../rotation/status/survey.js");
  const { rows, trash, unreadable } = await withStore((store) => survey(store, path));
  const now = Date.now();
  const isFiltered = expiresWithin !== undefined || olderThan !== undefined;
  const matches = ({ expires_at, created_at }: Row) =>
    (expiresWithin !== undefined && Date.parse(expires_at ?? "") <= now + expiresWithin) ||
    (olderThan !== undefined && Date.parse(created_at) < now - olderThan);
  const shown = isFiltered ? rows.filter(matches) : rows;

  if (json) printJson({ secrets: shown, trash, unreadable });
  else if (shown.length === 0)
    console.log(rows.length === 0 ? "No secrets." : `None of the ${rows.length} secrets matches.`);
  else
    printTable(
      ["NAME", "TYPE", "AGE", "EXPIRES", "SIGNER"],
      (tree ? asTree(shown) : shown.map((row) => ({ row, depth: 0 }))).map(({ row, depth }) => cells(row, depth, now)),
    );
  if (!json && !isFiltered && trash.length > 0) printTrash(trash);
  for (const { name } of trash.filter(({ state }) => state === "restoring"))
    console.error(`${quoted(name)} may hold an old value. To finish its restore, run: ${commandFor("restore", name)}`);
  for (const name of unreadable) console.error(`Not checked, because it may not be read: ${quoted(name)}`);

  if (isFiltered && shown.length > 0) process.exitCode = 2;
  // A gate must not pass on what it could not see.
  else if (isFiltered && (rows.length === 0 || unreadable.length > 0)) {
    throw new CommandError(
      `${rows.length === 0 ? "No secret" : "Not every secret"} could be checked. Check --path and this identity's permissions.`,
    );
  }
}

const trashStates: Record<TrashRow["state"], string> = {
  trashed: "trashed",
  superseded: "trashed, and a live secret has the name",
  restoring: "restore interrupted",
};

function printTrash(trash: TrashRow[]): void {
  console.log();
  printTable(
    ["IN THE TRASH", "TYPE", "VERSIONS", "STATE"],
    trash.map(({ name, type, versions, state }) => [name, type ?? "-", String(versions), trashStates[state]]),
  );
}

function span(milliseconds: number): string {
  const minutes = Math.floor(Math.abs(milliseconds) / 60_000);
  return minutes >= 1440
    ? `${Math.floor(minutes / 1440)}d`
    : minutes >= 60
      ? `${Math.floor(minutes / 60)}h`
      : `${minutes}m`;
}

function cells(row: Row, depth: number, now: number): string[] {
  const left = Date.parse(row.expires_at ?? "") - now;
  const when = left < 0 ? `expired ${span(left)} ago` : `in ${span(left)}`;
  const expiry = row.expires_at
    ? `${row.expires_at.slice(0, 10)} (${when}${row.limited_by ? `, with ${row.limited_by}` : ""})`
    : "-";
  const type = `${row.is_ca ? "CA" : row.type}${row.rotating ? " (rotating)" : ""}`;
  return ["  ".repeat(depth) + row.name, type, span(now - Date.parse(row.created_at)), expiry, row.signer ?? "-"];
}

function asTree(rows: Row[]): { row: Row; depth: number }[] {
  const certificates = rows.filter(({ signer }) => signer !== null);
  const names = new Set(certificates.map(({ name }) => name));
  const placed = new Set<Row>();
  const below = (row: Row, depth: number): { row: Row; depth: number }[] => {
    if (placed.has(row)) return [];
    placed.add(row);
    const children = row.is_ca ? certificates.filter(({ signer }) => signer === row.name) : [];
    return [{ row, depth }, ...children.flatMap((child) => below(child, depth + 1))];
  };
  // CAs that sign each other have no root, so the second pass picks up whatever is left.
  return [...certificates.filter(({ signer }) => !names.has(signer ?? "")), ...rows].flatMap((row) => below(row, 0));
}
