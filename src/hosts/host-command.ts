// Reads what a command line of `terraform` or `tofu` is going to do, and to which files.
import path from "node:path";

export const isHostProgram = (program: string) =>
  /(^|[\\/])(terraform|tofu|opentofu|tf)([_-]?v?[\d.]+)?(\.exe)?$/i.test(program);

export const isTerragrunt = (program: string) => /(^|[\\/])terragrunt[^\\/]*$/i.test(program);

/** Any of these backend settings could send state somewhere other than to the loopback backend. */
export const redirectsState = (setting: string) => /address|username|password|_method|conn_str/.test(setting);

/** These subcommands change resources or the state, and then have to save it. OpenTofu has two names for some. */
export const changingSubcommands = [
  ...["apply", "destroy", "import", "refresh", "taint", "untaint"],
  ...["state mv", "state move", "state rm", "state remove", "state replace-provider"],
];

const statelessSubcommands = [
  ...["", "fmt", "get", "login", "logout", "metadata", "modules", "test", "validate", "version"],
  ...["providers lock", "providers mirror"],
];

/** A host adds the words in this variable to the subcommand's arguments, as it does those in TF_CLI_ARGS. */
export const argumentsVariable = (subcommand: string) => `TF_CLI_ARGS_${subcommand.replace(/[ -]/g, "_")}`;

/** Splits a variable as the hosts do, which honour quotes and backslashes. */
function shellWords(text = ""): string[] {
  const words = text.match(/(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s\\"'])+/gs) ?? [];
  const unescaped = (inner: string) => inner.replace(/\\(.)/gs, "$1");
  return words.map((word) =>
    word.replace(
      /\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'/gs,
      (_, escaped, double, single) => escaped ?? single ?? unescaped(double),
    ),
  );
}

/** An option is written -NAME=VALUE or -NAME VALUE, with one dash or two. */
function valuesOf(name: string, args: string[]): string[] {
  return args.flatMap((arg, index) => {
    const [, given, value = args[index + 1] ?? ""] = /^--?([\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    return given === name ? [value] : [];
  });
}

export type HostCommand = ReturnType<typeof readHostCommand>;

/** `cwd` and `env` are those of the host, which a script may have changed. `paths` has the platform's rules. */
export function readHostCommand([program = "", ...args]: string[], cwd: string, env: NodeJS.ProcessEnv, paths = path) {
  const words = args.flatMap((arg, index) => (arg.startsWith("-") ? [] : [{ arg, index }]));
  const names = words.slice(0, ["state", "workspace", "providers"].includes(words[0]?.arg ?? "") ? 2 : 1);
  const subcommand = names.map(({ arg }) => arg).join(" ");
  const firstArgument = (names.at(-1)?.index ?? args.length) + 1;
  const fromVariables = [env.TF_CLI_ARGS, env[argumentsVariable(subcommand)]].flatMap(shellWords);
  const options = [...fromVariables, ...args.slice(firstArgument)];
  const has = (pattern: RegExp) => options.some((option) => pattern.test(option));
  const absoluteFolder = paths.resolve(cwd, valuesOf("chdir", args.slice(0, firstArgument)).at(-1) ?? ".");
  /** Returns a path that the host was given as our own process sees it, short enough to show. */
  const locate = (given: string) => paths.relative(process.cwd(), paths.resolve(absoluteFolder, given)) || ".";
  const plan = subcommand === "plan" ? valuesOf("out", options).at(-1) : undefined;
  const isInit = subcommand === "init";
  const skipsBackend = has(/^--?(h|help)$/) || (isInit && has(/^--?backend=(f|false|0)$/i));

  return {
    program,
    args,
    env,
    subcommand,
    /** The subcommand's own arguments start at this index of `args`. */
    firstArgument,
    locate,
    folder: locate("."),
    dataFolder: locate(env.TF_DATA_DIR || ".terraform"),
    savedPlan: plan ? locate(plan) : undefined,
    forceUnlockId: subcommand === "force-unlock" ? args.slice(firstArgument).at(-1) : undefined,
    isInit,
    reconfigures: has(/^--?(reconfigure|migrate-state|force-copy)(=true)?$/),
    usesState: !statelessSubcommands.includes(subcommand) && !skipsBackend,
    changesState: changingSubcommands.includes(subcommand) && !skipsBackend,
    locks: !has(/^--?lock=(f|false|0)$/i),
    movesStateOut: ["state mv", "state move"].includes(subcommand) && has(/^--?state-out\b/) && !has(/^--?state(=|$)/),
    // A file of settings counts too, since it may hold anything.
    setsBackend: valuesOf("backend-config", options).some(
      (value) => !value.includes("=") || redirectsState(value.split("=")[0] ?? ""),
    ),
  };
}
