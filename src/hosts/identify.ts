import { execFile } from "node:child_process";
import { promisify } from "node:util";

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
