import { printable } from "../secrets/text.js";

/** A check exits with this status if it finds something, and with 1 if it could not look. */
export const foundStatus = 2;

export function example(...lines: string[]): string {
  return `\nExample:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

export function printJson(value: unknown): void {
  // JSON.stringify leaves some control characters unescaped, and a terminal would obey them.
  console.log(JSON.stringify(value, null, 2).replace(/[^\n]+/g, printable));
}

export function printTable(header: string[], rows: string[][]): void {
  const lines = [header, ...rows].map((cells) => cells.map(printable));
  const widths = header.map((_, column) =>
    lines.reduce((widest, cells) => Math.max(widest, cells[column]?.length ?? 0), 0),
  );
  const aligned = (cells: string[]) => cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  console.log(lines.map((cells) => aligned(cells).trimEnd()).join("\n"));
}

export function printProblem(text: string): void {
  console.error(`credhub-tf: ${text}`);
}

export const counted = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** Spells a secret, or some keys of it, as the commands take it. */
export const withKeys = (name: string, keys: string | null | undefined) => (keys ? `${name}#${keys}` : name);

/** Gives text such as "2 rotated, 1 left", without the counts that are zero. */
export function totals(counts: Record<string, number>): string {
  return Object.entries(counts)
    .flatMap(([label, count]) => (count > 0 ? `${count} ${label}` : []))
    .join(", ");
}

export function roughDuration(milliseconds: number): string {
  const minutes = Math.floor(Math.abs(milliseconds) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d`;
  return hours >= 1 ? `${hours}h` : `${minutes}m`;
}
