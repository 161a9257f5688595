import { basename, join } from "node:path";

export const isHostProgram = (program: string) =>
  /^(terraform|tofu|opentofu|tf)([_-]?v?[\d.]+)?(\.exe)?$/i.test(basename(program));

export type HostCommand = ReturnType<typeof readHostCommand>;

/** Any of these backend settings could send state somewhere other than to the loopback backend. */
export const redirectsState = (setting: string) => /address|username|password|_method|conn_str/.test(setting);

/** Hosts add these variables to init's arguments. A settings file counts as a redirect, since it may hold anything. */
function variablesRedirectState({ TF_CLI_ARGS = "", TF_CLI_ARGS_init = "" }: NodeJS.ProcessEnv): boolean {
  const settings = `${TF_CLI_ARGS} ${TF_CLI_ARGS_init}`.matchAll(/-backend-config[=\s"']+(?:(\w+)=)?/g);
  return [...settings].some(([, key]) => key === undefined || redirectsState(key));
}

/** Only a host's command line says anything about files and locks, so another program's arguments are ignored. */
export function readHostCommand([program = "", ...given]: string[]) {
  const args = isHostProgram(program) ? given : [];
  const option = (name: string) => new RegExp(`^--?${name}[=\\n](.+)$`, "m").exec(args.join("\n"))?.[1];
  const folder = option("chdir") ?? ".";
  const [subcommand, operand] = args.filter((arg) => !arg.startsWith("-"));
  const plan = option("out");
  return {
    program,
    isHost: isHostProgram(program),
    subcommand,
    folder,
    localState: join(folder, "terraform.tfstate"),
    plans: plan ? [join(plan.startsWith("/") ? "" : folder, plan)] : [],
    forceUnlockId: subcommand === "force-unlock" ? operand : undefined,
    isInit: subcommand === "init",
    setsBackend:
      option("backend-config") !== undefined || (subcommand === "init" && variablesRedirectState(process.env)),
  };
}
