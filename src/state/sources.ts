import { EncryptionError } from "../encryption/errors.js";
import { quoted } from "../secrets/text.js";
import type { Progress } from "../stores/progress.js";
import { kindOf } from "./addresses/address.js";
import { parsePostgresAddress } from "./addresses/postgres-address.js";
import { isPrefix, parseS3Address } from "./addresses/s3-address.js";
import { chosenWorkspace, inWorkspace, type WorkspaceOption } from "./addresses/workspaces.js";
import { namingSource, shownSource } from "./input.js";
import { openWorkspaceLocation } from "./locations/open-location.js";

/** The address of the one state that a command such as `state decrypt` means. */
export const oneSource = (source: string, options: WorkspaceOption) =>
  namingSource(source, async () => inWorkspace(source, chosenWorkspace(source, options)));

/**
 * Turns a command's operands into the addresses of single states. An S3 prefix or a PostgreSQL table stands for all its
 * states, in every workspace. Read each with `readStateFile`, and show it with `nameOf`.
 */
export async function expandSources(sources: string[], options: WorkspaceOption): Promise<string[]> {
  const expanded: string[][] = [];
  for (const source of sources) expanded.push(await namingSource(source, () => expand(source, options)));
  return [...new Set(expanded.flat())];
}

/** Loads the code that lists the states at a source. Returns undefined if the source names a single state. */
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
 * Returns a warning for each S3 key that has workspaces which no operand covers. Such a key stands for the default
 * workspace alone, so a state key that the others still need could look unused.
 */
export async function uncoveredWorkspaces(given: string[], covered: string[], options: WorkspaceOption) {
  const warnings: string[] = [];
  for (const source of given) {
    const isS3Key = kindOf(source) === "s3" && !isPrefix(parseS3Address(source));
    if (!isS3Key || chosenWorkspace(source, options)) continue;
    // An identity that has only ever used the default workspace may not be allowed to list the others.
    const workspaces = await workspacesAt(source).catch(() => []);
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

/** Works on one state at a time, since each can be large, and goes on after a failure. */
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
