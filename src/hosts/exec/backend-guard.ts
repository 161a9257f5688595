import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { UserError } from "../../secrets/user-error.js";
import type { HostCommand } from "../host-command.js";
import { initialisedBackend, selectedWorkspace } from "../init-records.js";

/** With any other backend, or with an address in the block, the host would bypass our backend and store plaintext. */
export async function requireEmptyHttpBackend({ folder, isInit, setsBackend }: HostCommand): Promise<void> {
  const names = (await readdir(folder).catch((): string[] => [])).filter((name) => /\.(tf|tofu)(\.json)?$/.test(name));
  const texts = await Promise.all(names.map((name) => readFile(join(folder, name), "utf8").catch(() => "")));
  const source = texts.join("\n").replace(/^\s*\/\*[\s\S]*?\*\/|^\s*(#|\/\/).*/gm, "");
  const body = /\bbackend"?\s*(?::\s*\{\s*)?"?http"?\s*:?\s*\{([^}]*)/.exec(source)?.[1];
  const initialised = isInit ? undefined : await initialisedBackend(folder);
  // An override file wins over the http block.
  const hasOther =
    /^\s*(terraform\s*\{\s*)?(backend\s+"(?!http")\w+"|cloud)\s*\{/m.test(source) ||
    (initialised && initialised.type !== "http");
  if (body === undefined || hasOther) {
    throw new UserError(
      'The configuration has no http backend, or another one too, so its state would not be encrypted. Keep only backend "http" {}, and run init -reconfigure.',
    );
  }
  if (/address|username|password|_method/.test(body) || initialised?.config.address || setsBackend) {
    throw new UserError(
      'The http backend has settings of its own, which would send plaintext state past credhub-tf. Move them to TF_HTTP_ variables and --state, leave backend "http" {} empty, and run init -reconfigure.',
    );
  }
}

/** The http backend has no workspaces, so init would offer to copy one workspace's state over another's. */
export async function requireNoWorkspaces(folder: string): Promise<void> {
  const files = await readdir(join(folder, "terraform.tfstate.d"), { recursive: true }).catch((): string[] => []);
  const selected = await selectedWorkspace(folder);
  if (selected === "default" && !files.some((file) => basename(file) === "terraform.tfstate")) return;
  throw new UserError(
    'This folder uses workspaces, which the http backend does not have. Move each terraform.tfstate.d/NAME/terraform.tfstate to NAME.tfstate, and terraform.tfstate to default.tfstate. Delete .terraform/environment, and unset TF_WORKSPACE. Then run init with --from-plaintext once for each file. terraform.workspace is then always "default", so replace it with a variable first.',
  );
}
