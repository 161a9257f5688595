import type { Path } from "./values.js";

export interface Diagnostic {
  severity: "error" | "warning";
  summary: string;
  detail: string;
  path?: Path | undefined;
}

/** The text of a DiagnosticError is shown to the user as it is, so it must hold no secret. */
export class DiagnosticError extends Error {
  constructor(
    readonly summary: string,
    readonly detail: string,
    readonly path?: Path,
  ) {
    super(summary);
  }
}

export class Diagnostics {
  readonly all: Diagnostic[] = [];

  error(summary: string, detail: string, path?: Path): void {
    this.all.push({ severity: "error", summary, detail, path });
  }

  warn(summary: string, detail: string, path?: Path): void {
    this.all.push({ severity: "warning", summary, detail, path });
  }

  get failed(): boolean {
    return this.all.some(({ severity }) => severity === "error");
  }
}
