import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { rootCertificates } from "node:tls";
import { cliPath, toolsBin } from "../scripts/paths.js";
import { buildExecutable } from "../scripts/release/executable.js";
import { measure, type Place } from "./measure.js";

/** How our plugin is installed and started. The script and the executable use the Node that runs the benchmark. */
export type Form = "script" | "executable" | "script on Node 24" | "script with extra roots";

export const pathWith = (nodeFolder = dirname(process.execPath)) => `${nodeFolder}:/usr/bin:/bin`;

/** Installs the plugin into a filesystem mirror, once for each form. Returns it with the variables to run under. */
export async function installForm(form: Form, { cwd, env: usual }: Place) {
  const mirror = join(cwd, form.replaceAll(" ", "-"));
  const [roots, executable] = [join(cwd, "roots.pem"), join(cwd, "credhub-tf")];
  const env = {
    ...usual,
    ...(form === "script on Node 24" && { PATH: pathWith(join(toolsBin, "lts-node")) }),
    ...(form === "script with extra roots" && { NODE_EXTRA_CA_CERTS: roots }),
  };
  if (existsSync(mirror)) return { mirror, env };
  writeFileSync(roots, rootCertificates.join("\n"));
  if (form === "executable") writeFileSync(executable, (await buildExecutable()).executable, { mode: 0o755 });
  await measure(form === "executable" ? executable : cliPath, ["install", "--dir", mirror], { cwd, env });
  // Each install also rewrites the command's code cache, which must suit the Node that runs the other rows.
  if (form === "script on Node 24") await measure(cliPath, ["--write-code-cache"], { cwd, env: usual });
  return { mirror, env };
}
