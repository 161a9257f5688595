// The files of one run of a host: what earlier runs left, what this one reads, and what it writes.
import { rename } from "node:fs/promises";
import type { LazyKeyring } from "../../encryption/key-options.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { readLocalState } from "../../state/files.js";
import type { HostCommand } from "../host-command.js";
import { encryptErroredState, erroredStateOf, PrivateFolder } from "./private-folder.js";
import type { HostRun } from "./shims.js";

interface FileOptions {
  keys: LazyKeyring;
  warn(text: string): void;
  /** OpenTofu encrypts and decrypts its own files, except for one that `state push` is given. */
  hostEncrypts: boolean;
}

const readingSubcommands = ["apply", "show", "graph", "state push", "workspace new"];

function unsavedState(host: HostCommand): string {
  return (
    `${quoted(erroredStateOf(host))} holds a state that a run could not save, so another apply could create its ` +
    'resources again. Save it by running "state push errored.tfstate" under the same exec, after "force-unlock" if ' +
    "that run left its lock. If the stored state is the right one, move the file away."
  );
}

/** Tidies up after killed runs, and refuses to change anything while a state is unsaved or may be about to be. */
export async function checkEarlierRuns(host: HostCommand, { keys, warn, hostEncrypts }: FileOptions): Promise<void> {
  const isPush = host.subcommand === "state push";
  let wasApplyKilled = false;
  for (const folder of await PrivateFolder.abandoned(host, keys)) {
    const { runningHost, record } = folder;
    if (runningHost && record.changesState) {
      throw new UserError(
        `An earlier exec in this folder was killed, and its host is still at work as process ${runningHost}. ` +
          `Wait for it to end, or interrupt it once with "kill -INT ${runningHost}". Then run this command again.`,
      );
    }
    if (!runningHost) await folder.close({ wasKilled: true });
    wasApplyKilled ||= record.changesState;
  }
  if (!hostEncrypts) await encryptErroredState(host, keys);
  if (await readLocalState(erroredStateOf(host))) {
    if (host.changesState) throw new UserError(unsavedState(host));
    if (!isPush && !host.forceUnlockId) warn(unsavedState(host));
  } else if (wasApplyKilled) {
    const message =
      "An earlier run in this folder was killed, so the state may lack its last changes. " +
      "Check them with a plan, and import what it created.";
    if (host.changesState) throw new UserError(`${message} Then run this command again.`);
    warn(message);
  }
}

/** Returns the arguments, with each one that names an encrypted file changed to name a decrypted copy. */
async function withDecryptedFiles(host: HostCommand, folder: PrivateFolder): Promise<string[]> {
  const args = [...host.args];
  for (const [index, arg] of args.entries()) {
    const [, option = "", file] = /^(--?(?:plan|state)=)?([^-].*)$/s.exec(arg) ?? [];
    const copy = index >= host.firstArgument && file && (await folder.decrypt(host.locate(file)));
    if (copy) args[index] = option + copy;
  }
  return args;
}

/** Prepares a run so that it can read encrypted files, and leaves only encrypted ones. */
export async function withPrivateFiles(host: HostCommand, { keys, warn, hostEncrypts }: FileOptions): Promise<HostRun> {
  const isPush = host.subcommand === "state push";
  const reads = hostEncrypts ? isPush : readingSubcommands.includes(host.subcommand);
  const writes = !hostEncrypts && (host.changesState || host.savedPlan !== undefined);
  const mayMigrate = host.isInit && (host.reconfigures || !hostEncrypts);
  if (!reads && !writes && !mayMigrate) return asGiven(host);

  const errored = erroredStateOf(host);
  const folder = await PrivateFolder.create(host, keys);
  async function finish(status: number | undefined): Promise<void> {
    await folder.close();
    if (!(await readLocalState(errored))) return;
    if (host.changesState) warn(unsavedState(host));
    const operand = host.args.at(-1) ?? "";
    if (isPush && status === 0 && (operand === "-" || host.locate(operand) === errored))
      await rename(errored, `${errored}.${Date.now()}.backup`);
  }
  try {
    const args = reads ? await withDecryptedFiles(host, folder) : [...host.args];
    if (writes && host.changesState) await folder.receiveErroredState();
    if (writes && host.savedPlan) args.push(...(await folder.receivePlan(host.savedPlan)));
    // While init asks whether to migrate, it keeps both states in plaintext in the temporary folder.
    const temporary = mayMigrate && { TMPDIR: folder.path };
    return { args, env: { ...host.env, ...temporary }, onStart: (pid) => folder.recordHost(pid), finish };
  } catch (error) {
    await folder.close();
    throw error;
  }
}

export const asGiven = ({ args, env }: HostCommand): HostRun => ({ args, env, onStart() {}, async finish() {} });
