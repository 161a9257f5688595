import type { KeyOptions } from "../encryption/key-options.js";
import { UserError } from "../secrets/user-error.js";
import { nameOf } from "../state/addresses/address.js";
import type { WorkspaceOption } from "../state/addresses/workspaces.js";
import { expandFolders } from "../state/folders.js";
import { namingSource } from "../state/input.js";
import { expandSources } from "../state/sources.js";
import type { StartProgress } from "../stores/progress.js";
import { withStore } from "../stores/with-store.js";
import { type Decrypt, withDecryption } from "./documents.js";
import { scanFile } from "./files.js";
import { minKeyLength } from "./matcher.js";
import { buildReport, gapLines, hasFindings, type NamedFile, type Report } from "./report.js";
import { loadSecrets, noSecrets, type SecretSelection } from "./secrets.js";

export interface ScanOptions extends SecretSelection, KeyOptions, WorkspaceOption {
  /** No store is asked, so only what the files themselves give away is found. */
  offline?: boolean;
  /** Each entry is ADDRESS or ADDRESS.ATTRIBUTE. */
  allow?: string[];
}

/** The report names the places in state and plan files that hold secrets, and never holds a value. */
export async function scan(given: string[], options: ScanOptions, startProgress: StartProgress): Promise<Report> {
  const { offline = false, allow = [] } = options;
  const sources = await expandSources(await expandFolders(given), options);
  const secrets = offline ? noSecrets() : await withStore((store) => loadSecrets(store, options, startProgress));
  // A sealed object is longer than the shortest private key.
  const search = { matcher: secrets.matcher, minLength: offline ? minKeyLength : 0 };

  const progress = startProgress("Scanning files", sources.length);
  async function scanAll(decrypt?: Decrypt): Promise<NamedFile[]> {
    const files: NamedFile[] = [];
    for (const source of sources) {
      files.push({ source: nameOf(source), ...(await namingSource(source, () => scanFile(source, search, decrypt))) });
      progress.step();
    }
    return files;
  }
  const files = await (offline ? scanAll() : withDecryption(options, scanAll)).finally(progress.done);

  const report = { offline, ...buildReport(files, secrets, allow) };
  if (!offline && !hasFindings(report) && report.checked.secrets === 0) {
    const cause =
      "No secret could be checked, so the scan proves nothing. Check --path, and what this identity may read.";
    throw new UserError([cause, ...gapLines(report)].join("\n"));
  }
  return report;
}
