import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { toolsBin } from "../../scripts/paths.js";
import { oncePerRun } from "./once-per-run.js";
import { cli, preloading, run, start, succeeded, takesShortcuts, temporaryFolder } from "./process.js";
import { runAttached } from "./resident.js";

export const hosts = ["tofu", "terraform"];

export const requiredProviders = `terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}
`;

/**
 * The CLI configuration knows no registry. Its first mirror holds the built plugin, which is installed once per run.
 */
async function cliConfiguration(mirrors = []) {
  const mirror = await oncePerRun("mirror", (folder) => succeeded(cli(["install", "--dir", folder])));
  const path = join(temporaryFolder(), "cli.tfrc");
  const blocks = [mirror, ...mirrors].map((folder) => `  filesystem_mirror { path = "${folder}" }\n`);
  writeFileSync(path, `provider_installation {\n${blocks.join("")}}\n`);
  return path;
}

const peerMirrors = new Map();

/** The mirror offers a provider from conda-forge under its usual address, on both hosts. Tests share it, so none may change it. */
export function mirrorOf(source) {
  if (peerMirrors.has(source)) return peerMirrors.get(source);
  const [mirror, tool] = [temporaryFolder(), `${basename(source)}-provider`];
  peerMirrors.set(source, mirror);
  for (const registry of ["registry.opentofu.org", "registry.terraform.io"]) {
    const packaged = join(toolsBin, tool, "registry.terraform.io", "hashicorp", basename(source));
    cpSync(packaged, join(mirror, registry, source), { recursive: true, dereference: true });
  }
  return mirror;
}

function instanceIn({ resources }, address) {
  return resources.find(({ mode, type, name }) => address === `${mode === "data" ? "data." : ""}${type}.${name}`)
    ?.instances[0];
}

const withClock = preloading("clock.cjs");

/** These variables move the clock of the plugin and of any other Node program. The host's own clock stays as it is. */
export const daysLater = (days) => ({ NODE_OPTIONS: withClock, CLOCK_OFFSET_DAYS: String(days) });

/**
 * These variables give each request an hour, but end the first attempt at a read after two seconds. A read that hangs
 * is then soon repeated, and one that is only slow loses nothing but that attempt.
 */
export const impatientReads = {
  NODE_OPTIONS: withClock,
  CLOCK_FIRST_READ_MILLISECONDS: "2000",
  CREDHUB_HTTP_TIMEOUT: "1h",
  VAULT_CLIENT_TIMEOUT: "1h",
};

/** A resident provider would ignore variables that ask for the plugin's log, or that say how to run or reach it. */
const concernsPluginProcess = (env) =>
  Object.entries(env).some(([name, value]) => /^(TF_LOG|TF_REATTACH|NODE_|PATH$)/.test(name) && value !== withClock);

/**
 * A real host runs in this folder. It attaches to a resident provider, unless `launch` or the variables
 * make it start the installed plugin. `init`, `start` and whatever runs with `env` always use the installed plugin.
 */
export async function workspace(
  host,
  environment,
  hcl = "",
  { init = true, requirements = requiredProviders, mirrors = [], launch = !takesShortcuts } = {},
) {
  const folder = temporaryFolder();
  const env = {
    TF_CLI_CONFIG_FILE: await cliConfiguration(mirrors),
    TF_CLI_ARGS: "-no-color",
    TF_INPUT: "0",
    ...environment,
  };
  const path = (name) => join(folder, name);
  const write = (name, text) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
  };
  const attempt = (args, extra = {}) => {
    const options = { cwd: folder, env: { ...env, ...extra } };
    const launches = launch || args.includes("init") || concernsPluginProcess(options.env);
    return (launches ? run : runAttached)(host, args, options);
  };
  const must = (args, extra = {}) => succeeded(attempt(args, extra));
  const state = () => JSON.parse(readFileSync(path("terraform.tfstate"), "utf8"));

  if (requirements) write("versions.tf", requirements);
  write("main.tf", hcl);
  if (init) await must(["init"]);

  return {
    folder,
    env,
    path,
    write,
    attempt,
    must,
    state,
    start: (args, options = {}) => start(host, args, { cwd: folder, env, ...options }),
    configure: (text) => write("main.tf", text),
    read: (name) => readFileSync(path(name), "utf8"),
    has: (name) => existsSync(path(name)),
    apply: (...args) => must(["apply", "-auto-approve", ...args]),
    /** An edit lets state record what another provider or an older release might have written. */
    editState(address, changes) {
      const edited = state();
      Object.assign(instanceIn(edited, address).attributes, changes);
      write("terraform.tfstate", JSON.stringify(edited));
    },
    outputs: () => Object.fromEntries(Object.entries(state().outputs).map(([name, { value }]) => [name, value])),

    attributes: (address) => instanceIn(state(), address)?.attributes,

    /** The plan is saved as `saved.plan`, and the next plan overwrites it. */
    async plan(args = [], extra = {}) {
      const result = await attempt(["plan", "-detailed-exitcode", "-out=saved.plan", ...args], extra);
      if (result.status === 1) await succeeded(result);
      return { ...result, hasChanges: result.status === 2 };
    },

    async fails(...args) {
      const result = await attempt(args);
      if (result.status !== 1)
        throw new Error(`Expected a failure, but got status ${result.status}:\n${result.output}`);
      return { ...result, errors: result.stderr.match(/^Error: .*/gm) ?? [] };
    },
  };
}

/** The consumer writes each expression to the file `KEY.received`, which is the only place where its value lands. */
export function consumer(name, expressions, trigger = "null") {
  const keys = Object.keys(expressions);
  return `
resource "terraform_data" "${name}" {
  triggers_replace = ${trigger}
  provisioner "local-exec" {
    command = ${JSON.stringify(keys.map((key) => `printf %s "$V_${key}" > ${key}.received`).join(" && "))}
    environment = {
${keys.map((key) => `      V_${key} = ${expressions[key]}`).join("\n")}
    }
  }
}
`;
}
