import { readFile, rename } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { CommandError, explain } from "../cli/errors.js";
import { type KeyOptions, type MigrationOptions, withKeyring } from "../cli/key-options.js";
import type { Keyring } from "../encryption/keyring.js";
import { quoted } from "../secrets/text.js";
import { EncryptedState } from "../state/backend/encrypted-state.js";
import { serveState } from "../state/backend/server.js";
import { about, shownSource } from "../state/input.js";
import { findLeftovers } from "../state/leftovers.js";
import type { StateLocation } from "../state/locations/location.js";
import { withLocation } from "../state/locations/open-location.js";
import { rewrite } from "../state/rewrite.js";
import { parseStateFile } from "../state/state-file.js";
import { runChild } from "./child.js";
import { readHostCommand, requireEmptyHttpBackend, requireNoWorkspaces } from "./host-command.js";
import { refusals, withBlocked } from "./plaintext-guard.js";

type Options = KeyOptions & MigrationOptions & { force?: boolean };

const warn = (text: string) => console.error(`credhub-tf: ${text}`);

/** Runs a command against an http backend of our own, which encrypts what it stores. */
export async function execWithState(command: string[], source: string, options: Options): Promise<number> {
  if (options.toPlaintext || options.fromPbkdf2 || options.remoteState || options.plaintextRemoteState) {
    throw new CommandError(
      'With --state, only --from-plaintext applies. To go back to plaintext, use "credhub-tf state rekey --to-plaintext FILE".',
    );
  }
  if (basename(command[0] ?? "").startsWith("terragrunt")) throw new CommandError(refusals.terragrunt);
  const host = readHostCommand(command);
  const localState = join(host.folder, "terraform.tfstate");
  if (resolve(source) === resolve(localState)) {
    throw new CommandError(
      "Terraform would take terraform.tfstate for a local state of its own. Give --state another name; with --from-plaintext, terraform.tfstate is moved there.",
    );
  }
  if (host.isHost) await requireEmptyHttpBackend(host);
  await requireNoWorkspaces(host.folder);

  return withKeyring(options, (keyring) =>
    withLocation(source, async (location) => {
      if (location.locks === false) warn("TF_HTTP_LOCK_ADDRESS is not set, so the state is not locked.");
      const dataKey = await keyring.primary.newDataKey();
      const state = new EncryptedState(location, keyring, dataKey, options.force === true);
      await about(source, async () => {
        if (options.fromPlaintext) await takeOver(location, keyring, localState);
        // Read once now, so that a wrong key stops the run before it starts.
        if (await state.read()) return;
        if (await readLocalState(localState)) {
          throw new CommandError(
            `${quoted(localState)} holds a state, and --state holds none yet. Add --from-plaintext to take it over.`,
          );
        }
        warn(`There is no state at ${shownSource(source)} yet, so a new one is started.`);
      });

      const causes = new Set<string>();
      const report = (error: unknown) => {
        const cause = explain(error);
        if (!causes.has(cause)) warn(cause);
        causes.add(cause);
      };
      const backend = await serveState(state, { report, forceUnlockId: host.forceUnlockId });
      const inherited = Object.entries(process.env).filter(([name]) => !/^TF_HTTP_(?!RETRY)/.test(name));
      const status = await withBlocked("terragrunt", (PATH) =>
        runChild(command, { ...Object.fromEntries(inherited), ...backend.variables, PATH }, { savesOnHangUp: true }),
      ).finally(backend.close);

      for (const { file, status: kind, advice } of await findLeftovers(
        [host.folder],
        host.plans,
        keyring.primary,
        dataKey,
      )) {
        if (kind === "plaintext") warn(`${quoted(file)} holds state in plaintext. ${advice}`);
      }
      return status;
    }),
  );
}

async function readLocalState(path: string): Promise<Buffer | undefined> {
  const bytes = await readFile(path).catch(() => undefined);
  return bytes?.length ? bytes : undefined;
}

/** Terraform's own migration would start a new lineage, so the state is carried over here instead. */
async function takeOver(location: StateLocation, keyring: Keyring, localState: string): Promise<void> {
  const stored = await location.read();
  const local = stored ? undefined : await readLocalState(localState);
  if (stored && parseStateFile(stored).encrypted) return;
  if (!stored && !local)
    throw new CommandError(
      'There is no plaintext state to take over. With the old backend, run "terraform state pull > terraform.tfstate" first.',
    );
  await rewrite(location, keyring, { fromPlaintext: true }, local);
  if (local) await rename(localState, `${localState}.${Date.now()}.backup`);
  warn("The plaintext state was taken over, and is now encrypted.");
}
