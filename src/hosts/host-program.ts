// Tells which host a program is, and keeps Terraform from running where only OpenTofu would encrypt.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { argumentsVariable, isHostProgram, isTerragrunt } from "./host-command.js";

export interface Host {
  product: "OpenTofu" | "Terraform";
  version: string;
}

/** A program's name does not prove which host it is. The result is undefined if it is missing or is neither host. */
export async function identifyHost(program: string): Promise<Host | undefined> {
  // TF_CLI_ARGS is cleared, because the host would add those arguments to --version too.
  const env = { ...process.env, CHECKPOINT_DISABLE: "1", TF_CLI_ARGS: "" };
  const result = await promisify(execFile)(program, ["--version"], { env, timeout: 20_000 }).catch(() => undefined);
  const [, product, version = ""] = /^(OpenTofu|Terraform) v(\d+\.\d+\.\d+)/m.exec(result?.stdout ?? "") ?? [];
  return product === "OpenTofu" || product === "Terraform" ? { product, version } : undefined;
}

export const isAtLeast = ({ version }: Host, minimum: string) =>
  version.localeCompare(minimum, "en", { numeric: true }) >= 0;

export async function requireOpenTofu(program: string): Promise<void> {
  const host = await identifyHost(program);
  if (!host) throw new UserError(`${quoted(program)} is missing, or is not OpenTofu. Install OpenTofu 1.10 or newer.`);
  if (host.product === "Terraform") {
    throw new UserError(
      "Terraform ignores TF_ENCRYPTION and would write plaintext state. " +
        "Use OpenTofu, or add --state to encrypt Terraform's state.",
    );
  }
  if (!isAtLeast(host, "1.10"))
    throw new UserError(`OpenTofu ${host.version} has no external key providers. Upgrade to 1.10 or newer.`);
}

export const terragruntHost = () => process.env.TG_TF_PATH || process.env.TERRAGRUNT_TFPATH || undefined;

/** Only a program with a host's name is asked for its version: an unknown script might ignore the question and run. */
export async function refuseTerraform([program = "", ...args]: string[]): Promise<void> {
  if (isHostProgram(program)) return requireOpenTofu(program);
  const flag = args.join("\n").match(/^--(?:tf-path|terragrunt-tfpath)[=\n](.+)$/m)?.[1];
  // A script may run Terragrunt, which then obeys the variable.
  const named = isTerragrunt(program) && flag ? flag : terragruntHost();
  if (named && isHostProgram(named)) await requireOpenTofu(named);
}

/**
 * A host stops at an option that it does not know. Such an option in its variables reaches it by whatever path it runs.
 */
export class GuardOption {
  constructor(
    private readonly option: string,
    private readonly subcommands: string[],
  ) {}

  /** Returns the hosts' argument variables of `env`, with the option. */
  addedTo(env: NodeJS.ProcessEnv): Record<string, string> {
    const variables = Object.entries(this.removedFrom(env));
    return Object.fromEntries(variables.map(([name, value]) => [name, `${this.option} ${value}`.trim()]));
  }

  /** Returns the hosts' argument variables of `env`, without the option. */
  removedFrom(env: NodeJS.ProcessEnv): Record<string, string> {
    const names = this.subcommands.map(argumentsVariable);
    return Object.fromEntries(names.map((name) => [name, (env[name] ?? "").replaceAll(this.option, "").trim()]));
  }
}

/** This is OpenTofu's default, and Terraform has no such option. OpenTofu takes it only for these subcommands. */
export const onlyOpenTofu = new GuardOption("-consolidate-warnings=true", [
  "init",
  "plan",
  "apply",
  "destroy",
  "import",
  "refresh",
]);
