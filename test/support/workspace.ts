import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cli, run, start, succeeded, temporaryFolder } from "./process.js";

export const hosts = ["tofu", "terraform"];

export const requiredProviders = `terraform {
  required_providers {
    credhub = { source = "terraform.local/local/credhub" }
  }
}
`;

let installing;

/** Installs the built plugin once per test file, and returns a CLI configuration that knows no registry. */
export function cliConfiguration() {
  installing ??= (async () => {
    const folder = temporaryFolder();
    await succeeded(cli(["install", "--dir", join(folder, "mirror")]));
    const path = join(folder, "cli.tfrc");
    writeFileSync(path, `provider_installation {\n  filesystem_mirror { path = "${join(folder, "mirror")}" }\n}\n`);
    return path;
  })();
  return installing;
}

/** A folder in which a real host runs. */
export async function workspace(host, environment, hcl = "", { init = true, requirements = requiredProviders } = {}) {
  const folder = temporaryFolder();
  const env = { TF_CLI_CONFIG_FILE: await cliConfiguration(), TF_CLI_ARGS: "-no-color", TF_INPUT: "0", ...environment };
  const path = (name) => join(folder, name);
  const write = (name, text) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
  };
  const attempt = (args, extra = {}) => run(host, args, { cwd: folder, env: { ...env, ...extra } });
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
    outputs: () => Object.fromEntries(Object.entries(state().outputs).map(([name, { value }]) => [name, value])),

    attributes(address) {
      const found = state().resources.find(
        ({ mode, type, name }) => address === `${mode === "data" ? "data." : ""}${type}.${name}`,
      );
      return found?.instances[0].attributes;
    },

    /** Saves a plan as `saved.plan`, and returns its console text and whether it has changes. */
    async plan(...args) {
      const result = await attempt(["plan", "-detailed-exitcode", "-out=saved.plan", ...args]);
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

/** A resource that writes each expression to a file of that name, which is the only place where it lands. */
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
