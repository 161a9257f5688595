import type { KeyOptions } from "../encryption/key-options.js";
import { UserError } from "../secrets/user-error.js";
import { nameOf } from "../state/addresses/address.js";
import type { WorkspaceOption } from "../state/addresses/workspaces.js";
import { namingSource } from "../state/input.js";
import { expandSources } from "../state/sources.js";
import type { StartProgress } from "../stores/progress.js";
import { withStore } from "../stores/with-store.js";
import { scanFile } from "./files.js";
import { buildReport, gapLines, hasFindings, type NamedFile, type Report } from "./report.js";
import { loadSecrets, type SecretSelection } from "./secrets.js";

export type ScanOptions = SecretSelection & KeyOptions & WorkspaceOption;

/** The report names the places in state and plan files that hold the store's secrets, and never holds a value. */
export async function scan(given: string[], options: ScanOptions, startProgress: StartProgress): Promise<Report> {
  const sources = await expandSources(given, options);
  const secrets = await withStore((store) => loadSecrets(store, options, startProgress));

  const files: NamedFile[] = [];
  const progress = startProgress("Scanning files", sources.length);
  try {
    for (const source of sources) {
      const scanned = await namingSource(source, () => scanFile(source, secrets.matcher, options));
      files.push({ source: nameOf(source), ...scanned });
      progress.step();
    }
  } finally {
    progress.done();
  }

  const report = buildReport(files, secrets);
  if (!hasFindings(report) && report.checked.secrets === 0) {
    const cause =
      "No secret could be checked, so the scan proves nothing. Check --path, and what this identity may read.";
    throw new UserError([cause, ...gapLines(report)].join("\n"));
  }
  return report;
}
