import { execFile } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { promisify } from "node:util";
import { quoted } from "../secrets/text.js";
import { UserError } from "../secrets/user-error.js";
import { isHostProgram } from "./host-command.js";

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

export const refusals = {
  terraform:
    "Terraform ignores TF_ENCRYPTION and would write plaintext state. " +
    "Use OpenTofu, or add --state to encrypt Terraform's state.",
  terragrunt:
    "--state holds one state, so Terragrunt units would share it and destroy the resources of each other. " +
    "Run Terragrunt with OpenTofu, without --state.",
};

export async function requireOpenTofu(program: string): Promise<void> {
  const host = await identifyHost(program);
  if (!host) throw new UserError(`${quoted(program)} is missing, or is not OpenTofu. Install OpenTofu 1.10 or newer.`);
  if (host.product === "Terraform") throw new UserError(refusals.terraform);
  if (!isAtLeast(host, "1.10"))
    throw new UserError(`OpenTofu ${host.version} has no external key providers. Upgrade to 1.10 or newer.`);
}

export const terragruntHost = () => process.env.TG_TF_PATH || process.env.TERRAGRUNT_TFPATH || undefined;

/** Only a program with a host's name is asked for its version: an unknown script might ignore the question and run. */
export async function refuseTerraform([program = "", ...args]: string[]): Promise<void> {
  if (isHostProgram(program)) return requireOpenTofu(program);
  const flag = args.join("\n").match(/^--(?:tf-path|terragrunt-tfpath)[=\n](.+)$/m)?.[1];
  const isTerragrunt = basename(program).startsWith("terragrunt");
  // A script may run Terragrunt, which then obeys the variable.
  const named = isTerragrunt && flag ? flag : terragruntHost();
  if (named && isHostProgram(named)) await requireOpenTofu(named);
}

/** A script may call the blocked program, so `work` gets a PATH on which that program refuses to run. */
export async function withBlocked<T>(program: keyof typeof refusals, work: (path: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "credhub-tf-"));
  try {
    const script = `#!/bin/sh\necho "credhub-tf: ${refusals[program]}" >&2\nexit 1\n`;
    await writeFile(join(folder, program), script, { mode: 0o755 });
    return await work(`${folder}${delimiter}${process.env.PATH ?? ""}`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
