import type { ScanOptions } from "../cli/commands/scan.js";
import { CommandError } from "../cli/errors.js";
import { printJson } from "../cli/output.js";
import { progress } from "../cli/progress.js";
import { about } from "../state/input.js";
import { withStore } from "../stores/with-store.js";
import { scanFile } from "./files.js";
import { buildReport, gapLines, type NamedFile, printReport } from "./report.js";
import { loadSecrets } from "./secrets.js";

const foundStatus = 2;

export async function runScan(sources: string[], options: ScanOptions): Promise<void> {
  const secrets = await withStore((store) => loadSecrets(store, options));

  const files: NamedFile[] = [];
  const distinctSources = new Set(sources);
  const counter = progress("Scanning files", distinctSources.size);
  try {
    for (const source of distinctSources) {
      files.push({ source, ...(await about(source, () => scanFile(source, secrets.matcher, options))) });
      counter.step();
    }
  } finally {
    counter.done();
  }

  const report = buildReport(files, secrets);
  if (report.findings.length > 0) process.exitCode = foundStatus;
  else if (report.checked.secrets === 0) {
    const cause =
      "No secret could be checked, so the scan proves nothing. Check --path, and what this identity may read.";
    throw new CommandError([cause, ...gapLines(report)].join("\n"));
  }
  if (options.json) printJson(report);
  else printReport(report);
}
