import { EncryptionError } from "../encryption/errors.js";
import { quoted } from "../secrets/text.js";
import type { Progress } from "../stores/progress.js";
import { kindOf } from "./addresses/address.js";
import { parsePostgresAddress } from "./addresses/postgres-address.js";
import { isPrefix, parseS3Address } from "./addresses/s3-address.js";
import { chosenWorkspace, inWorkspace, type WorkspaceOption } from "./addresses/workspaces.js";
import { namingSource, shownSource } from "./input.js";
import { openWorkspaceLocation } from "./locations/open-location.js";

/** A command such as `state decrypt` works on one state, so the chosen workspace becomes part of its address. */
export const oneSource = (source: string, options: WorkspaceOption) =>
  namingSource(source, async () => inWorkspace(source, chosenWorkspace(source, options)));

/**
 * An S3 prefix or a PostgreSQL table stands for all its states, in every workspace. Each address in the result names a
 * single state, which the caller should read with `readStateFile` and show with `nameOf`.
 */
export async function expandSources(sources: string[], options: WorkspaceOption): Promise<string[]> {
  const expanded: string[][] = [];
  for (const source of sources) expanded.push(await namingSource(source, () => expand(source, options)));
  return [...new Set(expanded.flat())];
}

/** A source that names a single state has no lister, so no client library is loaded for it here. */
function listerFor(source: string) {
  const kind = kindOf(source);
  if (kind === "s3" && isPrefix(parseS3Address(source))) return import("./locations/s3/listing.js");
  if (kind === "postgres" && !parsePostgresAddress(source, process.env).workspace)
    return import("./locations/postgres/listing.js");
  return undefined;
}

async function expand(source: string, options: WorkspaceOption): Promise<string[]> {
  const workspace = chosenWorkspace(source, options);
  const lister = await listerFor(source);
  if (!lister) return [inWorkspace(source, workspace)];
  // A variable that silently narrowed the list could make a key look unused.
  if (process.env.TF_WORKSPACE?.trim() && !options.workspace)
    throw new EncryptionError(
      "It covers every workspace, but TF_WORKSPACE is set. Add --workspace to cover only one, or unset the variable.",
    );
  const states = await lister.listStates(source, workspace, process.env);
  if (states.length === 0) throw new EncryptionError("There is no state there. Check the address and the workspace.");
  return states;
}

/**
 * An S3 key stands for the default workspace alone, so a state key that other workspaces still need could look unused.
 * Each S3 key therefore gets a warning if it has workspaces that no operand covers.
 */
export async function uncoveredWorkspaces(given: string[], covered: string[], options: WorkspaceOption) {
  const warnings: string[] = [];
  for (const source of given) {
    const isS3Key = kindOf(source) === "s3" && !isPrefix(parseS3Address(source));
    if (!isS3Key || chosenWorkspace(source, options)) continue;
    // The states have been dealt with by now, and a failure here must not cost their report.
    const workspaces = await workspacesAt(source).catch(() => undefined);
    if (!workspaces) {
      warnings.push(`${shownSource(source)} may have other workspaces, which could not be listed. Try again.`);
      continue;
    }
    const names = workspaces.filter((name) => !covered.includes(inWorkspace(source, name)));
    if (names.length === 0) continue;
    warnings.push(
      `${shownSource(source)} has other workspaces, which were not covered: ${names.map(quoted).join(", ")}. ` +
        "Name each with --workspace, or give a prefix that ends in a slash.",
    );
  }
  return warnings;
}

async function workspacesAt(source: string): Promise<string[]> {
  const location = await openWorkspaceLocation(source);
  return location.workspaces().finally(location.close);
}

interface Outcome<T> {
  source: string;
  result?: T;
  failure?: unknown;
}

/** States are handled one at a time, since each can be large. A failure does not stop the others. */
export async function forEachSource<T>(sources: string[], progress: Progress, work: (source: string) => Promise<T>) {
  const outcomes: Outcome<T>[] = [];
  for (const source of sources) {
    try {
      outcomes.push({ source, result: await work(source) });
    } catch (failure) {
      outcomes.push({ source, failure });
    }
    progress.step();
  }
  progress.done();
  return outcomes;
}
