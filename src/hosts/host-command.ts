import { readdir, readFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import * as v from "valibot";
import { CommandError } from "../cli/errors.js";

export const isHostProgram = (program: string) =>
  /^(terraform|tofu|opentofu|tf)([_-]?v?[\d.]+)?(\.exe)?$/i.test(basename(program));

/** What a host's command line says about files and locks. For a script, it says nothing. */
export function readHostCommand([program = "", ...given]: string[]) {
  const args = isHostProgram(program) ? given : [];
  const option = (name: string) => new RegExp(`^--?${name}[=\\n](.+)$`, "m").exec(args.join("\n"))?.[1];
  const folder = option("chdir") ?? ".";
  const [subcommand, operand] = args.filter((arg) => !arg.startsWith("-"));
  const plan = option("out");
  return {
    isHost: isHostProgram(program),
    folder,
    plans: plan ? [join(plan.startsWith("/") ? "" : folder, plan)] : [],
    forceUnlockId: subcommand === "force-unlock" ? operand : undefined,
    isInit: subcommand === "init",
    setsBackend: option("backend-config") !== undefined,
  };
}

const recordSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    backend: v.object({
      type: v.string(),
      config: v.object({ path: v.nullish(v.string()), address: v.nullish(v.string()) }),
    }),
  }),
);

const readRecord = (folder: string, name: string) =>
  readFile(resolve(folder, process.env.TF_DATA_DIR || ".terraform", name), "utf8").catch(() => "");

/** The backend that `init` recorded in a folder. */
export async function initialisedBackend(folder: string) {
  const parsed = v.safeParse(recordSchema, await readRecord(folder, "terraform.tfstate"));
  return parsed.success ? parsed.output.backend : undefined;
}

/** With any other backend, or an address of its own, the host would pass us by and store plaintext. */
export async function requireEmptyHttpBackend({
  folder,
  isInit,
  setsBackend,
}: ReturnType<typeof readHostCommand>): Promise<void> {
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
    throw new CommandError(
      'The configuration has no http backend, or another one too, so its state would not be encrypted. Keep only backend "http" {}, and run init -reconfigure.',
    );
  }
  if (/address|username|password|_method/.test(body) || initialised?.config.address || setsBackend) {
    throw new CommandError(
      'The http backend has settings of its own, which would send plaintext state past credhub-tf. Move them to TF_HTTP_ variables and --state, leave backend "http" {} empty, and run init -reconfigure.',
    );
  }
}

/** The http backend has none, so init would offer to copy one workspace's state over another's. */
export async function requireNoWorkspaces(folder: string): Promise<void> {
  const files = await readdir(join(folder, "terraform.tfstate.d"), { recursive: true }).catch((): string[] => []);
  const selected = process.env.TF_WORKSPACE || (await readRecord(folder, "environment")).trim() || "default";
  if (selected === "default" && !files.some((file) => basename(file) === "terraform.tfstate")) return;
  throw new CommandError(
    'This folder uses workspaces, which the http backend does not have. Move each terraform.tfstate.d/NAME/terraform.tfstate to NAME.tfstate, and terraform.tfstate to default.tfstate. Delete .terraform/environment, and unset TF_WORKSPACE. Then run init with --from-plaintext once for each file. terraform.workspace is then always "default", so replace it with a variable first.',
  );
}
