import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { rootCertificates } from "node:tls";
import { unzipSync } from "fflate";
import { cliPath, root, toolsBin } from "../scripts/paths.js";
import { cliName } from "../scripts/release/archives.js";
import { platform, version } from "../src/hosts/install/names.js";
import { measure, type Place } from "./measure.js";

/** A form is a way to install and start our plugin. The plain script uses the Node that runs the benchmark. */
export type Form =
  "script" | "executable" | "script on release Node" | "script on conda Node" | "script with extra roots";

/**
 * RELEASE_NODE should be an official build of the Node that releases ship. conda-forge's cannot become an executable.
 */
const releaseNode = resolve(process.env.RELEASE_NODE || process.execPath);
export const releaseNodeVersion = execFileSync(releaseNode, ["--version"], { encoding: "utf8" }).trim();

const otherNodeFolders: Partial<Record<Form, string>> = {
  "script on release Node": dirname(releaseNode),
  "script on conda Node": join(toolsBin, "lts-node"),
};

export const pathWith = (nodeFolder = dirname(process.execPath)) => `${nodeFolder}:/usr/bin:/bin`;

async function releasedCommand(folder: string): Promise<string> {
  const args = ["--import=tsx", "scripts/release.ts", "archives", "--uncompressed", "--out", folder];
  await measure(releaseNode, args, { cwd: root, env: process.env });
  const files = unzipSync(readFileSync(join(folder, `${cliName}_${version}_${platform}.zip`)));
  for (const [name, data] of Object.entries(files)) writeFileSync(join(folder, name), data, { mode: 0o755 });
  return join(folder, cliName);
}

/** Each form is installed once, into a filesystem mirror of its own, and must be run under the returned `env`. */
export async function installForm(form: Form, { cwd, env: usual }: Place) {
  const mirror = join(cwd, form.replaceAll(" ", "-"));
  const roots = join(cwd, "roots.pem");
  const env = {
    ...usual,
    PATH: pathWith(otherNodeFolders[form]),
    ...(form === "script with extra roots" && { NODE_EXTRA_CA_CERTS: roots }),
  };
  if (existsSync(mirror)) return { mirror, env };
  writeFileSync(roots, rootCertificates.join("\n"));
  const command = form === "executable" ? await releasedCommand(join(cwd, "release")) : cliPath;
  await measure(command, ["install", "--dir", mirror], { cwd, env });
  // Each install also rewrites the command's code cache, which must suit the Node that runs the other rows.
  if (form in otherNodeFolders) await measure(cliPath, ["--write-code-cache"], { cwd, env: usual });
  return { mirror, env };
}
