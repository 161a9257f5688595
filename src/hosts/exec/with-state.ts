import { resolve } from "node:path";
import { type KeyOptions, LazyKeyring } from "../../encryption/key-options.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { isUrl } from "../../state/addresses/address.js";
import { chosenWorkspace, hasWorkspaces, inWorkspace, type WorkspaceOption } from "../../state/addresses/workspaces.js";
import { EncryptedState, WorkspaceStates } from "../../state/backend/encrypted-state.js";
import { serveWorkspaces } from "../../state/backend/pg/server.js";
import { serveState } from "../../state/backend/server.js";
import { readLocalState } from "../../state/files.js";
import { namingSource, shownSource } from "../../state/input.js";
import { encryptBackups, findLeftovers, localStatesIn } from "../../state/leftovers.js";
import { lockWithId, type StateLocation, whileLocked } from "../../state/locations/location.js";
import { openLocation } from "../../state/locations/open-location.js";
import { takeOverPlaintext } from "../../state/rewrite.js";
import type { MigrationOptions } from "../encryption-config.js";
import { changingSubcommands, type HostCommand, isHostProgram, isTerragrunt } from "../host-command.js";
import { GuardOption, onlyOpenTofu } from "../host-program.js";
import { initialisedBackend } from "../init-records.js";
import { type CheckedRun, checkRun, requireNewStateIsMeant } from "./backend-guard.js";
import { asGiven, checkEarlierRuns, withPrivateFiles } from "./run-files.js";
import { type HostRun, type Reporter, supervise } from "./shims.js";

export type StateOptions = KeyOptions & MigrationOptions & WorkspaceOption & { force?: boolean };

/** No host knows this option, and only a shim removes it. The host's complaint quotes it, so it says what to do. */
const onlyThroughShim = new GuardOption("-credhub-tf-cannot-check-this-run--start-terraform-by-its-name-from-PATH", [
  ...changingSubcommands,
  ...["init", "plan", "state push", "workspace new"],
]);

const terragruntRefusal = () =>
  new UserError(
    "--state holds one state, so Terragrunt units would share it and destroy the resources of each other. " +
      "Run Terragrunt with OpenTofu, without --state.",
  );

function checkOptions([program = ""]: string[], source: string, options: StateOptions): void {
  if (source.trim() === "") throw new UserError("--state is empty. Give a file or a URL.");
  if (options.toPlaintext || options.fromPbkdf2 || options.remoteState || options.plaintextRemoteState) {
    throw new UserError(
      "With --state, only --from-plaintext applies. " +
        'To go back to plaintext, use "credhub-tf state rekey --to-plaintext FILE".',
    );
  }
  if (isTerragrunt(program)) throw terragruntRefusal();
  if (process.platform === "win32" && !isHostProgram(program)) {
    throw new UserError(
      "On Windows, exec --state cannot check the hosts that a script starts. " +
        "Put credhub-tf exec in the script, in front of each terraform or tofu command.",
    );
  }
}

/**
 * Each host that the command starts gets a backend of our own, which encrypts what it stores. Returns the exit status.
 */
export async function execWithState(
  command: string[],
  source: string,
  options: StateOptions,
  reporter: Reporter,
): Promise<number> {
  checkOptions(command, source, options);
  const chosen = await namingSource(source, async () => chosenWorkspace(source, options));
  // The user's TF_HTTP_ variables are for the real state server, and would lead a host past the loopback backend.
  const env = { ...withoutHttpSettings(process.env), ...(chosen && { TF_WORKSPACE: chosen }) };
  const runs = new StateRuns(source, options, reporter);
  try {
    // A script may do much before it starts a host, so a key that cannot be had stops it now.
    if (!isHostProgram(command[0] ?? "")) await runs.keys.dataKey();
    const status = await supervise(command, env, {
      prepare: (host) => runs.prepare(host),
      explain: reporter.explain,
      scriptVariables: onlyThroughShim.addedTo(env),
      alsoShims: isTerragrunt,
    });
    await runs.nameLeftovers();
    return status;
  } finally {
    runs.keys.close();
  }
}

const withoutHttpSettings = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !/^TF_HTTP_(?!RETRY)/.test(name)));

/** Prepares the runs of one `exec --state`, which share a folder, a login and a data key. */
class StateRuns {
  readonly keys: LazyKeyring;
  readonly #warned = new Set<string>();
  #folder: string | undefined;
  #mayTakeOver: boolean;

  constructor(
    private readonly source: string,
    private readonly options: StateOptions,
    private readonly reporter: Reporter,
  ) {
    this.keys = new LazyKeyring(options);
    this.#mayTakeOver = options.fromPlaintext === true;
  }

  /** A host retries a failed request and a script runs many hosts, so the same warning would come several times. */
  readonly #warn = (text: string) => {
    if (!this.#warned.has(text)) this.reporter.warn(text);
    this.#warned.add(text);
  };

  async prepare(given: HostCommand): Promise<HostRun> {
    if (isTerragrunt(given.program)) throw terragruntRefusal();
    const env = withoutHttpSettings(given.env);
    for (const guard of [onlyThroughShim, onlyOpenTofu]) Object.assign(env, guard.removedFrom(env));
    const host = { ...given, env };
    if (!host.usesState) return asGiven(host);

    const run = await checkRun(host, this.source);
    this.#folder ??= host.folder;
    if (resolve(host.folder) !== resolve(this.#folder)) {
      throw new UserError(
        `--state holds the state of ${quoted(this.#folder)}, so a run in ${quoted(host.folder)} would destroy its ` +
          "resources. Give each configuration an exec and a --state of its own.",
      );
    }
    await this.keys.dataKey();
    const fileOptions = { keys: this.keys, warn: this.#warn, hostEncrypts: false };
    await checkEarlierRuns(host, fileOptions);

    const { state, workspaces, close } = await this.#open(host, run);
    try {
      // A force-unlock does not read the state, which is still in plaintext if a killed takeover left the lock.
      if (!host.forceUnlockId) await this.#checkState(host, run, state, workspaces);
      const files = await withPrivateFiles(host, fileOptions);
      const backend = await this.#serve(host, state, run.backend === "pg" ? workspaces : undefined);
      const finish = async (status: number | undefined) => {
        try {
          await backend.close();
          await files.finish(status);
          if (host.isInit) await this.#encryptBackups(host);
          if (host.isInit && status === 0) await run.address.record();
          // With the pg backend, the host's force-unlock asks for confirmation and then does nothing.
          if (status === 0 && host.forceUnlockId && run.backend === "pg")
            await state.location.unlock(lockWithId(host.forceUnlockId));
        } finally {
          close();
        }
      };
      // PG_CONN_STR is about to lead to the loopback backend, so its value is kept for a provider's bare postgres://.
      const kept = run.backend === "pg" && { STATE_PG_CONN_STR: env.PG_CONN_STR?.trim() || "postgres://" };
      return { ...files, env: { ...kept, ...files.env, ...backend.variables }, finish };
    } catch (error) {
      close();
      throw error;
    }
  }

  async #open(host: HostCommand, { workspace, isChosen }: CheckedRun) {
    const { source, options } = this;
    const [keyring, dataKey] = [await this.keys.keyring(), await this.keys.dataKey()];
    const encrypting = <L extends StateLocation>(location: L) =>
      new EncryptedState(location, keyring, dataKey, { force: options.force === true, mustSave: host.changesState });
    if (hasWorkspaces(source)) {
      const startsNow = isChosen && !host.subcommand.startsWith("workspace") ? workspace : undefined;
      const workspaces = new WorkspaceStates(source, encrypting, startsNow);
      const state: EncryptedState = await namingSource(source, () => workspaces.get(workspace));
      return { state, workspaces, close: () => workspaces.close() };
    }
    const location = await openLocation(source);
    if (location.lacksLocking) this.#warn("TF_HTTP_LOCK_ADDRESS is not set, so the state is not locked.");
    return { state: encrypting(location), workspaces: undefined, close: () => location.close() };
  }

  /** The state is read once before the host starts, so that a wrong key or a wrong address stops the run early. */
  async #checkState(
    host: HostCommand,
    run: CheckedRun,
    state: EncryptedState,
    workspaces: WorkspaceStates | undefined,
  ) {
    const { workspace, localState } = run;
    const address = workspaces && workspace !== "default" ? inWorkspace(this.source, workspace) : this.source;
    await namingSource(address, async () => {
      if (this.#mayTakeOver) await this.#takeOver(host, run, state, workspaces);
      if (await state.read()) {
        // A folder that an earlier release initialised has no address on record, and the state shows this one is right.
        if (run.address.recorded === undefined && (await initialisedBackend(host))) await run.address.record();
      } else if (await readLocalState(localState)) {
        throw new UserError(
          `${quoted(localState)} holds a state, and --state holds none yet. Add --from-plaintext to take it over.`,
        );
      } else {
        requireNewStateIsMeant(host, this.source, run);
        this.#warn(`There is no state at ${shownSource(address)} yet, so a new one is started.`);
      }
      // Otherwise this check is made when the host takes its lock.
      if (host.changesState && !host.locks)
        await whileLocked(state.location, host.subcommand, async (id) => state.location.checkWritable?.(id));
    });
  }

  async #takeOver(host: HostCommand, run: CheckedRun, state: EncryptedState, workspaces: WorkspaceStates | undefined) {
    const isTakenOver = await takeOverPlaintext(state.location, await this.keys.keyring(), run.localState);
    this.#mayTakeOver = false;
    await this.#encryptBackups(host);
    if (!isTakenOver) return;
    this.#warn("The plaintext state was taken over, and is now encrypted.");
    const others = (await workspaces?.names())?.filter((name) => name !== run.workspace) ?? [];
    if (others.length === 0) return;
    const names = others.map(quoted).join(", ");
    this.#warn(`Other workspaces were left as they are: ${names}. Take each over with --workspace.`);
  }

  async #encryptBackups({ folder }: HostCommand): Promise<void> {
    const files = [...(await localStatesIn(folder)).values(), ...(isUrl(this.source) ? [] : [this.source])];
    await encryptBackups(files, () => this.keys.dataKey());
  }

  #serve({ subcommand, forceUnlockId }: HostCommand, state: EncryptedState, workspaces: WorkspaceStates | undefined) {
    const { explain } = this.reporter;
    const report = (error: unknown) => this.#warn(explain(error));
    return workspaces
      ? serveWorkspaces(workspaces, { operation: subcommand, explain, report })
      : serveState(state, { report, forceUnlockId });
  }

  /** What is still in plaintext was not written by a host under `exec`, so it is named and left alone. */
  async nameLeftovers(): Promise<void> {
    if (this.#folder === undefined) return;
    const { primary } = await this.keys.keyring();
    for (const { file, status, advice } of await findLeftovers([this.#folder], primary, await this.keys.dataKey()))
      if (status === "plaintext") this.#warn(`${quoted(file)} holds state in plaintext. ${advice}`);
  }
}
