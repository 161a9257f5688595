import { readdir, readFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import * as v from "valibot";
import { CommandError } from "./errors.js";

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

/** The backend that `init` recorded in a folder. */
export async function initialisedBackend(folder: string) {
  const text = await readFile(
    resolve(folder, process.env.TF_DATA_DIR || ".terraform", "terraform.tfstate"),
    "utf8",
  ).catch(() => "");
  const parsed = v.safeParse(recordSchema, text);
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
