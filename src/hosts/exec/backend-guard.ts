import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { UserError } from "../../secrets/user-error.js";
import { declaredBackends } from "../hcl/backends.js";
import type { HostCommand } from "../host-command.js";
import { initialisedBackend, selectedWorkspace } from "../init-records.js";

/** With any other backend, or with an address in the block, the host would bypass our backend and store plaintext. */
export async function requireEmptyHttpBackend({ program, folder, isInit, setsBackend }: HostCommand): Promise<void> {
  const backends = await declaredBackends(folder, program);
  const initialised = isInit ? undefined : await initialisedBackend(folder);
  // Every block counts, because the one in an override file wins over the http block.
  const types = [...backends, ...(initialised ? [initialised] : [])].map(({ type }) => type);
  if (backends.length === 0 || types.some((type) => type !== "http")) {
    throw new UserError(
      "The configuration has no http backend, or another one too, so its state would not be encrypted. " +
        'Keep only backend "http" {}, and run init -reconfigure.',
    );
  }
  const redirects = backends
    .flatMap(({ settings }) => settings)
    .some((name) => /address|username|password|_method/.test(name));
  if (redirects || initialised?.config.address || setsBackend) {
    throw new UserError(
      "The http backend has settings of its own, which would send plaintext state past credhub-tf. " +
        'Move them to TF_HTTP_ variables and --state, leave backend "http" {} empty, and run init -reconfigure.',
    );
  }
}

/** The http backend has no workspaces, so init would offer to copy one workspace's state over another's. */
export async function requireNoWorkspaces(folder: string): Promise<void> {
  const files = await readdir(join(folder, "terraform.tfstate.d"), { recursive: true }).catch((): string[] => []);
  const selected = await selectedWorkspace(folder);
  if (selected === "default" && !files.some((file) => basename(file) === "terraform.tfstate")) return;
  throw new UserError(
    "This folder uses workspaces, which the http backend does not have. " +
      "Move each terraform.tfstate.d/NAME/terraform.tfstate to NAME.tfstate, and terraform.tfstate to " +
      "default.tfstate. Delete .terraform/environment, and unset TF_WORKSPACE. Then run init with --from-plaintext " +
      'once for each file. terraform.workspace is then always "default", so replace it with a variable first.',
  );
}
