// The clients of the backends are large, so the provider imports this file only when a block reads another state.
import type { Envelope } from "../../encryption/envelope.js";
import { EncryptionError } from "../../encryption/errors.js";
import { stateEnvironment } from "../../encryption/identity.js";
import { keyringChoice, withKeyring } from "../../encryption/key-options.js";
import { Keyring } from "../../encryption/keyring.js";
import type { Call } from "../../framework/definitions.js";
import { DiagnosticError } from "../../framework/diagnostics.js";
import { UserError } from "../../secrets/user-error.js";
import { inWorkspace, namedWorkspace } from "../../state/addresses/workspaces.js";
import { namingSource } from "../../state/input.js";
import { withLocation } from "../../state/locations/open-location.js";
import { outputsIn, planHasNoOutputs } from "../../state/outputs.js";
import { identityOf, parseStateFile } from "../../state/state-file.js";
import { connected, type Session } from "../session.js";

export interface StateChoice {
  address: string;
  workspace: string | null;
  key_name: string | null;
  transit_key: string | null;
}

function decrypt(envelope: Envelope, { key_name, transit_key }: StateChoice, session: Session): Promise<Buffer> {
  if (!key_name && !transit_key)
    throw new EncryptionError('It is encrypted. Set key_name or transit_key; "credhub-tf state inspect" shows which.');
  const options = { name: key_name ?? undefined, transit: transit_key ?? undefined };
  const hasStateIdentity = stateEnvironment(process.env).prefix !== "";
  return hasStateIdentity
    ? withKeyring(options, (keyring) => keyring.decrypt(envelope))
    : new Keyring(connected(session).store, keyringChoice(options)).decrypt(envelope);
}

/** The other state is read without its lock. TF_WORKSPACE names the reader's own workspace, so it does not count. */
export async function readOtherState(choice: StateChoice, call: Call & Session) {
  async function read() {
    const source = inWorkspace(choice.address, namedWorkspace(choice.address, choice.workspace ?? undefined));
    // The TF_HTTP_ variables belong to the reader's own backend, whose password no other server should get.
    const stored = await withLocation(source, (location) => location.read(), {
      httpPrefix: "STATE_",
      signal: call.signal,
    });
    if (!stored) throw new EncryptionError("There is no state there. Check address and workspace.");
    const file = parseStateFile(stored);
    if (file.kind === "plan") throw planHasNoOutputs();
    const plaintext = file.encrypted ? await decrypt(file.envelope, choice, call) : file.bytes;
    return { ...identityOf(plaintext), outputs: outputsIn(plaintext) };
  }
  return namingSource(choice.address, read).catch((error: unknown) => {
    throw error instanceof UserError ? new DiagnosticError("Cannot read the other state", error.message) : error;
  });
}
