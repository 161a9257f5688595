import { requireWorkspaceName } from "../addresses/address.js";
import { inWorkspace } from "../addresses/workspaces.js";
import { type WorkspaceLocation, whileLocked } from "../locations/location.js";
import { openWorkspaceLocation } from "../locations/open-location.js";
import type { EncryptedState } from "./encrypted-state.js";

type State = EncryptedState<WorkspaceLocation>;

/** One s3:// or postgres:// address holds a state for each workspace. Each is opened when it is first asked for. */
export class WorkspaceStates {
  readonly #opened = new Map<string, State>();

  /** `startsNow` is a workspace that counts as existing although it may have no state yet. */
  constructor(
    private readonly source: string,
    private readonly encrypting: (location: WorkspaceLocation) => State,
    private readonly startsNow?: string,
  ) {}

  async get(workspace: string): Promise<State> {
    const opened = this.#opened.get(workspace);
    if (opened) return opened;
    const address = inWorkspace(this.source, requireWorkspaceName(workspace));
    const state = this.encrypting(await openWorkspaceLocation(address));
    this.#opened.set(workspace, state);
    return state;
  }

  async names(): Promise<string[]> {
    // The location of any workspace can list them all, so one that is open already is used.
    const [opened] = this.#opened.values();
    const { location } = opened ?? (await this.get("default"));
    return [...new Set(["default", this.startsNow ?? "default", ...(await location.workspaces())])].sort();
  }

  async remove(workspace: string): Promise<void> {
    const state = await this.get(workspace);
    await whileLocked(state.location, "delete a workspace", (lockId) => state.location.remove(lockId));
    state.location.close();
    this.#opened.delete(workspace);
  }

  close(): void {
    for (const { location } of this.#opened.values()) location.close();
  }
}
