import { basename, resolve } from "node:path";
import { type KeyOptions, withKeyring } from "../../encryption/key-options.js";
import { quoted } from "../../secrets/text.js";
import { UserError } from "../../secrets/user-error.js";
import { EncryptedState } from "../../state/backend/encrypted-state.js";
import { serveState } from "../../state/backend/server.js";
import { namingSource, shownSource } from "../../state/input.js";
import { findLeftovers } from "../../state/leftovers.js";
import { withLocation } from "../../state/locations/open-location.js";
import { readLocalState, takeOverPlaintext } from "../../state/take-over.js";
import { runChild } from "../child.js";
import type { MigrationOptions } from "../encryption-config.js";
import { type HostCommand, readHostCommand } from "../host-command.js";
import { refusals, withBlocked } from "../plaintext-guard.js";
import { requireEmptyHttpBackend, requireNoWorkspaces } from "./backend-guard.js";

type Options = KeyOptions & MigrationOptions & { force?: boolean };

export interface Reporter {
  warn(text: string): void;
  /** Turns a failure of the backend into a message that is safe to show. */
  explain(error: unknown): string;
}

/** Runs a command against an http backend of our own, which encrypts what it stores. Returns the exit status. */
export async function execWithState(
  command: string[],
  source: string,
  options: Options,
  reporter: Reporter,
): Promise<number> {
  const { warn } = reporter;
  const host = readHostCommand(command);
  await requireUsable(host, source, options);

  return withKeyring(options, (keyring) =>
    withLocation(source, async (location) => {
      if (location.locks === false) warn("TF_HTTP_LOCK_ADDRESS is not set, so the state is not locked.");
      const dataKey = await keyring.primary.newDataKey();
      const state = new EncryptedState(location, keyring, dataKey, options.force === true);
      await namingSource(source, async () => {
        if (options.fromPlaintext && (await takeOverPlaintext(location, keyring, host.localState)))
          warn("The plaintext state was taken over, and is now encrypted.");
        // The state is read once now, so that a wrong key stops the run before it starts.
        if (await state.read()) return;
        if (await readLocalState(host.localState)) {
          throw new UserError(
            `${quoted(host.localState)} holds a state, and --state holds none yet. ` +
              "Add --from-plaintext to take it over.",
          );
        }
        warn(`There is no state at ${shownSource(source)} yet, so a new one is started.`);
      });

      const report = warnOncePerCause(reporter);
      const backend = await serveState(state, { report, forceUnlockId: host.forceUnlockId });
      const inherited = Object.entries(process.env).filter(([name]) => !/^TF_HTTP_(?!RETRY)/.test(name));
      const exitStatus = await withBlocked("terragrunt", (PATH) =>
        runChild(command, { ...Object.fromEntries(inherited), ...backend.variables, PATH }, { savesOnHangUp: true }),
      ).finally(backend.close);

      const leftovers = await findLeftovers([host.folder], host.plans, keyring.primary, dataKey);
      for (const { file, status, advice } of leftovers) {
        if (status === "plaintext") warn(`${quoted(file)} holds state in plaintext. ${advice}`);
      }
      return exitStatus;
    }),
  );
}

/** Refuses every run that could store plaintext or overwrite another state, before a key or a state is read. */
async function requireUsable(host: HostCommand, source: string, options: Options): Promise<void> {
  if (source.trim() === "") throw new UserError("--state is empty. Give a file or a URL.");
  if (options.toPlaintext || options.fromPbkdf2 || options.remoteState || options.plaintextRemoteState) {
    throw new UserError(
      "With --state, only --from-plaintext applies. " +
        'To go back to plaintext, use "credhub-tf state rekey --to-plaintext FILE".',
    );
  }
  if (basename(host.program).startsWith("terragrunt")) throw new UserError(refusals.terragrunt);
  if (resolve(source) === resolve(host.localState)) {
    throw new UserError(
      "Terraform would take terraform.tfstate for a local state of its own. " +
        "Give --state another name; with --from-plaintext, terraform.tfstate is moved there.",
    );
  }
  if (host.isHost) await requireEmptyHttpBackend(host);
  await requireNoWorkspaces(host.folder);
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
