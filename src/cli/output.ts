import { printable } from "../secrets/text.js";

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
  console.log(
    lines
      .map((cells) =>
        cells
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
      )
      .join("\n"),
  );
}

export function printProblem(text: string): void {
  console.error(`credhub-tf: ${text}`);
}

export const counted = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export function roughDuration(milliseconds: number): string {
  const minutes = Math.floor(Math.abs(milliseconds) / 60_000);
  return minutes >= 1440
    ? `${Math.floor(minutes / 1440)}d`
    : minutes >= 60
      ? `${Math.floor(minutes / 60)}h`
      : `${minutes}m`;
}
