import { withKeyring } from "../../encryption/key-options.js";
import type { Keyring } from "../../encryption/keyring.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { hasWorkspaces, inWorkspace } from "../../state/addresses/workspaces.js";
import { EncryptedState, WorkspaceStates } from "../../state/backend/encrypted-state.js";
import type { LoopbackBackend } from "../../state/backend/loopback.js";
import { serveWorkspaces } from "../../state/backend/pg/server.js";
import { serveState } from "../../state/backend/server.js";
import { namingSource, shownSource } from "../../state/input.js";
import { findLeftovers } from "../../state/leftovers.js";
import { lockWithId, type StateLocation } from "../../state/locations/location.js";
import { withLocation } from "../../state/locations/open-location.js";
import { readLocalState, takeOverPlaintext } from "../../state/rewrite.js";
import { runChild } from "../child.js";
import { type HostCommand, readHostCommand } from "../host-command.js";
import { withBlocked } from "../host-program.js";
import { planStateRun, type StateOptions, type StateRun } from "./state-run.js";

interface Reporter {
  warn(text: string): void;
  /** The explanation of a backend's failure is printed, so it must be safe to show. */
  explain(error: unknown): string;
}

interface Context extends StateRun, Reporter {
  command: string[];
  host: HostCommand;
  source: string;
  options: StateOptions;
  keyring: Keyring;
}

/** The command runs against a backend of our own, which encrypts what it stores. The result is its exit status. */
export async function execWithState(
  command: string[],
  source: string,
  options: StateOptions,
  reporter: Reporter,
): Promise<number> {
  const host = readHostCommand(command);
  const run = await planStateRun(host, source, options);

  return withKeyring(options, async (keyring) => {
    const context = { ...run, ...reporter, command, host, source, options, keyring };
    const dataKey = await keyring.primary.newDataKey();
    const encrypting = <L extends StateLocation>(location: L) =>
      new EncryptedState(location, keyring, dataKey, options.force === true);

    const startsNow = run.isChosen && host.subcommand !== "workspace" ? run.workspace : undefined;
    const exitStatus = hasWorkspaces(source)
      ? await runOnWorkspaces(context, new WorkspaceStates(source, encrypting, startsNow))
      : await withLocation(source, async (location) => {
          if (location.lacksLocking) reporter.warn("TF_HTTP_LOCK_ADDRESS is not set, so the state is not locked.");
          const state = encrypting(location);
          await openState(context, source, state);
          return runServed(context, state);
        });

    const leftovers = await findLeftovers([host.folder], host.plans, keyring.primary, dataKey);
    for (const { file, status, advice } of leftovers) {
      if (status === "plaintext") reporter.warn(`${quoted(file)} holds state in plaintext. ${advice}`);
    }
    return exitStatus;
  });
}

async function runOnWorkspaces(context: Context, states: WorkspaceStates): Promise<number> {
  const { source, workspace, host, backends } = context;
  try {
    const state = await namingSource(source, () => states.get(workspace));
    const address = workspace === "default" ? source : inWorkspace(source, workspace);
    // A force-unlock does not open the state, which is still in plaintext if a killed takeover left the lock.
    if (!host.forceUnlockId) {
      const isTakenOver = await openState(context, address, state);
      if (isTakenOver) await nameOtherWorkspaces(context, states);
    }
    const exitStatus = await runServed(context, state, states);
    // With the pg backend, the host's force-unlock asks for confirmation and then does nothing.
    if (exitStatus === 0 && host.forceUnlockId && backends.includes("pg"))
      await state.location.unlock(lockWithId(host.forceUnlockId));
    return exitStatus;
  } finally {
    states.close();
  }
}

async function nameOtherWorkspaces({ workspace, warn }: Context, states: WorkspaceStates): Promise<void> {
  // An identity that has only ever used the default workspace may not be allowed to list the others.
  const others = (await states.names().catch(() => [])).filter((name) => name !== workspace);
  if (others.length === 0) return;
  warn(`Other workspaces were left as they are: ${others.map(quoted).join(", ")}. Take each over with --workspace.`);
}

/** The state is read once, so that a wrong key stops the run early. The result says whether it was taken over. */
function openState({ options, keyring, localState, warn }: Context, address: string, state: EncryptedState) {
  return namingSource(address, async () => {
    const isTakenOver = options.fromPlaintext && (await takeOverPlaintext(state.location, keyring, localState));
    if (isTakenOver) warn("The plaintext state was taken over, and is now encrypted.");
    if (await state.read()) return isTakenOver;
    if (await readLocalState(localState)) {
      throw new UserError(
        `${quoted(localState)} holds a state, and --state holds none yet. Add --from-plaintext to take it over.`,
      );
    }
    warn(`There is no state at ${shownSource(address)} yet, so a new one is started.`);
    return false;
  });
}

async function runServed(context: Context, state: EncryptedState, states?: WorkspaceStates): Promise<number> {
  const { command, host, backends, explain } = context;
  const report = warnOncePerCause(context);
  const served: LoopbackBackend[] = [];
  try {
    if (backends.includes("http")) served.push(await serveState(state, { report, forceUnlockId: host.forceUnlockId }));
    if (backends.includes("pg") && states)
      served.push(await serveWorkspaces(states, { operation: host.subcommand ?? "credhub-tf exec", explain, report }));
    const variables = childVariables(context, served);
    const isHostAtWork = () => !host.isHost && served.some((backend) => backend.isInUse());
    return await withBlocked("terragrunt", (PATH) =>
      runChild(command, { ...variables, PATH }, { savesOnHangUp: true, isHostAtWork }),
    );
  } finally {
    await Promise.all(served.map((backend) => backend.close()));
  }
}

function childVariables({ backends, isChosen, workspace }: StateRun, served: LoopbackBackend[]): NodeJS.ProcessEnv {
  // The user's TF_HTTP_ variables are for the real state server, and would lead the host past the loopback backend.
  const inherited = Object.entries(process.env).filter(([name]) => !/^TF_HTTP_(?!RETRY)/.test(name));
  return {
    // PG_CONN_STR is about to lead to the loopback backend, so its value is kept for a provider's bare postgres://.
    ...(backends.includes("pg") && { STATE_PG_CONN_STR: process.env.PG_CONN_STR?.trim() || "postgres://" }),
    ...Object.fromEntries([...inherited, ...served.flatMap(({ variables }) => Object.entries(variables))]),
    ...(isChosen && { TF_WORKSPACE: workspace }),
  };
}

/** A host retries a failed request, so the same failure would otherwise be printed several times. */
function warnOncePerCause({ warn, explain }: Reporter): (error: unknown) => void {
  const causes = new Set<string>();
  return (error) => {
    const cause = explain(error);
    if (!causes.has(cause)) warn(cause);
    causes.add(cause);
  };
}
